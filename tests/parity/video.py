"""Part of make parity: the video models' gradients, and multigrid training, against PyTorch."""

import json
from collections import OrderedDict

import numpy as np
import torch
import torch.nn.functional as F
import torchvision
from common import SOURCE, pretrained, run_parts, runner, verdict
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import nn
from torch_tsm import shifted

# One step at this rate moves each weight by far more than its rounding error.
RATE = 1024

MULTIGRID = """
[data]
frames = 4
size = 16
[model.backbone]
conv1 = conv out=8 kernel=3x3x3 pad=1 bias=no
bn1 = batchnorm
relu1 = relu
conv2 = conv out=8 kernel=3x3x3 stride=2 pad=1 bias=no
bn2 = batchnorm
relu2 = relu
pool = avgpool
flat = flatten
fc = linear out=classes
[train]
epochs = 7
steps = 5
batch = 2
[hook.multigrid]
measure_bn = no
"""


def train(folder, config, classes, each, frames, side, *overrides):
    """Trains on noise. Gives the weights, and every batch with its labels, flat."""
    noise = np.random.default_rng(0)
    for label, clip, time in np.ndindex(classes, each, frames):
        place = folder / f"clips/{label}/{clip:02}"
        place.mkdir(parents=True, exist_ok=True)
        coarse = Image.fromarray(noise.integers(256, size=(8, 8, 3), dtype=np.uint8))
        coarse.resize((side, side)).save(place / f"img_{time + 1:05}.png")
    watchers = ["hook.dump.enabled=yes", "hook.trace.show=batches"]
    runner("train", config, "data.train=clips", "run.dir=run", *watchers, *overrides, cwd=folder)
    lines = (folder / "trace.txt").read_text().splitlines()
    labels = torch.tensor([int(sample) // each for line in lines for sample in line.split()[2:]])
    weights = {k: v for k, v in load_file(folder / "run/last.safetensors").items() if "/" not in k}
    return weights, torch.from_numpy(np.fromfile(folder / "batch.f32", np.float32)), labels


def distance(ours, theirs):
    return ((ours - theirs).norm() / theirs.norm()).item()


def check_gradients(folder, name, config, model, forward, side):
    """One step on four clips. The measure is PyTorch in float64, beside its own float32.

    Gives a function that measures our worst error again."""
    start = {k: v.clone() for k, v in model.state_dict().items()}
    save_file(start, folder / "start.safetensors")
    step = ["train.iters=1", "train.batch=4", f"train.lr={RATE}", "train.momentum=0"]
    step += ["model.init=start.safetensors", "data.frames=8", f"data.size={side}"]
    weights, values, labels = train(folder, config[0], 4, 1, 8, side, *config[1:], *step)

    def gradients(dtype):
        model.to(dtype).zero_grad()
        F.cross_entropy(forward(values.view(4, 3, 8, side, side).to(dtype)), labels).backward()
        return {key: value.grad.clone() for key, value in model.named_parameters()}

    def worst(found, exact):
        return max(distance(found[key], exact[key]) for key in exact)

    found = {key: (start[key] - weights[key]) / RATE for key in weights}
    single, exact = gradients(torch.float32), gradients(torch.float64)
    ours, theirs = worst(found, exact), worst(single, exact)
    model.load_state_dict(weights, strict=True)
    model.load_state_dict(start)
    verdict(
        ours < 0.02,
        f"{name}: the worst relative error of {len(exact)} gradients is {ours:.1e}, "
        f"and {theirs:.1e} in PyTorch's float32",
    )
    return lambda: worst(found, gradients(torch.float64))


def r3d18(folder):
    """An input that rounds to the other side of zero changes a ReLU's gradient by all of itself.
    So the close check has PyTorch's ReLUs open where ours did, which their readers' inputs show."""
    torch.manual_seed(0)
    model = torchvision.models.video.r3d_18(num_classes=4)
    parts = dict(model.named_modules())
    relus = [part for part in parts.values() if isinstance(part, nn.ReLU)]
    readers = [name for name in parts if name.endswith(("conv1.0", "conv2.0", "avgpool"))]
    config = [SOURCE / "configs/bench/r3d18.ini", "data.classes="]
    config.append(f"hook.inputs.modules={','.join(readers)}")
    measure = check_gradients(folder, "R3D-18", config, model, model, 56)
    ours = {relu: folder / f"{reader}.f32" for relu, reader in zip(relus, readers, strict=True)}
    flips = []

    def gate_as_ours(relu, inputs, _):
        gate = torch.from_numpy(np.fromfile(ours[relu], np.float32)).view_as(inputs[0]) > 0
        flips.append((gate != (inputs[0] > 0)).flatten())
        return inputs[0] * gate

    for relu in relus:
        relu.inplace = False
        relu.register_forward_hook(gate_as_ours)
    error, flipped = measure(), torch.cat(flips)
    verdict(
        error < 1e-4 and flipped.sum() < 1e-5 * len(flipped),
        f"R3D-18, once the {flipped.sum()} of {len(flipped)} ReLUs that differ are set as ours: "
        f"{error:.1e}",
    )


def tsm(folder):
    torch.manual_seed(0)
    model = torchvision.models.resnet18()
    model.load_state_dict(load_file(pretrained(18)))
    model.fc = nn.Linear(512, 4)
    for block in [*model.layer1, *model.layer2, *model.layer3, *model.layer4]:
        block.conv1.register_forward_pre_hook(lambda _, inputs: shifted(inputs[0], 8))

    def forward(clips):
        return model(clips.transpose(1, 2).flatten(0, 1)).unflatten(0, (-1, 8)).mean(1)

    config = [SOURCE / "configs/models/tsm_resnet18.ini", "model.cls_head.dropout=none"]
    check_gradients(folder, "TSM ResNet-18 from image weights", config, model, forward, 64)


class SubBatchNorm(nn.BatchNorm3d):
    """Folding the splits into the channels puts sample j in split j modulo their number."""

    def restart(self, splits):
        self.splits = splits
        self.means, self.variances = (
            self.running_mean.repeat(splits),
            self.running_var.repeat(splits),
        )

    def forward(self, x):
        folded = x.reshape(-1, self.splits * self.num_features, *x.shape[2:])
        affine = [self.weight.repeat(self.splits), self.bias.repeat(self.splits)]
        y = F.batch_norm(folded, self.means, self.variances, *affine, training=True)
        means, variances = self.means.view(self.splits, -1), self.variances.view(self.splits, -1)
        self.running_mean = means.mean(0)
        self.running_var = variances.mean(0) + means.var(0, correction=0)
        return y.view_as(x)


def sub_batch_norm(folder):
    torch.manual_seed(0)
    layers = OrderedDict()
    for n, inputs in [(1, 3), (2, 8)]:
        layers[f"conv{n}"] = nn.Conv3d(inputs, 8, 3, stride=n, padding=1, bias=False)
        layers[f"bn{n}"], layers[f"relu{n}"] = SubBatchNorm(8), nn.ReLU()
    layers.update(pool=nn.AdaptiveAvgPool3d(1), flat=nn.Flatten(), fc=nn.Linear(8, 4))
    model = nn.Sequential(layers)
    save_file(model.state_dict(), folder / "start.safetensors")
    (folder / "run.ini").write_text(MULTIGRID)
    weights, values, labels = train(folder, "run.ini", 4, 20, 4, 16, "model.init=start.safetensors")
    plan = json.loads(runner("plan", "run.ini", "data.train=clips", "--json", cwd=folder))
    optimizer = torch.optim.SGD(model.parameters(), momentum=0.9)
    for epoch in plan["epochs"]:
        optimizer.param_groups[0]["lr"] = epoch["lr"]
        model.bn1.restart(epoch["splits"])
        model.bn2.restart(epoch["splits"])
        for index in range(epoch["iters"]):
            slot = epoch["cycle"][index % len(epoch["cycle"])]
            shape = torch.Size([slot["batch"], 3, slot["frames"], slot["size"], slot["size"]])
            batch, values = values.tensor_split([shape.numel()])
            targets, labels = labels.tensor_split([slot["batch"]])
            optimizer.zero_grad()
            F.cross_entropy(model(batch.view(shape)), targets).backward()
            optimizer.step()
    error = max(distance(value, model.state_dict()[key]) for key, value in weights.items())
    splits = sorted({epoch["splits"] for epoch in plan["epochs"]})
    verdict(
        error < 1e-3 and not len(values),
        f"a whole multigrid run with {splits} splits, in weights and statistics: {error:.1e}",
    )


PARTS = [r3d18, tsm, sub_batch_norm]

if __name__ == "__main__":
    run_parts(*PARTS)

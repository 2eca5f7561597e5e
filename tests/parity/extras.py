"""Part of make parity: the optional plugins and the example pack's, against their references."""

import json
import shutil
from collections import OrderedDict

import numpy as np
import onnx
import onnxruntime
import torch
import torch.nn.functional as F
from common import BUILD, run_parts, runner, verdict
from PIL import Image
from safetensors.torch import load_file, save_file
from sklearn import metrics
from sklearn.utils.class_weight import compute_class_weight
from timm.data.mixup import mixup_target
from timm.layers.grn import GlobalResponseNorm
from timm.optim import Lion
from torch import nn

EXAMPLES = ["--plugin-dir", BUILD / "tests/e2e/extras/.libs"]
COUNTS, SIDE, BATCH, STEPS, RATE = (26, 12, 6, 4), 8, 8, 18, 0.05
CLASSES = len(COUNTS)
LABELS = torch.arange(CLASSES).repeat_interleave(torch.tensor(COUNTS))
JOB = f"""
[data]
train = pictures
size = {SIDE}
mean = 128
std = 64
[model.backbone]
conv = conv out=20 kernel=3 pad=1 bias=no
norm = batchnorm
act = tanh
[model.cls_head]
pool = avgpool
flat = flatten
fc = linear out=classes
[train]
iters = {STEPS}
batch = {BATCH}
lr = {RATE}
weight_decay = 0.01
[hook.logger]
interval = 1
"""


class Gem(nn.Module):
    def __init__(self):
        super().__init__()
        self.p = nn.Parameter(torch.full([1], 3.0))

    def forward(self, x):
        return x.clamp(min=1e-6).pow(self.p).mean((2, 3), keepdim=True).pow(1 / self.p)


LAYERS = {
    "model.backbone.act=mish": {"act": nn.Mish},
    "model.backbone.act=prelu": {"act": nn.PReLU},
    "model.backbone.act=prelu per_channel=yes": {"act": lambda: nn.PReLU(20)},
    "model.backbone.act=grn": {"act": lambda: GlobalResponseNorm(20, channels_last=False)},
    "model.cls_head.pool=gem": {"pool": Gem},
}


def network(seed=0, act=nn.Tanh, pool=lambda: nn.AdaptiveAvgPool2d(1)):
    torch.manual_seed(seed)
    conv, fc = nn.Conv2d(3, 20, 3, padding=1, bias=False), nn.Linear(20, CLASSES)
    parts = OrderedDict(conv=conv, norm=nn.BatchNorm2d(20), act=act(), pool=pool())
    return nn.Sequential(parts | {"flat": nn.Flatten(), "fc": fc})


def write_pictures(folder):
    """Noise, with a faint tint for each class. Gives them as the model sees them."""
    noise = np.random.default_rng(0)
    tints = noise.integers(12, size=(CLASSES, 1, 1, 3))[LABELS]
    pixels = (noise.integers(240, size=(len(LABELS), SIDE, SIDE, 3)) + tints).astype(np.uint8)
    pixels[-1] = pixels[0]  # a tie between classes
    for number, label in enumerate(LABELS):
        (folder / f"pictures/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels[number]).save(folder / f"pictures/{label}/{number:02}.png")
    (folder / "job.ini").write_text(JOB)
    return (torch.from_numpy(pixels).permute(0, 3, 1, 2).double() - 128) / 64


def train(folder, model, *keys):
    """From the model's weights. Gives the last weights, and the samples of each batch."""
    shutil.rmtree(folder / "run", ignore_errors=True)
    for old in ("trace.txt", "batch.f32"):
        (folder / old).unlink(missing_ok=True)
    save_file(model.state_dict(), folder / "start.safetensors")
    job = ["job.ini", "run.dir=run", "model.init=start.safetensors", *EXAMPLES]
    runner("train", *job, "hook.dump.enabled=yes", "hook.trace.show=batches", *keys, cwd=folder)
    lines = (folder / "trace.txt").read_text().splitlines()
    batches = [[int(sample) for sample in line.split()[2:]] for line in lines]
    return load_file(folder / "run/last.safetensors"), batches


def sgd(weights):
    return torch.optim.SGD(weights, RATE, momentum=0.9, weight_decay=0.01)


def adamw(weights):
    return torch.optim.AdamW(weights, RATE, weight_decay=0.01)


def lion(weights):
    return Lion(weights, RATE, weight_decay=0.01)


def learn_by(loss):
    """A recipe's `learn` adds one batch's gradient, times `scale`, to the model's."""
    return lambda model, x, y, step, scale: (loss(model(x), y, x) * scale).backward()


learn_plainly = learn_by(lambda logits, y, x: F.cross_entropy(logits, y))


def compare(folder, name, keys, learn=learn_plainly, *, optimizer=sgd, model=None, **more):
    """Trains both ways, PyTorch in float64. `more` may have accumulate, clip_norm and cycle."""
    pictures, model, cycle = write_pictures(folder), model or network(), more.pop("cycle", None)
    ours, batches = train(folder, model, *keys, *(f"train.{k}={v}" for k, v in more.items()))
    start = {key: value.clone() for key, value in model.double().state_dict().items()}
    update, group = optimizer(model.parameters()), more.get("accumulate", 1)
    if cycle is not None:
        schedule = torch.optim.lr_scheduler.OneCycleLR(update, RATE, STEPS // group, **cycle)
    for step, samples in enumerate(batches):
        learn(model, pictures[samples], LABELS[samples], step, 1 / group)
        if (step + 1) % group == 0:
            nn.utils.clip_grad_norm_(model.parameters(), more.get("clip_norm", np.inf))
            update.step()
            update.zero_grad()
            if cycle is not None:
                schedule.step()
    judge_weights(name, ours, model, start, batches)


def judge_weights(name, ours, model, start, batches):
    """Ours must be far nearer to the model's than those have come from the start."""
    theirs = {key: value for key, value in model.state_dict().items() if value.is_floating_point()}
    error = max((ours[key] - value).abs().max() for key, value in theirs.items())
    least = min((start[key] - value).abs().max() for key, value in theirs.items())
    verdict(
        len(batches) == STEPS and error < min(2e-5, least / 100),
        f"{name}: the weights after {STEPS} steps differ by {error:.1e}",
    )


def focal(logits, y, weights, smoothing):
    targets = F.one_hot(y, CLASSES) * (1 - smoothing) + smoothing / CLASSES
    terms = weights * targets * (1 - logits.softmax(1)) ** 2 * logits.log_softmax(1)
    return -terms.sum() / weights[y].sum()


def ordinal(logits, y, x):
    grades = torch.arange(CLASSES - 1)
    passes, reaches = (y[:, None] > grades).double(), y[:, None] >= grades
    terms = F.binary_cross_entropy_with_logits(logits[:, :-1], passes, reduction="none")
    return terms[reaches].sum() / len(y)


def extra_losses(folder):
    classes, balance = np.arange(CLASSES), "train.class_weights=balanced"
    weights = torch.tensor(compute_class_weight("balanced", classes=classes, y=LABELS.numpy()))
    weighted = learn_by(lambda logits, y, x: F.cross_entropy(logits, y, weights))
    compare(folder, "balanced class weights", [balance], weighted)
    plain = learn_by(lambda logits, y, x: focal(logits, y, torch.ones(CLASSES), 0))
    compare(folder, "focal", ["train.loss=focal"], plain)
    smooth = learn_by(lambda logits, y, x: focal(logits, y, weights, 0.125))
    keys = ["train.loss=focal", balance, "train.label_smoothing=0.125"]
    compare(folder, "focal, weighted and smoothed", keys, smooth)
    compare(folder, "ordinal", ["train.loss=ordinal"], learn_by(ordinal))
    check_onnx(folder, "ordinal")


def extra_optimizers(folder):
    three = {"three_phase": True, "anneal_strategy": "linear", "pct_start": 0.4}
    keys = ["hook.one_cycle.enabled=yes"]
    compare(folder, "one_cycle with SGD", keys, cycle={})
    keys = [*keys, "train.optimizer=adamw"]
    compare(folder, "one_cycle with AdamW", keys, optimizer=adamw, cycle={}, accumulate=2)
    keys = [f"hook.one_cycle.{key}={value}" for key, value in three.items()]
    compare(folder, "one_cycle in three straight phases", keys, cycle=three)
    keys = ["train.optimizer=lion"]
    compare(folder, "Lion", keys, optimizer=lion, accumulate=2, clip_norm=0.3)


def learn_with_sam(model, x, y, step, scale):
    weights = dict(model.named_parameters())
    uphill = torch.autograd.grad(F.cross_entropy(model(x), y), list(weights.values()))
    norm = torch.cat([part.flatten() for part in uphill]).norm()
    moved = {k: w + 0.2 * g / norm for (k, w), g in zip(weights.items(), uphill, strict=True)}
    spare = {key: value.clone() for key, value in model.named_buffers()}
    (F.cross_entropy(torch.func.functional_call(model, moved | spare, x), y) * scale).backward()


def learn_while_unfreezing(model, x, y, step, scale):
    model[:2].requires_grad_(step >= 6).train(step >= 6)
    learn_plainly(model, x, y, step, scale)


def extra_hooks(folder):
    compare(folder, "SAM", ["hook.sam.rho=0.2"], learn_with_sam)
    keys = ["hook.sam.rho=0.2"]
    compare(
        folder, "SAM, accumulated and clipped", keys, learn_with_sam, accumulate=3, clip_norm=0.3
    )
    keys = ["hook.unfreeze.interval=1", "train.optimizer=adamw"]
    compare(folder, "unfreezing with AdamW", keys, learn_while_unfreezing, optimizer=adamw)

    teacher = network(seed=1)
    weights, _ = train(folder, teacher, "train.lr=0.5")
    teacher.load_state_dict({k: v for k, v in weights.items() if "/" not in k}, strict=False)
    teacher.double().eval().requires_grad_(False)
    (folder / "run").rename(folder / "teacher")

    def distilled(logits, y, x):
        ours, theirs = (logits / 4).log_softmax(1), (teacher(x) / 4).softmax(1)
        divergence = F.kl_div(ours, theirs, reduction="batchmean")
        return 0.3 * F.cross_entropy(logits, y) + 0.7 * 16 * divergence

    keys = ["hook.distill.teacher=teacher", "hook.distill.share=0.7"]
    compare(folder, "distill", keys, learn_by(distilled), accumulate=2)

    def learn_mixed(model, x, y, step, scale):
        """The share comes from our log, and a box is wherever our first sample has changed."""
        records = (folder / "run/metrics.jsonl").read_text().splitlines()
        share = json.loads(records[step])["mixed_share"]
        ours = np.fromfile(folder / "batch.f32", np.float32).reshape(STEPS, *x.shape)[step]
        box = (torch.from_numpy(ours[0]) != x[0]).any(0).double()
        mixed = x.lerp(x.flip(0), box if cutmix else share)
        targets = mixup_target(y, CLASSES, 1 - (box.mean() if cutmix else share), 0.125)
        F.cross_entropy(model(mixed), targets).backward()

    for cutmix, name in enumerate(["mixup", "CutMix"]):
        keys = ["hook.mixup.alpha=2", f"hook.mixup.cutmix={cutmix}", "train.label_smoothing=0.125"]
        compare(folder, name, keys, learn_mixed)


def predicted(folder):
    files = sorted(folder.glob("pictures/*/*"))
    lines = runner("predict", "run", *files, "--json", "--top", "9", *EXAMPLES, cwd=folder)
    tops = [sorted(json.loads(x)["top"], key=lambda one: one["label"]) for x in lines.splitlines()]
    return np.array([[one["score"] for one in top] for top in tops])


def check_onnx(folder, name):
    runner("export", "run", "model.onnx", *EXAMPLES, cwd=folder)
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    pixels = (write_pictures(folder) * 64 + 128).float().numpy()
    theirs = onnxruntime.InferenceSession(folder / "model.onnx").run(["scores"], {"pixels": pixels})
    error = np.abs(predicted(folder) - theirs[0]).max()
    verdict(error < 1e-5, f"{name} in ONNX Runtime: {error:.1e}")


def extra_layers(folder):
    for key, parts in LAYERS.items():
        name = key.split("=", 1)[1]
        compare(folder, name, [key], model=network(**parts))
        check_onnx(folder, name)
    lines = ["a=tokens", "b=grn", "c=prelu per_channel=yes", "d=pick"]
    keys = [f"model.backbone.{line}" for line in lines] + ["model.cls_head.pool=none"]
    shutil.rmtree(folder / "run")
    runner("train", "job.ini", "run.dir=run", *keys, cwd=folder)
    check_onnx(folder, "grn and prelu on tokens")


def extra_metrics(folder):
    write_pictures(folder)
    for classes in (4, 2):
        for label in range(classes, CLASSES):
            shutil.rmtree(folder / f"pictures/{label}")
        runner("train", "job.ini", f"run.dir={classes}", "train.lr=0.1", cwd=folder)
        (folder / "logits.f32").unlink(missing_ok=True)
        test = ["test", str(classes), "pictures", "--json", "hook.dump.enabled=yes"]
        ours, labels = json.loads(runner(*test, cwd=folder)), LABELS[LABELS < classes].numpy()
        logits = np.fromfile(folder / "logits.f32", np.float32).reshape(-1, classes)
        scores, guesses = torch.from_numpy(logits).double().softmax(1).numpy(), logits.argmax(1)
        ranked = scores[:, 1] if classes == 2 else scores
        theirs = {
            "f1": metrics.f1_score(labels, guesses, average="macro"),
            "mean_recall": metrics.balanced_accuracy_score(labels, guesses),
            "auroc": metrics.roc_auc_score(labels, ranked, multi_class="ovr"),
        }
        for name, value in theirs.items():
            error = abs(ours[name] - value)
            text = f"{name} of {classes} classes, {value:.3f}, against scikit-learn's: {error:.1e}"
            verdict(error < 1e-12 and 0 < value < 1, text)


PARTS = [extra_losses, extra_optimizers, extra_hooks, extra_layers, extra_metrics]

if __name__ == "__main__":
    run_parts(*PARTS)

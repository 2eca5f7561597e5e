"""Part of make parity: one step of many random models, against PyTorch in float64.

They reach what the shipped models do not: odd fusions, shared inputs, frozen layers in the middle
and module hooks, each of which changes the lifetimes in the memory plan."""

import random
import shutil

import torch
import torch.nn.functional as F
from common import run_parts, runner, verdict
from safetensors.torch import load_file, save_file
from video import RATE, train

MODELS = 300
CLASSES, FRAMES, SIDE = 4, 3, 6
JOB = f"""
[run]
threads = 1
[data]
frames = {FRAMES}
size = {SIDE}
[train]
iters = 1
batch = {CLASSES}
lr = {RATE}
momentum = 0
[model.backbone]
"""
HEAD = "flat = flatten\nfc = linear out=classes\n"


def listed(numbers):
    return "x".join(map(str, numbers))


class Model:
    """Each layer's method gives its line and its output, from the latest output."""

    def __init__(self, seed, clips):
        torch.manual_seed(seed)
        self.dice = random.Random(seed)
        self.outputs = {"input": clips}
        self.text, self.weights, self.frozen = "", {}, []

    @property
    def name(self):
        return f"x{len(self.outputs)}"

    def weight(self, name, *shape, scale=1):
        self.weights[name] = (scale * torch.randn(shape)).double().requires_grad_()
        return self.weights[name]

    def window(self):
        kernel = [self.dice.randint(1, 3) for _ in range(3)]
        stride, pad = [self.dice.choice([1, 1, 1, 2]) for _ in kernel], [k // 2 for k in kernel]
        words = f"kernel={listed(kernel)} stride={listed(stride)} pad={listed(pad)}"
        return words, kernel, stride, pad

    def conv(self, x):
        words, kernel, stride, pad = self.window()
        out = self.dice.choice([3, 4, 16])
        weight = self.weight(f"{self.name}.weight", out, x.shape[1], *kernel, scale=0.2)
        return f"conv out={out} bias=no {words}", F.conv3d(x, weight, None, stride, pad)

    def batchnorm(self, x):
        mean, variance = torch.zeros(x.shape[1]).double(), torch.ones(x.shape[1]).double()
        self.weights[f"{self.name}.running_mean"] = mean.clone()
        self.weights[f"{self.name}.running_var"] = variance.clone()
        affine = [self.weight(f"{self.name}.{part}", x.shape[1]) for part in ("weight", "bias")]
        trains = self.name not in self.frozen
        return "batchnorm eps=0.01", F.batch_norm(x, mean, variance, *affine, trains, eps=0.01)

    def relu(self, x):
        return "relu", x.relu()

    def maxpool(self, x):
        words, *window = self.window()
        return f"maxpool {words}", F.max_pool3d(x, *window)

    def shift(self, x):
        fold, padded = x.shape[1] // 3, F.pad(x, (0, 0, 0, 0, 1, 1))
        parts = padded[:, :fold, 2:], padded[:, fold : 2 * fold, :-2], x[:, 2 * fold :]
        return "shift div=3", torch.cat(parts, 1)

    def add(self, x):
        other = self.dice.choice([name for name, y in self.outputs.items() if y.shape == x.shape])
        return f"add with={other}", x + self.outputs[other]

    def grow(self):
        norm, add, relu, pool = self.batchnorm, self.add, self.relu, self.maxpool
        runs = [[self.conv], [self.shift], [add], [relu], [pool], [norm], [norm, relu]]
        for layer in self.dice.choice([*runs, [norm, add, relu], [norm, add], [norm, relu, pool]]):
            if self.dice.random() < 0.15:
                self.frozen.append(self.name)
            line, output = layer(next(reversed(self.outputs.values())))
            self.text += f"{self.name} = {line}\n"
            self.outputs[self.name] = output

    def logits(self):
        x = next(reversed(self.outputs.values())).flatten(1)
        weight = self.weight("fc.weight", CLASSES, x.shape[1], scale=1 / (1 + x.detach().norm()))
        return F.linear(x, weight, self.weight("fc.bias", CLASSES))

    def options(self):
        weighted = {name.split(".")[0] for name in self.weights}
        chosen = [f"model.freeze={','.join(name for name in self.frozen if name in weighted)}"]
        chosen += [f"model.recompute={self.dice.choice(['yes', 'no'])}"]
        for hook in range(self.dice.randint(0, 2)):
            module = self.dice.choice([*list(self.outputs)[1:], "backbone"])
            position = self.dice.choice(["forward_pre", "forward", "backward"])
            keys = ["type=tap", f"hooked_module={module}", f"hook_pos={position}"]
            chosen += [f"hook.tap{hook}.{key}" for key in keys]
        return chosen


def error_of(folder, model, labels):
    for _ in range(model.dice.randint(2, 7)):
        model.grow()
    return gradient_error(folder, model, labels)


def gradient_error(folder, model, labels):
    """The largest in any gradient, as a part of the model's largest gradient."""
    F.cross_entropy(model.logits(), labels).backward()
    start = {name: weight.detach().float() for name, weight in model.weights.items()}
    save_file(start, folder / "start.safetensors")
    (folder / "run.ini").write_text(JOB + model.text + HEAD)
    shutil.rmtree(folder / "run")
    job = ["data.train=clips", "run.dir=run", "model.init=start.safetensors", *model.options()]
    runner("train", "run.ini", *job, cwd=folder)
    end = load_file(folder / "run/last.safetensors")
    exact = {
        name: weight.grad * (name.split(".")[0] not in model.frozen)
        for name, weight in model.weights.items()
        if weight.requires_grad
    }
    errors = [((start[name] - end[name]) / RATE - exact[name]).abs().max() for name in exact]
    return (max(errors) / max(gradient.abs().max() for gradient in exact.values())).item()


def random_models(folder):
    (folder / "run.ini").write_text(JOB + HEAD)
    _, values, labels = train(folder, "run.ini", CLASSES, 1, FRAMES, SIDE)
    clips = values.view(CLASSES, 3, FRAMES, SIDE, SIDE).double()
    errors = [error_of(folder, Model(seed, clips), labels) for seed in range(MODELS)]
    wrong = {seed: f"{error:.1e}" for seed, error in enumerate(errors) if not error < 1e-3}
    verdict(not wrong, f"the gradients of {MODELS} random models: {max(errors):.1e} {wrong or ''}")


if __name__ == "__main__":
    run_parts(random_models)

"""Part of make parity: as graphs.py, with the layers of transformers and mobile networks."""

import torch
import torch.nn.functional as F
from common import run_parts, verdict
from graphs import CLASSES, FRAMES, HEAD, JOB, SIDE, Model, gradient_error
from video import train

MODELS = 150
FUNCTIONS = {
    "gelu": F.gelu,
    "silu": F.silu,
    "hardswish": F.hardswish,
    "hardsigmoid": F.hardsigmoid,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}


class Modern(Model):
    """Maps are N x C x T x H x W, and tokens N x T x L x C."""

    def latest(self):
        return next(reversed(self.outputs.values()))

    def on_channels(self, x, function):
        return function(x) if x.dim() == 4 else function(x.movedim(1, -1)).movedim(-1, 1)

    def width(self, x):
        return x.shape[-1 if x.dim() == 4 else 1]

    def activation(self, x):
        name = self.dice.choice(list(FUNCTIONS))
        return name, FUNCTIONS[name](x)

    def layernorm(self, x):
        affine = [self.weight(f"{self.name}.{part}", self.width(x)) for part in ("weight", "bias")]
        y = self.on_channels(x, lambda x: F.layer_norm(x, x.shape[-1:], *affine, 0.01))
        return "layernorm eps=0.01", y

    def linear(self, x, out=None):
        out = out or self.dice.choice([4, 6, 18])
        weight = self.weight(f"{self.name}.weight", out, self.width(x), scale=0.3)
        bias = self.weight(f"{self.name}.bias", out)
        y = self.on_channels(x, lambda x: F.linear(x, weight, bias))
        return f"linear out={out} pointwise=yes", y

    def scale(self, x):
        factors = self.weight(self.name, self.width(x))
        return "scale", self.on_channels(x, lambda x: x * factors)

    def depthwise(self, x):
        side, stride = self.dice.choice([3, 5, 7]), self.dice.choice([1, 1, 2])
        weight = self.weight(f"{self.name}.weight", x.shape[1], 1, side, side, scale=0.3)
        window = (1, stride, stride), (0, side // 2, side // 2)
        y = F.conv3d(x, weight.unsqueeze(2), None, *window, groups=x.shape[1])
        return f"conv out=in groups=in kernel={side} stride={stride} pad={side // 2} bias=no", y

    def pointwise(self, x, out=None):
        out = out or self.dice.choice([4, 16, 24])
        weight = self.weight(f"{self.name}.weight", out, x.shape[1], 1, 1, scale=0.3)
        return f"conv out={out} kernel=1 bias=no", F.conv3d(x, weight.unsqueeze(2))

    def emit(self, layer, *arguments):
        if self.dice.random() < 0.1:
            self.frozen.append(self.name)
        name = self.name
        line, self.outputs[name] = layer(self.latest(), *arguments)
        self.text += f"{name} = {line}\n"

    def gate(self):
        source, x = next(reversed(self.outputs.items()))
        per_frame = self.dice.random() < 0.5
        axes = (3, 4) if per_frame else (2, 3, 4)
        self.emit(lambda x: (f"avgpool per_frame={per_frame}", x.mean(axes, keepdim=True)))
        self.emit(self.pointwise, x.shape[1])
        self.emit(self.activation)
        self.emit(lambda gate: (f"multiply with={source}", gate * x))

    def residual(self, *layers):
        source, x = next(reversed(self.outputs.items()))
        for layer in layers:
            self.emit(layer)
        self.emit(self.linear, self.width(x))
        if self.dice.random() < 0.5:
            self.emit(self.scale)
        self.emit(lambda y: (f"add with={source}", x + y))

    def attention(self, x):
        q, k, v = x.unflatten(-1, (3, 2, -1)).permute(3, 0, 1, 4, 2, 5)
        y = F.scaled_dot_product_attention(q, k, v)
        return "attention heads=2", y.transpose(2, 3).flatten(3)

    def positions(self, x, grid):
        antialias, learnt = self.dice.random() < 0.5, self.dice.choice([(2, 3), (9, 7), grid])
        table = self.weight(self.name, 1, 1 + learnt[0] * learnt[1], x.shape[-1])
        picture = table[:, 1:].unflatten(1, learnt).movedim(-1, 1)
        resized = F.interpolate(picture, grid, mode="bicubic", antialias=antialias)
        line = f"positions grid={learnt[0]}x{learnt[1]} prefix=1 antialias={antialias}"
        return line, x + torch.cat([table[:, :1], resized.flatten(2).mT], 1)

    def transformer(self):
        grid, patches = tuple(self.latest().shape[3:]), self.name
        self.emit(lambda x: ("tokens", x.flatten(3).movedim(1, -1)))
        token = self.weight(self.name, 1, 1, self.width(self.latest()))
        self.emit(lambda x: ("tensor", token.expand(*x.shape[:2], 1, -1)))
        line = f"concat with={patches} axis=tokens"
        self.emit(lambda x: (line, torch.cat([x, self.outputs[patches]], 2)))
        self.emit(self.positions, grid)
        for _ in range(self.dice.randint(1, 2)):
            self.residual(self.layernorm, lambda x: self.linear(x, 12), self.attention)
            self.residual(self.layernorm, self.linear, self.activation)
        if self.dice.random() < 0.5:
            self.emit(lambda x: ("pick count=1", x[:, :, 0]))
        else:
            self.emit(lambda x: ("pick first=1", x[:, :, 1:].mean(2)))

    def widen(self):
        source, x = next(reversed(self.outputs.items()))
        self.emit(self.pointwise)
        self.emit(lambda y: (f"concat with={source}", torch.cat([y, x], 1)))

    def mobile(self):
        for layer in (self.pointwise, self.depthwise):
            for step in (layer, self.batchnorm, self.activation):
                self.emit(step)

    def build(self):
        convnext = (self.layernorm, self.linear, self.activation)
        parts = [self.gate, self.widen, self.mobile, self.mobile, lambda: self.residual(*convnext)]
        for _ in range(self.dice.randint(1, 4)):
            self.dice.choice(parts)()
        if self.dice.random() < 0.5:
            self.transformer()


def random_blocks(folder):
    (folder / "run.ini").write_text(JOB + HEAD)
    _, values, labels = train(folder, "run.ini", CLASSES, 1, FRAMES, SIDE)
    clips = values.view(CLASSES, 3, FRAMES, SIDE, SIDE).double()
    errors = []
    for seed in range(MODELS):
        model = Modern(seed, clips)
        model.build()
        errors.append(gradient_error(folder, model, labels))
    wrong = {seed: f"{error:.1e}" for seed, error in enumerate(errors) if not error < 1e-3}
    verdict(not wrong, f"the gradients of {MODELS} random models: {max(errors):.1e} {wrong or ''}")


if __name__ == "__main__":
    run_parts(random_blocks)

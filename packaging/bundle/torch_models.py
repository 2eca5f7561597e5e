"""The networks of configs/bench in plain PyTorch, layer for layer."""

from __future__ import annotations

from torch import Tensor, cat, nn, zeros
from torch.nn import functional

CLASSES = 10


def conv_norm(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1
) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return [conv, nn.BatchNorm2d(outputs)]


def rectified(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [*conv_norm(inputs, outputs, kernel, stride), nn.ReLU(inplace=True)]


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        outputs = 4 * width
        self.branch = nn.Sequential(
            *rectified(inputs, width, 1),
            *rectified(width, width, 3, stride),
            *conv_norm(width, outputs, 1),
        )
        projection = conv_norm(inputs, outputs, 1, stride) if inputs != outputs else []
        self.shortcut = nn.Sequential(*projection)

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x).add_(self.shortcut(x)).relu_()


def resnet50() -> nn.Module:
    layers, channels = [*rectified(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
    for width, blocks, stride in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]:
        for block in range(blocks):
            layers.append(Bottleneck(channels, width, 1 if block else stride))
            channels = 4 * width
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, CLASSES)]
    return nn.Sequential(*layers, *head)


def small() -> nn.Module:
    body = [*rectified(1, 32, 3), nn.MaxPool2d(2), *rectified(32, 64, 3), nn.MaxPool2d(2)]
    head = [nn.Linear(64 * 7 * 7, 128), nn.ReLU(inplace=True), nn.Linear(128, CLASSES)]
    return nn.Sequential(*body, nn.Flatten(), *head)


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Gate(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x * super().forward(x.mean((2, 3), keepdim=True))


class ChannelsLast(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Scale(nn.Module):
    def __init__(self, width: int, value: float) -> None:
        super().__init__()
        self.factors = nn.Parameter(zeros(width) + value)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.factors


def layer_norm(width: int) -> nn.Module:
    return nn.LayerNorm(width, 1e-6)


def mlp(width: int, scale: float) -> list[nn.Module]:
    wide = [nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)]
    return [layer_norm(width), *wide, Scale(width, scale)]


class Attention(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        q, k, v = x.unflatten(2, (3, -1, 64)).permute(2, 0, 3, 1, 4).unbind()
        return functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)


class DinoV2Small(nn.Module):
    WIDTH, GRID = 384, 37

    def __init__(self) -> None:
        super().__init__()
        width, blocks = self.WIDTH, []
        self.patches = nn.Conv2d(3, width, 14, 14)
        self.class_token = nn.Parameter(zeros(1, 1, width))
        self.positions = nn.Parameter(zeros(1, 1 + self.GRID**2, width))
        for _ in range(12):
            heads = [nn.Linear(width, 3 * width), Attention(), nn.Linear(width, width)]
            blocks.append(Residual(layer_norm(width), *heads, Scale(width, 1e-5)))
            blocks.append(Residual(*mlp(width, 1e-5)))
        self.blocks = nn.Sequential(*blocks)
        self.head = nn.Sequential(layer_norm(width), nn.Linear(width, CLASSES))

    def forward(self, images: Tensor) -> Tensor:
        patches = self.patches(images)
        learnt = self.positions[:, 1:].unflatten(1, (self.GRID, self.GRID)).permute(0, 3, 1, 2)
        resized = functional.interpolate(learnt, patches.shape[2:], mode="bicubic")
        first = (self.class_token + self.positions[:, :1]).expand(len(images), -1, -1)
        tokens = cat([first, (patches + resized).flatten(2).transpose(1, 2)], 1)
        return self.head(self.blocks(tokens)[:, 0])


def convnext_tiny() -> nn.Module:
    layers = [nn.Conv2d(3, 96, 4, 4), ChannelsLast(layer_norm(96))]
    for width, blocks in [(96, 3), (192, 3), (384, 9), (768, 3)]:
        if width > 96:
            layers += [ChannelsLast(layer_norm(width // 2)), nn.Conv2d(width // 2, width, 2, 2)]
        for _ in range(blocks):
            depthwise = nn.Conv2d(width, width, 7, 1, 3, groups=width)
            layers.append(Residual(depthwise, ChannelsLast(*mlp(width, 1e-6))))
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), layer_norm(768), nn.Linear(768, CLASSES)]
    return nn.Sequential(*layers, *head)


def inverted(
    widths: tuple[int, int, int, int], kernel: int, stride: int, activation: type[nn.Module]
) -> nn.Module:
    """The widths are of the input, the middle, the gate (0 for none) and the output."""
    inputs, middle, squeezed, outputs = widths
    inner, last = (nn.SiLU, nn.Sigmoid) if activation is nn.SiLU else (nn.ReLU, nn.Hardsigmoid)
    layers = [*conv_norm(inputs, middle, 1), activation(inplace=True)] if middle != inputs else []
    layers += [*conv_norm(middle, middle, kernel, stride, middle), activation(inplace=True)]
    if squeezed:
        squeeze, excite = nn.Conv2d(middle, squeezed, 1), nn.Conv2d(squeezed, middle, 1)
        layers.append(Gate(squeeze, inner(), excite, last()))
    layers += conv_norm(middle, outputs, 1)
    return (Residual if stride == 1 and inputs == outputs else nn.Sequential)(*layers)


def efficientnet_b0() -> nn.Module:
    layers, inputs = [*conv_norm(3, 32, 3, 2), nn.SiLU(inplace=True)], 32
    for outputs, blocks, kernel, stride in [
        (16, 1, 3, 1),
        (24, 2, 3, 2),
        (40, 2, 5, 2),
        (80, 3, 3, 2),
        (112, 3, 5, 1),
        (192, 4, 5, 2),
        (320, 1, 3, 1),
    ]:
        for block in range(blocks):
            widths = (inputs, inputs if outputs == 16 else 6 * inputs, inputs // 4, outputs)
            layers.append(inverted(widths, kernel, 1 if block else stride, nn.SiLU))
            inputs = outputs
    layers += [*conv_norm(inputs, 1280, 1), nn.SiLU(inplace=True)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1280, CLASSES))


def mobilenetv3() -> nn.Module:
    layers, inputs = [*conv_norm(3, 16, 3, 2), nn.Hardswish(inplace=True)], 16
    for middle, squeezed, outputs, kernel, stride in [
        (16, 0, 16, 3, 1),
        (64, 0, 24, 3, 2),
        (72, 0, 24, 3, 1),
        (72, 24, 40, 5, 2),
        *[(120, 32, 40, 5, 1)] * 2,
        (240, 0, 80, 3, 2),
        (200, 0, 80, 3, 1),
        *[(184, 0, 80, 3, 1)] * 2,
        (480, 120, 112, 3, 1),
        (672, 168, 112, 3, 1),
        (672, 168, 160, 5, 2),
        *[(960, 240, 160, 5, 1)] * 2,
    ]:
        activation = nn.ReLU if outputs <= 40 else nn.Hardswish
        layers.append(inverted((inputs, middle, squeezed, outputs), kernel, stride, activation))
        inputs = outputs
    layers += [*conv_norm(inputs, 960, 1), nn.Hardswish(inplace=True), nn.AdaptiveAvgPool2d(1)]
    head = [nn.Conv2d(960, 1280, 1), nn.Hardswish(), nn.Flatten(), nn.Linear(1280, CLASSES)]
    return nn.Sequential(*layers, *head)


# By the name of the config: the network, and its input's channels.
MODELS = {
    "small": (small, 1),
    "resnet50": (resnet50, 3),
    "dinov2_small": (DinoV2Small, 3),
    "convnext_tiny": (convnext_tiny, 3),
    "efficientnet_b0": (efficientnet_b0, 3),
    "mobilenetv3": (mobilenetv3, 3),
}

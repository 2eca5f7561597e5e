"""Prints the samples per second of PyTorch's training step, doing what `runner bench` does.

Usage: torch_step.py DEVICE MODEL BATCH SIDE PRECISION MODE [STEPS], where MODE is eager or compile.
Each step sends a batch of bytes to the device and normalises it there. It needs only torch.
"""

from __future__ import annotations

import sys
import time

import torch
from torch import Tensor, nn

CLASSES = 10
SECONDS = 3


def conv_norm(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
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


def main(
    device: str, name: str, batch: str, side: str, precision: str, mode: str, steps: str = "0"
) -> None:
    on_gpu = device == "cuda"
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "float32"
    build, channels = {"small": (small, 1), "resnet50": (resnet50, 3)}[name]
    model = build().to(device, memory_format=torch.channels_last)
    forward = torch.compile(model) if mode == "compile" else model
    optimizer = torch.optim.SGD(model.parameters(), 0.001, momentum=0.9)
    shape = (int(batch), int(side), int(side), channels)
    pixels = torch.randint(256, shape, dtype=torch.uint8, pin_memory=on_gpu)
    labels = torch.randint(CLASSES, shape[:1], pin_memory=on_gpu)

    def time_steps(count: int) -> float:
        started = time.monotonic()
        for _ in range(count):
            images = pixels.to(device, non_blocking=True).permute(0, 3, 1, 2)
            optimizer.zero_grad()
            with torch.autocast(device, torch.bfloat16, on_gpu and precision == "bfloat16"):
                logits = forward((images - 128.0).div_(64))
                loss = nn.functional.cross_entropy(logits, labels.to(device, non_blocking=True))
            loss.backward()
            optimizer.step()
        if on_gpu:
            torch.cuda.synchronize()
        return (time.monotonic() - started) / count

    time_steps(int(steps) or 5)
    count = int(steps) or max(3, round(SECONDS / time_steps(3)))
    print(int(batch) / time_steps(count))


if __name__ == "__main__":
    main(*sys.argv[1:])

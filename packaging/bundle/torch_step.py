"""Prints the samples per second of PyTorch's training step, doing what `runner bench` does.

Usage: torch_step.py DEVICE MODEL BATCH SIDE PRECISION MODE [STEPS], where MODE is eager or compile.
The precision `defaults` leaves all of PyTorch's settings alone. Each step sends a batch of bytes
from pinned memory, as a DataLoader would leave it, and normalises it on the device.
It needs only torch.
"""

from __future__ import annotations

import sys
import time

import torch
from torch import nn
from torch_models import CLASSES, MODELS

SECONDS = 3


def main(
    device: str, name: str, batch: str, side: str, precision: str, mode: str, steps: str = "0"
) -> None:
    on_gpu = device == "cuda"
    if precision != "defaults":
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = precision != "float32"
        torch.backends.cuda.matmul.allow_tf32 = precision != "float32"
    build, channels = MODELS[name]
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
    print("samples_per_s", int(batch) / time_steps(count))
    print("parameters", sum(weight.numel() for weight in model.parameters()))
    print("torch", torch.__version__, "with cuDNN", torch.backends.cudnn.version())


if __name__ == "__main__":
    main(*sys.argv[1:])

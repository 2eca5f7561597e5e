"""Writes tests/fixtures/: data, first weights, and PyTorch's weights after ten updates."""

import copy
import struct
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import nn
from torch.optim import lr_scheduler

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
SAMPLES, SIDE, CLASSES, BATCH = 40, 12, 4, 8


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1 = nn.Conv2d(1, 8, 3, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(8)
        self.conv2 = nn.Conv2d(8, 8, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(8)
        self.conv3 = nn.Conv2d(8, 6, 3, stride=2, padding=1, groups=2)
        self.fc1 = nn.Linear(24, 10)
        self.fc2 = nn.Linear(10, CLASSES)

    def forward(self, x):
        x = F.max_pool2d(self.bn1(self.conv1(x)).relu(), 3, 2, 1)
        x = (self.bn2(self.conv2(x)) + x).relu()
        x = F.avg_pool2d(self.conv3(x), 2, 1)
        return self.fc2(self.fc1(x.flatten(1)).relu())


def write_idx(name, array):
    header = struct.pack(f">HBB{array.dim()}I", 0, 8, array.dim(), *array.shape)
    (FIXTURES / name).write_bytes(header + array.to(torch.uint8).numpy().tobytes())


def sgd(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), 0.05, momentum=0.9, weight_decay=0.01)
    schedule = lr_scheduler.MultiStepLR(optimizer, [4, 8], 0.5)
    for x, y in batches[:10]:
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()
        optimizer.step()
        schedule.step()


def nesterov(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9, nesterov=True)
    cosine = lr_scheduler.CosineAnnealingLR(optimizer, 10, eta_min=0.01)
    weights = torch.tensor([0.5, 1, 2, 1.5])
    group = optimizer.param_groups[0]
    for step, (x, y) in enumerate(batches[:10]):
        optimizer.zero_grad()
        F.cross_entropy(model(x), y, weight=weights, label_smoothing=0.1).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.3)
        scheduled = group["lr"]
        group["lr"] *= min(1, 0.25 + 0.75 * step / 3)
        optimizer.step()
        group["lr"] = scheduled
        cosine.step()


def adamw(model, batches):
    groups = [
        {"params": [p for p in model.parameters() if p.dim() > 1], "weight_decay": 0.1},
        {"params": [p for p in model.parameters() if p.dim() == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, 0.005, betas=(0.8, 0.99), eps=1e-6)
    for step, (x, y) in enumerate(batches[:20]):
        (F.cross_entropy(model(x), y) / 2).backward()
        if step % 2:
            optimizer.step()
            optimizer.zero_grad()


def main():
    torch.manual_seed(0)
    images = torch.randint(0, 256, (SAMPLES, SIDE, SIDE))
    labels = torch.randint(0, CLASSES, (SAMPLES,))
    write_idx("images.idx", images)
    write_idx("labels.idx", labels)
    inputs = (images[:, None].float() - 128) / 64
    batches = list(zip(inputs.split(BATCH), labels.split(BATCH))) * 4
    start = Network()
    save_file(start.state_dict(), FIXTURES / "init.safetensors")
    for recipe in (sgd, nesterov, adamw):
        model = copy.deepcopy(start)
        recipe(model, batches)
        save_file(model.state_dict(), FIXTURES / f"{recipe.__name__}.safetensors")


if __name__ == "__main__":
    main()

"""The demo's network and data, in PyTorch."""

import gzip
from collections import OrderedDict

import numpy as np
import torch
from torch import nn

MEAN, STD = 72.94, 90.02


def small(num_classes=10):
    return nn.Sequential(
        OrderedDict(
            conv1=nn.Conv2d(1, 32, 3, padding=1, bias=False),
            bn1=nn.BatchNorm2d(32),
            relu1=nn.ReLU(inplace=True),
            pool1=nn.MaxPool2d(2),
            conv2=nn.Conv2d(32, 64, 3, padding=1, bias=False),
            bn2=nn.BatchNorm2d(64),
            relu2=nn.ReLU(inplace=True),
            pool2=nn.MaxPool2d(2),
            flat=nn.Flatten(),
            fc1=nn.Linear(64 * 7 * 7, 128),
            relu3=nn.ReLU(inplace=True),
            fc2=nn.Linear(128, num_classes),
        )
    )


def fashion_mnist(split):
    def read(kind, header):
        with gzip.open(f"/usr/share/datasets/fashion-mnist/{split}-{kind}-ubyte.gz") as file:
            return torch.from_numpy(np.frombuffer(file.read(), np.uint8, offset=header).copy())

    return read("images-idx3", 16).view(-1, 1, 28, 28), read("labels-idx1", 8).long()

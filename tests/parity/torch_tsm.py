"""configs/video_tsm_small.ini in PyTorch. Usage: torch_tsm.py CLIPS SEED"""

import itertools
import json
import sys
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torchvision.transforms import v2 as T

SEGMENTS, SIZE, EPOCHS, BATCH = 8, 48, 30, 8
NORMALIZE = T.Normalize([123.675, 116.28, 103.53], [58.395, 57.12, 57.375])


def shifted(frames, segments):
    """The temporal shift, on clips laid end to end."""
    clips, fold = frames.unflatten(0, (-1, segments)), frames.shape[1] // 8
    result = torch.zeros_like(clips)
    result[:, :-1, :fold] = clips[:, 1:, :fold]
    result[:, 1:, fold : 2 * fold] = clips[:, :-1, fold : 2 * fold]
    result[:, :, 2 * fold :] = clips[:, :, 2 * fold :]
    return result.flatten(0, 1)


class SmallTsm(nn.Module):
    def __init__(self, classes):
        super().__init__()
        widths, strides = [3, 16, 32, 32, 64, 64], [2, 1, 2, 1, 2]
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(a, b, 3, stride, 1, bias=False), nn.BatchNorm2d(b), nn.ReLU())
            for (a, b), stride in zip(itertools.pairwise(widths), strides)
        )
        self.fc = nn.Linear(widths[-1], classes)

    def forward(self, clips):
        x = F.max_pool2d(self.blocks[0](NORMALIZE(clips.flatten(0, 1).float())), 2)
        for block in self.blocks[1:]:
            x = block(shifted(x, SEGMENTS))
        return self.fc(x.mean((2, 3))).unflatten(0, (-1, SEGMENTS)).mean(1)


def decode(path):
    video, frames = cv2.VideoCapture(str(path)), []
    while (frame := video.read()[1]) is not None:
        frames.append(frame[..., ::-1])
    return torch.from_numpy(np.stack(frames)).permute(0, 3, 1, 2)


def load(folder, classes):
    paths = sorted(folder.glob("*/*.mp4"))
    return list(map(decode, paths)), torch.tensor([classes.index(p.parent.name) for p in paths])


def segments_of(video, training):
    length = len(video) // SEGMENTS
    within = torch.randint(length, (SEGMENTS,)) if training else length // 2
    return video[torch.arange(SEGMENTS) * length + within]


def main(clips, seed):
    torch.manual_seed(int(seed))
    classes = sorted(folder.name for folder in Path(clips, "train").iterdir())
    videos, labels = load(Path(clips, "train"), classes)
    crop = T.RandomResizedCrop(SIZE, (0.8, 1))
    augment = T.Compose([crop, T.RandomHorizontalFlip(), T.ColorJitter(0.2, 0.2, 0.2)])
    model, steps = SmallTsm(len(classes)), len(videos) // BATCH
    optimizer = torch.optim.SGD(model.parameters(), 0.02, momentum=0.9, weight_decay=5e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS * steps)
    for _ in range(EPOCHS):
        for chosen in torch.randperm(len(videos)).split(BATCH)[:steps]:
            batch = torch.stack([augment(segments_of(videos[i], True)) for i in chosen])
            optimizer.zero_grad()
            F.cross_entropy(model(batch), labels[chosen]).backward()
            optimizer.step()
            schedule.step()
    videos, labels = load(Path(clips, "val"), classes)
    batch = T.Resize(SIZE)(torch.stack([segments_of(video, False) for video in videos]))
    with torch.no_grad():
        logits = model.eval()(batch)
    print(json.dumps({"top1": (logits.argmax(1) == labels).float().mean().item()}))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""configs/finetune_resnet18.ini in PyTorch. Usage: torch_finetune.py PHOTOS WEIGHTS SEED FOLDER"""

import json
import math
import sys

import torch
import torch.nn.functional as F
from common import THREADS
from safetensors.torch import load_file
from torch.utils.data import DataLoader
from torchvision import datasets, models
from torchvision import transforms as T

EPOCHS, WARMUP = 4, 10
BICUBIC = T.InterpolationMode.BICUBIC


def loader(folder, steps, shuffle):
    finish = [T.ToTensor(), T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    photos = datasets.ImageFolder(folder, T.Compose([*steps, *finish]))
    return DataLoader(photos, 32, shuffle, num_workers=THREADS, persistent_workers=True)


def main(photos, weights, seed, folder):
    torch.manual_seed(int(seed))
    crop = T.RandomResizedCrop(224, (0.35, 1), interpolation=BICUBIC)
    train = loader(f"{photos}/train", [crop, T.RandomHorizontalFlip()], True)
    val = loader(f"{photos}/val", [T.Resize(256, BICUBIC), T.CenterCrop(224)], False)
    model = models.resnet18()
    model.load_state_dict(load_file(weights))
    model.fc = torch.nn.Linear(512, len(train.dataset.classes))
    model.to(memory_format=torch.channels_last).requires_grad_(False).eval()
    trained = [(model.layer4, 1e-3), (model.fc, 1e-2)]
    groups = [{"params": m.requires_grad_().train().parameters(), "lr": lr} for m, lr in trained]
    optimizer = torch.optim.AdamW(groups, weight_decay=0.01)

    def rate(step):
        cosine = (1 + math.cos(math.pi * step / (EPOCHS * len(train)))) / 2
        return cosine * min(1, 0.001 + 0.999 * step / WARMUP)

    def probabilities(images):
        return model(images.to(memory_format=torch.channels_last)).softmax(1)

    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)
    for _ in range(EPOCHS):
        for images, labels in train:
            optimizer.zero_grad()
            F.cross_entropy(model(images.to(memory_format=torch.channels_last)), labels).backward()
            optimizer.step()
            schedule.step()
    model.eval().requires_grad_(False)
    torch.save([model.state_dict(), optimizer.state_dict()], f"{folder}/last.pt")
    plain = torch.cat([probabilities(images) for images, _ in val])
    print("validated", flush=True)
    mirrored = torch.cat([probabilities(images.flip(3)) for images, _ in val])
    labels = torch.tensor(val.dataset.targets)
    scores = {"top1": plain, "tta": plain + mirrored}
    print(json.dumps({k: (p.argmax(1) == labels).float().mean().item() for k, p in scores.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])

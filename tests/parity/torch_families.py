"""One short recipe for every family, in runner and in PyTorch."""

import json
import math
import shutil

import torch
import torch.nn.functional as F
from common import runner, shared_data
from libraries import load
from torch.utils.data import DataLoader
from torchvision import datasets
from torchvision import transforms as T

SIDE, BATCH, EPOCHS, WARMUP = 112, 16, 1, 5
RATES = {
    "hf://facebook/dinov2-small": 2e-5,
    "hf://timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k": 1e-4,
    "hf://timm/resnet18.a1_in1k": 1e-3,
    "hf://timm/mobilenetv3_large_100.ra_in1k": 5e-4,
    "hf://timm/efficientnet_b0.ra_in1k": 1e-3,
    "hf://timm/convnext_tiny.fb_in22k_ft_in1k": 1e-4,
}
RECIPE = f"""
[data]
size = {SIDE}
resize = crop
crop_ratio = 1
interpolation = bicubic
crop_scale = 0.35, 1
flip = yes
[train]
batch = {BATCH}
drop_last = yes
optimizer = adamw
weight_decay = 0
schedule = cosine
warmup = {WARMUP}
"""


def in_runner(folder, name, seed, *overrides):
    """What `inspect` says of the trained model, which is left in folder/run."""
    (folder / "recipe.ini").write_text(RECIPE)
    shutil.rmtree(folder / "run", ignore_errors=True)
    job = [f"model.pretrained={name}", f"data.train={shared_data()}/photos/train", "run.dir=run"]
    runner("train", "recipe.ini", *job, f"run.seed={seed}", *overrides, cwd=folder)
    return json.loads(runner("inspect", folder / "run", "--json"))


def runner_top1(folder, name, seed):
    in_runner(folder, name, seed, f"train.epochs={EPOCHS}", f"train.lr={RATES[name]}")
    return json.loads(runner("test", folder / "run", shared_data() / "photos/val", "--json"))[
        "top1"
    ]


def photos(split, steps, how):
    mean, std = ([value / 255 for value in how[key]] for key in ("mean", "std"))
    prepare = T.Compose([*steps, T.ToTensor(), T.Normalize(mean, std)])
    pictures = datasets.ImageFolder(shared_data() / "photos" / split, prepare)
    return DataLoader(pictures, BATCH, shuffle=split == "train", drop_last=split == "train")


def torch_top1(folder, name, seed):
    """It starts from an export, and so from the same new head as runner does."""
    untouched = ["train.iters=1", "train.lr=0", "model.freeze=backbone"]
    how = in_runner(folder, name, seed, *untouched)["preprocessing"]
    runner("export", "run", "start/", cwd=folder)
    theirs = load(folder / "start")
    torch.manual_seed(seed)
    bicubic = T.InterpolationMode.BICUBIC
    crop = T.RandomResizedCrop(SIDE, (0.35, 1), interpolation=bicubic)
    train = photos("train", [crop, T.RandomHorizontalFlip()], how)
    val = photos("val", [T.Resize(SIDE, bicubic), T.CenterCrop(SIDE)], how)
    optimizer = torch.optim.AdamW(theirs.model.train().parameters(), RATES[name], weight_decay=0)

    def rate(step):
        cosine = (1 + math.cos(math.pi * step / (EPOCHS * len(train)))) / 2
        return cosine * min(1, 0.001 + 0.999 * step / WARMUP)

    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)
    for _ in range(EPOCHS):
        for images, labels in train:
            optimizer.zero_grad()
            F.cross_entropy(theirs.logits(images), labels).backward()
            optimizer.step()
            schedule.step()
    theirs.model.eval().requires_grad_(False)
    right = sum((theirs.logits(images).argmax(1) == labels).sum() for images, labels in val)
    shutil.rmtree(folder / "start")
    return right.item() / len(val.dataset)

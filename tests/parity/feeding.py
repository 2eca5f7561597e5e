"""TrivialAugment, the balanced sampler and data.fit_shape against torchvision, PyTorch and Pillow."""

import json

import numpy as np
import torch
from common import run_parts, runner, verdict
from PIL import Image, ImageOps
from torch.utils.data import WeightedRandomSampler
from torchvision.transforms import InterpolationMode, autoaugment

CONFIG = """
[run]
seed = 7
[data]
train = set
mean = 0
std = 1
faint = yes
[model.backbone]
pool = avgpool
flat = flatten
fc = linear out=classes
[train]
epochs = 1
batch = 100
lr = 1e-9
[hook.report]
enabled = no
"""
SEED, BINS, WORD = 7, 31, 2**64


def scramble(x):
    x = (x + 0x9E3779B97F4A7C15) % WORD
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % WORD
    x = (x ^ x >> 27) * 0x94D049BB133111EB % WORD
    return x ^ x >> 31


def draws(purpose, epoch, sample, *counts):
    """What rn_below gives from the stream of <runner/random.h>."""
    position = scramble(SEED)
    for part in [*purpose.encode(), epoch, sample]:
        position = scramble(position ^ part)
    return [scramble(position + i) % count for i, count in enumerate(counts)]


def trained_on(folder, *overrides):
    """The values of all the training batches, flat."""
    (folder / "feed.ini").write_text(CONFIG)
    (folder / "batch.f32").unlink(missing_ok=True)
    runner("train", "feed.ini", "hook.dump.enabled=yes", *overrides, cwd=folder)
    return np.fromfile(folder / "batch.f32", np.float32)


def write_set(folder, pictures, labels):
    for index, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        (folder / f"set/{label}").mkdir(parents=True, exist_ok=True)
        picture.save(folder / f"set/{label}/{index:04}.png")


def trivial_on(folder, mode, height, width, worst):
    space = autoaugment.TrivialAugmentWide()._augmentation_space(BINS)
    numbers, channels = np.random.default_rng(1), len(mode)
    noise = [numbers.normal(60 + i, 10 + i / 2, (height, width, 3)) for i in range(100)]
    pictures = [Image.fromarray(n.clip(0, 255).astype(np.uint8)).convert(mode) for n in noise]
    write_set(folder, pictures, [0] * 50 + [1] * 50)
    options = [f"data.size={height}x{width}", f"data.channels={channels}", "train.shuffle=no"]
    batches = trained_on(folder, "data.augment=trivial", "train.epochs=60", *options)
    for at, ours in enumerate(batches.reshape(-1, channels, height, width)):
        index, level, negated = draws("trivial", *divmod(at, 100), len(space), BINS, 2)
        name, (magnitudes, signed) = list(space.items())[index]
        magnitude = float(magnitudes[level]) if magnitudes.ndim else 0.0
        if name.startswith("Translate"):  # float32 makes the middle one 15.999999, and so 15
            magnitude = round(magnitude, 4)
        magnitude *= -1 if signed and negated else 1
        picture = pictures[at % 100]
        theirs = autoaugment._apply_op(picture, name, magnitude, InterpolationMode.NEAREST, None)
        errors = np.abs(ours.transpose(1, 2, 0) - np.array(theirs).reshape(height, width, -1))
        worst.setdefault(name, []).append((errors.max(), (errors > 0).mean()))


def trivial_augment(folder):
    worst = {}
    for mode, height, width in [("RGB", 45, 70), ("L", 48, 48)]:
        (folder / mode).mkdir()
        trivial_on(folder / mode, mode, height, width, worst)
    verdict(len(worst) == 14, f"{len(worst)} of TrivialAugment's 14 operations were drawn")
    for name, results in worst.items():
        level, share = np.max(results, axis=0)
        # A point on the line between two pixels may be rounded to either.
        moves = name.startswith(("Shear", "Rotate"))
        verdict(
            share < 0.002 if moves else level <= 1,
            f"{name} on {len(results)} pictures against torchvision's: at most {level:g} grey "
            f"levels, in {share:.2%} of a picture",
        )


def balanced_sampler(folder):
    sizes, epochs = np.array([150, 37, 10, 3]), 200
    labels = np.repeat(range(len(sizes)), sizes)
    write_set(folder, [Image.new("L", (1, 1), i) for i in range(len(labels))], labels)
    total = epochs * len(labels)
    for power in [1, 0.5]:
        options = ["train.sampler=balanced", f"sampler.balanced.power={power}", "data.size=1"]
        ours = trained_on(folder, *options, "data.channels=1", f"train.epochs={epochs}")
        weights = sizes[labels].astype(float) ** -power
        seeded = torch.Generator().manual_seed(0)
        theirs = list(WeightedRandomSampler(weights, total, generator=seeded))
        counts = [np.bincount(np.array(d, int), minlength=len(labels)) for d in (ours, theirs)]
        shares = [np.bincount(labels, count) / total for count in counts]
        gap = np.abs(shares[0] - shares[1]).max()
        spreads = [np.abs(count / total * weights.sum() / weights - 1).max() for count in counts]
        verdict(
            gap < 0.01 and spreads[0] < spreads[1],
            f"power {power}: the classes' shares of {total} draws differ from "
            f"WeightedRandomSampler's by {gap:.4f}; a sample's count is off its due by at most "
            f"{spreads[0]:.1%}, against {spreads[1]:.1%}",
        )


def fitted_shape(folder):
    exif = Image.Exif()
    exif[0x0112] = 6
    for extension in ["jpg", "png", "webp", "tif"]:
        for label in "ab":
            (folder / extension / label).mkdir(parents=True)
            path = folder / extension / label / f"1.{extension}"
            Image.new("RGB", (64, 36)).save(path, exif=exif)
        options = [f"data.train={extension}", "data.fit_shape=yes", "data.size=48"]
        trained_on(folder, *options, f"run.dir={extension}-run")
        described = runner("inspect", f"{extension}-run", "--json", cwd=folder)
        ours = json.loads(described)["preprocessing"]["size"]
        theirs = ImageOps.exif_transpose(Image.open(path))
        verdict(ours == [theirs.height, theirs.width], f"a turned .{extension} is fitted as {ours}")


PARTS = [trivial_augment, balanced_sampler, fitted_shape]

if __name__ == "__main__":
    run_parts(*PARTS)

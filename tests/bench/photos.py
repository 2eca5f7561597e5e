"""A phone's 24-megapixel JPEG, from its file to the model's input, against Pillow's draft mode."""

import os
import resource
import time
from statistics import median

import numpy as np
from common import ROUNDS, run_parts, runner, spread, verdict
from PIL import Image, ImageOps
from safetensors.numpy import save_file

COPIES, SIDE = 20, 224
MODEL = f"""
[run]
threads = 1
[data]
classes = a, b
size = {SIDE}
[model.backbone]
pool = avgpool
flat = flatten
fc = linear out=classes
"""


def write_photo(path):
    """Soft shapes under a sensor's noise, which makes a file of a photo's size."""
    numbers = np.random.default_rng(0)
    shapes = Image.fromarray(numbers.integers(0, 240, (40, 60, 3), np.uint8)).resize((6000, 4000))
    noise = numbers.integers(0, 16, (4000, 6000, 1), np.uint8)
    Image.fromarray(np.array(shapes).clip(0, 239) + noise).save(path, quality=90)


def runner_seconds(folder, count):
    (folder / "list.txt").write_text("photo.jpg a\n" * count)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    runner("test", "model.ini", "--weights", "weights", "data.test=list.txt", cwd=folder)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def pillow_seconds(path):
    started = time.process_time()
    for _ in range(COPIES):
        with Image.open(path) as photo:
            photo.draft("RGB", (SIDE, SIDE))
            np.asarray(ImageOps.fit(photo, (SIDE, SIDE), Image.BILINEAR), "f")
    return time.process_time() - started


def photos(folder):
    """Processor time, without the program's start."""
    write_photo(folder / "photo.jpg")
    (folder / "model.ini").write_text(MODEL)
    save_file({"fc.weight": np.zeros((2, 3), "f"), "fc.bias": np.zeros(2, "f")}, folder / "weights")
    ours, ratios = [], []
    for _ in range(ROUNDS):
        ours.append(runner_seconds(folder, COPIES + 1) - runner_seconds(folder, 1))
        ratios.append(pillow_seconds(folder / "photo.jpg") / ours[-1])
    verdict(
        median(ratios) >= 1,
        f"a 24-megapixel JPEG of {os.path.getsize(folder / 'photo.jpg') / 1e6:.1f} MB in "
        f"{median(ours) / COPIES * 1000:.0f} ms: {spread(ratios)} Pillow's draft mode (target 1)",
    )


if __name__ == "__main__":
    run_parts(photos)

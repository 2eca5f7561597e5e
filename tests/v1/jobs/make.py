"""Made everything in this folder but the job.ini files: make.py PROGRAM, with release 1.0.0.

It is a record, not to be run again, as other encoders give other files. It needs NumPy, Pillow,
ffmpeg and strace, and works in /job so that no stored file names anyone's folders.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).resolve().parent
WORK = Path("/job")
PROGRAM = sys.argv[1]
COLOURS = {"blue": (60, 90, 190), "green": (70, 180, 80), "red": (190, 70, 60)}
MOVES = {"left": -1, "right": 1}
INTERRUPTED = 75
random = np.random.default_rng(1)


def scene(colour, height, width):
    """Stripes of a random slant and pitch around a colour, with a little noise."""
    y, x = np.mgrid[:height, :width]
    stripes = np.sin(random.uniform(-1, 1) * y + random.uniform(0.3, 1) * x)
    noise = random.integers(-2, 3, (height, width, 3)) * 8
    pixels = np.array(colour) + 24 * np.round(2 * stripes)[..., None] + noise
    return pixels.clip(0, 255).astype(np.uint8)


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


def write_photos(root):
    turned = Image.Exif()
    turned[0x0112] = 6
    for name, colour in COLOURS.items():
        folder = root / "train" / name
        save(scene(colour, 72, 100), folder / "large.jpg", quality=40, optimize=True)
        save(scene(colour, 14, 20), folder / "turned.jpg", exif=turned, optimize=True)
        save(scene(colour, 13, 17), folder / "original.png")
        for copy in "a-copy.png", "copy.png", "the-copy.png":
            shutil.copy(folder / "original.png", folder / copy)
        alpha = random.choice(np.uint8([0, 128, 255]), (14, 12, 1))
        save(np.dstack([scene(colour, 14, 12), alpha]), folder / "alpha.png")
        save(scene(colour, 12, 12)[..., 0].astype(np.uint16) * 251, folder / "16-bit.png")
        save(scene(colour, 12, 12)[..., 0].astype(np.uint16) * 16, folder / "12-bit.png")
        save(scene(colour, 8, 8), folder / "stray.gif")
        save(scene(colour, 8, 8), folder / "stray.ppm")
    for (name, colour), kind in zip(COLOURS.items(), ("bmp", "tif", "webp"), strict=True):
        save(scene(colour, 9, 11), root / "train" / name / f"small.{kind}")


def write_lists(root):
    for split, each in ("train", 4), ("val", 2):
        rows = ["path,label"]
        for i in range(each):
            for name, colour in COLOURS.items():
                path = f"pictures/{split}-{len(rows)}.png"
                save(scene(colour, 9 + i, 14 - i), root / path)
                rows.append(f'"{path}",{name}' if i == 1 else f"{path},{name}")
        (root / f"{split}.csv").write_text("\n".join(rows) + "\n")


def film(move, frames, height, width):
    still = scene(random.integers(70, 180, 3), height, width)
    return np.stack([np.roll(still, move * t, axis=1) for t in range(frames)])


def write_frames(root):
    # One clip is longer than R3D's 16 frames, and one shorter than TSM's 4.
    for split, lengths in ("train", (3, 5, 6, 9)), ("val", (4, 7)):
        for name, move in MOVES.items():
            for i, length in enumerate(lengths):
                frames = 19 if (name, length) == ("left", 9) else length
                for t, frame in enumerate(film(move, frames, 6, 8)):
                    save(frame, root / split / name / f"clip{i}" / f"{t + 1}.png")


def write_videos(root):
    h264 = "-c:v libx264 -crf 32 -g 6 -bf 2 -bsf:v filter_units=remove_types=6"
    kinds = [
        ("mp4", f"{h264} -pix_fmt yuv420p"),
        ("mkv", f"{h264} -pix_fmt yuv420p -colorspace bt709 -color_range pc"),
        ("webm", "-c:v libvpx-vp9 -crf 50 -b:v 0 -pix_fmt yuv420p"),
    ]
    for split, each in ("train", 8), ("val", 3):
        for name, move in MOVES.items():
            (root / split / name).mkdir(parents=True)
            for i in range(each):
                ending, codec = kinds[i % len(kinds)]
                command = (
                    "ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s 24x16 -r 10 -i - "
                    f"{codec} -fflags +bitexact {root / split / name / str(i)}.{ending}"
                )
                subprocess.run(
                    command.split(), input=film(move, 7 + i, 16, 24).tobytes(), check=True
                )


def runner(arguments):
    command = [PROGRAM, *arguments.split()]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def finish():
    runner("train job.ini")
    shutil.move("run/last.safetensors", "finished.safetensors")
    shutil.move("run/metrics.jsonl", "finished.jsonl")
    shutil.rmtree("run")


def stop(records):
    """Trains until SIGTERM, which comes with that many records of metrics.jsonl."""
    inject = f"inject=write:signal=TERM:when={records}"
    watch = ["-P", str(Path("run/metrics.jsonl").absolute()), "-e", inject]
    stopped = subprocess.run(
        ["strace", "-o", os.devnull, *watch, PROGRAM, "train", "job.ini"], check=False
    )
    assert stopped.returncode == INTERRUPTED
    Path("run/report.html").unlink()


def score(weights):
    Path("test.json").write_text(runner(f"test job.ini --weights {weights} --json"))


def predict(samples):
    command = f"predict finished.safetensors {samples} --top 3 --json"
    Path("predict.jsonl").write_text(runner(command))
    Path("predict-tta.jsonl").write_text(runner(f"{command} --tta"))


WORK.mkdir()
for config in HERE.glob("*/job.ini"):
    (WORK / config.parent.name).mkdir()
    shutil.copy(config, WORK / config.parent.name)
write_photos(WORK / "photos")
write_lists(WORK / "list")
write_frames(WORK / "frames")
write_videos(WORK / "videos")

for job, records, samples in (
    ("photos", 6, "train"),
    ("list", 5, "pictures"),
    ("frames", 4, "val"),
    ("videos", 4, "val"),
    ("r3d", 5, "../frames/val"),
):
    os.chdir(WORK / job)
    finish()
    stop(records)
    score("finished.safetensors")
    predict(samples)

os.chdir(WORK / "export")
runner("export ../photos/finished.safetensors weights.safetensors")
read = [json.loads(line)["path"] for line in (WORK / "photos/predict.jsonl").open()]
Path("test.txt").write_text("".join(f"../photos/{p} {Path(p).parent.name}\n" for p in read))
score("weights.safetensors")
finish()

shutil.copytree(WORK, HERE, dirs_exist_ok=True)
shutil.rmtree(WORK)

"""From starting `runner predict MODEL -` to its first answer, on MobileNetV3."""

import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
from common import RUNNER, run_parts, runner, verdict
from PIL import Image

MODEL = "hf://timm/mobilenetv3_large_100.ra_in1k"
RUNS = 30


def first_answer(model, photo):
    """Milliseconds on the clock and on the processors, and the peak memory in MiB."""
    # Otherwise the hub is asked for the newest revision, which measures the network.
    environment = {**os.environ, "HF_HUB_OFFLINE": "1"}
    started = time.monotonic()
    with subprocess.Popen(
        [RUNNER, "predict", model, "-", "--json"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
        bufsize=0,
    ) as child:
        child.stdin.write(bytes(photo) + b"\n")
        answer = child.stdout.read(4096)
        waited = time.monotonic() - started
        process = Path(f"/proc/{child.pid}")
        worked = sum(int(path.read_text().split()[0]) for path in process.glob("task/*/schedstat"))
        # Unlike ru_maxrss, this does not count what Python held when it forked.
        peak = re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    assert b'"label"' in answer, answer
    return waited * 1000, worked / 1e6, int(peak[1]) / 1024


def start(folder):
    photo, exported = folder / "photo.jpg", folder / "model.safetensors"
    shapes = np.random.default_rng(0).integers(0, 255, (12, 16, 3), np.uint8)
    Image.fromarray(shapes).resize((640, 480)).save(photo)
    runner("export", MODEL, exported)
    for name, model in [("a model file", exported), ("its hf:// name", MODEL)]:
        waited, worked, peak = zip(*(first_answer(model, photo) for _ in range(RUNS)))
        verdict(
            min(waited) <= 50,
            f"the first answer from {name}: {min(waited):.0f} ms, and {min(worked):.0f} ms of "
            f"processor time, at best of {RUNS} (target 50)",
        )
        verdict(max(peak) < 40, f"its peak memory: {max(peak):.1f} MiB (target: under 40)")


if __name__ == "__main__":
    run_parts(start)

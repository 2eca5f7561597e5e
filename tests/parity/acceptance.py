"""make acceptance: the long checks, over several seeds or on the real demo."""

import json
import math
import random
import signal
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean, median, variance

from common import (
    DEMO,
    RUNNER,
    SOURCE,
    pretrained,
    run_parts,
    runner,
    shared_data,
    timed,
    verdict,
)
from safetensors.numpy import load_file

SEEDS = range(5)


def finetune_once(folder, seed):
    photos, weights = shared_data() / "photos", pretrained(18)
    job = [SOURCE / "configs/finetune_resnet18.ini", f"data.val={photos}/val"]
    # Both sides validate and save once, at the end.
    ours = timed(
        *[RUNNER, "train", *job, f"data.train={photos}/train", f"model.init={weights}"],
        *[f"run.seed={seed}", f"run.dir={folder}/{seed}", "hook.evaluation.interval=0"],
        *["hook.checkpoint.enabled=no", "hook.best_checkpoint.enabled=no"],
    )
    script = Path(__file__).with_name("torch_finetune.py")
    theirs = timed(sys.executable, script, photos, weights, str(seed), folder, marker="validated")
    last = f"{folder}/{seed}/last.safetensors"
    return {
        "top1": json.loads(runner("inspect", last, "--json"))["scores"]["top1"],
        "tta": json.loads(runner("test", *job, "--weights", last, "--tta", "--json"))["top1"],
        "seconds": ours.seconds,
        "mib": ours.peak_mib,
    }, {**theirs.last_json(), "seconds": theirs.until_marker, "mib": theirs.peak_mib}


def finetune(folder):
    pairs = []
    for seed in SEEDS:
        pairs.append(finetune_once(folder, seed))
        for name, run in zip(["runner", "PyTorch"], pairs[-1]):
            figures = ", ".join(f"{key} {value:.4g}" for key, value in run.items())
            print(f"      seed {seed}, {name}: {figures}", flush=True)
    for key in ("top1", "tta"):
        ours, theirs = ([pair[side][key] for pair in pairs] for side in (0, 1))
        error = math.sqrt((variance(ours) + variance(theirs)) / len(SEEDS))
        text = f"{key} {mean(ours):.4f}, PyTorch {mean(theirs):.4f}, standard error {error:.4f}"
        verdict(mean(ours) >= mean(theirs) - 2 * error, text)
    ratios = [theirs["seconds"] / ours["seconds"] for ours, theirs in pairs]
    print(f"      speed: {median(ratios):.2f}x PyTorch ({min(ratios):.2f} to {max(ratios):.2f})")


def interruptions(folder):
    job = [RUNNER, "train", DEMO, "train.iters=600", "data.flip=yes", "data.pad=2", "--resume"]
    job += ["hook.checkpoint.unit=iter", "hook.checkpoint.interval=5", "hook.ema.momentum=0.01"]
    timed(*job, f"run.dir={folder}/unbroken")
    job.append(f"run.dir={folder}/broken")
    chance, statuses = random.Random(0), []
    for number in [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1] + [signal.SIGKILL] * 12:
        with subprocess.Popen(job, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
            child.stderr.readline()
            time.sleep(chance.uniform(0, 0.6))
            child.send_signal(number)
            statuses.append(child.wait())
    timed(*job)
    one, other = (load_file(folder / name / "last.safetensors") for name in ("unbroken", "broken"))
    same = all(one[k].tobytes() == other[k].tobytes() for k in one if "metrics_size" not in k)
    verdict(
        same and statuses == [75] * 3 + [-9] * 12,
        f"the demo after 3 signals and 12 kills has the unbroken run's bits: {same} {statuses}",
    )


if __name__ == "__main__":
    run_parts(finetune, interruptions)

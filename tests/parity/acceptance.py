"""make acceptance: the long checks, over several seeds or on the real demo."""

import itertools
import json
import math
import random
import signal
import subprocess
import sys
import time
from configparser import ConfigParser
from pathlib import Path
from statistics import mean, median, variance

import automatic
import quantized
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
from moments import events
from safetensors.numpy import load_file

SEEDS = range(5)
TSM = SOURCE / "configs/video_tsm_small.ini"
MULTIGRID = SOURCE / "configs/video_multigrid.ini"


def scores_of(checkpoint):
    return json.loads(runner("inspect", checkpoint, "--json"))["scores"]


def keep_up(name, ours, theirs):
    """Our mean may be at most two standard errors below PyTorch's."""
    error = math.sqrt((variance(ours) + variance(theirs)) / len(ours))
    text = f"{name} {mean(ours):.4f}, PyTorch {mean(theirs):.4f}, standard error {error:.4f}"
    verdict(mean(ours) >= mean(theirs) - 2 * error, text)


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
        "top1": scores_of(last)["top1"],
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
        keep_up(key, *([pair[side][key] for pair in pairs] for side in (0, 1)))
    ratios = [theirs["seconds"] / ours["seconds"] for ours, theirs in pairs]
    print(f"      speed: {median(ratios):.2f}x PyTorch ({min(ratios):.2f} to {max(ratios):.2f})")


def families(folder):
    from torch_families import RATES, runner_top1, torch_top1

    for name in RATES:
        ours, theirs = (
            [top1(folder, name, s) for s in SEEDS] for top1 in (runner_top1, torch_top1)
        )
        keep_up(f"{name}: top1", ours, theirs)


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
    same = all(one[k].tobytes() == other[k].tobytes() for k in one)
    verdict(
        same and statuses == [75] * 3 + [-9] * 12,
        f"the demo after 3 signals and 12 kills has the unbroken run's bits: {same} {statuses}",
    )


def train_on(clips, run, config, *overrides):
    """The last checkpoint's top-1, and the seconds that the whole command took."""
    timing = timed(
        *[RUNNER, "train", config, f"data.train={clips}/train", f"data.val={clips}/val"],
        *[f"run.dir={run}", "hook.evaluation.interval=0", "hook.checkpoint.enabled=no"],
        *overrides,
    )
    return scores_of(run / "last.safetensors")["top1"], timing.seconds


def generate_clips(folder, *options):
    timed(sys.executable, SOURCE / "examples/moving_items.py", folder / "clips", *options)
    return folder / "clips"


def tsm(folder):
    clips, script = shared_data() / "clips", Path(__file__).with_name("torch_tsm.py")
    ours, theirs = [], []
    for seed in SEEDS:
        ours.append(train_on(clips, folder / str(seed), TSM, f"run.seed={seed}")[0])
        theirs.append(timed(sys.executable, script, clips, str(seed)).last_json()["top1"])
        print(f"      seed {seed}: runner {ours[-1]:.4f}, PyTorch {theirs[-1]:.4f}", flush=True)
    keep_up("top1", ours, theirs)


def direction(folder):
    clips = generate_clips(folder, "--pairs", "--train=512", "--val=400")
    fixed = ["hook.multigrid.enabled=no", "hook.precise_bn.enabled=no", "data.crop_scale="]
    fixed += ["train.epochs=4", "train.steps=3", "train.batch=8"]
    no_shifts = [f"model.backbone.shift{n}=none" for n in (2, 3, 4)]
    in_3d = [
        f"model.backbone.conv{n}=conv out={out} kernel=3x3x3 stride=1x{side}x{side} pad=1 bias=no"
        for n, out, side in [(2, 32, 1), (3, 32, 1), (4, 64, 2)]
    ]
    for name, changes, least, most in [
        ("TSM", [], 0.95, 1),
        ("3-D convolutions", no_shifts + in_3d, 0.95, 1),
        ("no shifts", no_shifts, 0.45, 0.55),
    ]:
        top1 = train_on(clips, folder / name, MULTIGRID, *fixed, *changes)[0]
        text = f"generated pairs in reverse, {name}: top1 {top1:.4f} (target {least} to {most})"
        verdict(least <= top1 <= most, text)


def clips_with_no_keys(folder):
    pairs = generate_clips(folder, "--pairs", "--train=512", "--val=400")
    for name, data, least in [("actions", shared_data() / "clips", 0.93), ("pairs", pairs, 0.95)]:
        seconds = timed(RUNNER, "train", data, f"run.dir={folder / name}").seconds
        top1 = scores_of(folder / name / "last.safetensors")["top1"]
        text = f"runner train DATA, {name}: top1 {top1:.4f} in {seconds:.0f} s (target {least})"
        verdict(top1 >= least, text)


def cut_to(share, config):
    """Overrides that shorten a run, milestones and all."""
    resolved = ConfigParser(inline_comment_prefixes=";", interpolation=None)
    resolved.read_string(runner("config", config))
    return [
        f"train.{key}=" + ",".join(str(round(share * int(n))) for n in numbers.split(","))
        for key, numbers in resolved["train"].items()
        if key in ("epochs", "steps")
    ]


def multigrid(folder):
    clips = generate_clips(folder)
    fixed = ["hook.multigrid.enabled=no"]
    recipes = {"multigrid": [], "baseline": fixed, "cut": fixed + cut_to(0.4, MULTIGRID)}
    top1, seconds = ({name: [] for name in recipes} for _ in range(2))
    for seed, (name, changes) in itertools.product(range(3), recipes.items()):
        run = folder / f"{name}{seed}"
        score, took = train_on(clips, run, MULTIGRID, f"run.seed={seed}", *changes)
        top1[name].append(score)
        seconds[name].append(took)
        print(f"      generated clips, seed {seed}, {name}: {score:.4f}, {took:.1f} s", flush=True)
    shares = [ours / full for ours, full in zip(seconds["multigrid"], seconds["baseline"])]
    ours, full, cut = (mean(top1[name]) for name in recipes)
    verdict(
        mean(shares) <= 0.4,
        f"multigrid's wall time: {mean(shares):.3f} of the baseline's ({min(shares):.3f} to "
        f"{max(shares):.3f}), or {1 / mean(shares):.2f}x (target 0.4)",
    )
    verdict(ours >= full - 0.01, f"its top1 {ours:.4f}, the baseline's {full:.4f} (within 0.01)")
    verdict(cut < min(ours, full - 0.01), f"the baseline cut to 40% of its epochs: {cut:.4f}")


def best(folder):
    config = SOURCE / "configs/fashion_mnist_best.ini"
    seconds = timed(RUNNER, "train", config, f"run.dir={folder}").seconds
    weights = folder / "last.safetensors"
    top1 = json.loads(runner("test", config, "--weights", weights, "--tta", "--json"))["top1"]
    verdict(
        top1 >= 0.94, f"{config.name}: top1 {top1:.4f} with TTA in {seconds:.0f} s (target 0.94)"
    )


if __name__ == "__main__":
    run_parts(
        *automatic.PARTS,
        finetune,
        families,
        quantized.int8,
        interruptions,
        tsm,
        direction,
        clips_with_no_keys,
        multigrid,
        events,
        best,
    )

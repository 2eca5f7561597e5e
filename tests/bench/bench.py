"""make bench: each figure is a ratio to a peer that ran just before or after, on the same cores.

ROUNDS sets the number of such pairs, and MODES which of PyTorch's modes compete.
"""

import os
import sys
from pathlib import Path
from statistics import median

from before import against_before
from common import (
    BUILD,
    DEMO,
    ROUNDS,
    RUNNER,
    SOURCE,
    THREADS,
    run_parts,
    speed_of,
    spread,
    timed,
    verdict,
)
from hooks import hooks
from inference import folder_of_jpegs, inference, int8
from photos import photos
from ranks import head, network, scaling
from start import start

HERE = Path(__file__).parent
MODES = os.environ.get("MODES", "default channels_last compile").split()


def last_top1(run):
    return float(run.output.rsplit("top1: ", 1)[1].split()[0])


def dispatch(_):
    lines = timed(BUILD / "tests/bench/dispatch").output.splitlines()
    print("\n".join(f"      {line}" for line in lines))
    cost = float(lines[0].split()[0])
    verdict(cost < 20, f"a call to an empty hook: {cost:.1f} ns (target: under 20)")


def demo(folder):
    ours, theirs = [], []
    for turn in range(ROUNDS):
        # Our first line comes at step 10, so this overstates our time to step 1.
        ours.append(timed(RUNNER, "train", DEMO, f"run.dir={folder}/{turn}", marker="Epoch(train)"))
        theirs.append(timed(sys.executable, HERE / "mmengine_demo.py", folder, marker="first step"))
        for name, run in [("runner", ours[-1]), ("mmengine", theirs[-1])]:
            print(
                f"      {name}: {run.seconds:.1f} s, first step {run.until_marker:.2f} s, "
                f"{run.peak_mib:.0f} MiB, top-1 {last_top1(run):.4f}",
                flush=True,
            )
    speed = [b.seconds / a.seconds for a, b in zip(ours, theirs)]
    sooner = [b.until_marker / a.until_marker for a, b in zip(ours, theirs)]
    peak = max(run.peak_mib for run in ours)
    verdict(median(speed) >= 3, f"the demo against mmengine: {spread(speed)} (target 3)")
    verdict(median(sooner) >= 5, f"its first step: {spread(sooner)} sooner (target 5)")
    verdict(peak <= 250, f"its peak memory: {peak:.0f} MiB (target 250)")
    verdict(last_top1(ours[0]) >= 0.905, f"its top-1: {last_top1(ours[0])} (target 0.905)")


def our_step(model, *options):
    return timed(RUNNER, "bench", SOURCE / f"configs/bench/{model}.ini", "--json", *options)


def their_step(model, batch, mode):
    return timed(sys.executable, HERE / "torch_step.py", model, str(batch), mode)


def training_step(model, target, memory_target=None):
    ratios, memory = [], []
    for _ in range(ROUNDS):
        ours = our_step(model)
        peers = {mode: their_step(model, ours.last_json()["batch"], mode) for mode in MODES}
        ratios.append(speed_of(ours) / max(map(speed_of, peers.values())))
        memory.append(ours.peak_mib / min(run.peak_mib for run in peers.values()))
        runs = {"runner": ours, **peers}.items()
        figures = [f"{name} {speed_of(run):.1f}/s {run.peak_mib:.0f} MiB" for name, run in runs]
        print("      " + ", ".join(figures), flush=True)
    verdict(
        median(ratios) >= target, f"{model} against PyTorch: {spread(ratios)} (target {target})"
    )
    if memory_target:
        text = f"its peak memory: {spread(memory, '')} of PyTorch's (target {memory_target})"
        verdict(median(memory) <= memory_target, text)


def small(_):
    training_step("small", 2.5)


def resnet18(_):
    training_step("resnet18", 1.8, 0.6)


def resnet50(_):
    training_step("resnet50", 1.3, 0.6)


def r3d18(_):
    training_step("r3d18", 1.8)


def mobilenetv3(_):
    training_step("mobilenetv3", 2.5, 0.4)


def efficientnet_b0(_):
    training_step("efficientnet_b0", 2.5, 0.4)


def convnext_tiny(_):
    training_step("convnext_tiny", 1.35, 0.55)


def dinov2_small(_):
    training_step("dinov2_small", 1.15, 0.55)


def threads(_):
    for model in ("small", "resnet18"):
        ratios = [
            speed_of(our_step(model, "run.threads=2")) / speed_of(our_step(model, "run.threads=1"))
            for _ in range(ROUNDS)
        ]
        verdict(
            median(ratios) >= 1.7, f"{model}, two threads to one: {spread(ratios)} (target 1.7)"
        )


if __name__ == "__main__":
    print(f"{THREADS} threads, {ROUNDS} rounds: median (least to greatest)")
    resnets = (small, resnet18, resnet50, r3d18)
    steps = (*resnets, mobilenetv3, efficientnet_b0, convnext_tiny, dinov2_small, against_before)
    ranks = (scaling, head, network)
    answers = (inference, int8, folder_of_jpegs, start)
    run_parts(dispatch, demo, hooks, photos, *steps, *answers, threads, *ranks)

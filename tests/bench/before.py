"""Training steps against those of another build, whose program BEFORE names.

A shared machine's speed changes within seconds, by more than two builds differ. So they take turns
that are much shorter than a step. Each is paused for half of the time, and reports half its speed.
"""

import json
import os
import signal
import subprocess
import time
from statistics import median

from common import ROUNDS, RUNNER, spread, verdict

TURN_SECONDS = 0.025
# The steps to time, and the least ratio to release 1.0.
JOBS = {"resnet18": (10, 1.15), "resnet50": (5, 1.15), "r3d18": (3, 1)}


def in_turns(*commands):
    """What each has printed. One that has ended still gets its turns."""
    children = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    while any(child.poll() is None for child in children):
        for chosen in children:
            for child in children:
                child.send_signal(signal.SIGCONT if child is chosen else signal.SIGSTOP)
            time.sleep(TURN_SECONDS)
    return [json.loads(child.communicate()[0]) for child in children]


def against_before(_):
    if "BEFORE" not in os.environ:
        print("      set BEFORE to another build's runner to compare with it")
        return
    for model in os.environ.get("MODELS", " ".join(JOBS)).split():
        steps, target = JOBS[model]
        job = ("bench", f"runner://bench/{model}.ini", "--json", "--steps", str(steps))
        pairs = [in_turns((RUNNER, *job), (os.environ["BEFORE"], *job)) for _ in range(ROUNDS)]
        speed, memory = (
            [now[figure] / before[figure] for now, before in pairs]
            for figure in ("samples_per_s", "peak_mib")
        )
        text = f"{model}: {spread(speed)} (target {target}), in {spread(memory)} the memory"
        verdict(median(speed) >= target, text)

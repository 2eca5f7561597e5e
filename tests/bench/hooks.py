"""What the default hooks cost in the demo."""

import json
import re

from common import DEMO, RUNNER, timed, verdict


def validation_seconds(folder):
    """The log has the number of batches in each pass, and the metrics their mean time."""
    batches = re.findall(r"/(\d+)\]  samples:", (folder / "log.txt").read_text())
    records = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    times = [record["time"] for record in records if record["phase"] == "val"]
    return sum(int(count) * time for count, time in zip(batches, times, strict=True))


def hooks(folder):
    """The hooks are charged with the saves they ask for, and with their work in validation too."""
    # The timer goes last, so that its totals include the last report.
    run = timed(RUNNER, "train", DEMO, f"run.dir={folder}", "hook.timer.priority=lowest")
    totals = (folder / "log.txt").read_text().rsplit("seconds spent: ", 1)[1].splitlines()[0]
    spent = {name: float(seconds) for name, seconds in re.findall(r"(\w+) ([\d.]+)", totals)}
    del spent["data"], spent["compute"]
    training = run.seconds - validation_seconds(folder)
    print("      " + ", ".join(f"{name} {part / training:.3%}" for name, part in spent.items()))
    share = sum(spent.values()) / training
    verdict(share < 0.02, f"the default hooks: {share:.2%} of the demo's time (target: under 2%)")

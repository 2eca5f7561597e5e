"""What the default hooks cost in the demo."""

import json
import math
import re

from common import DEMO, RUNNER, run_parts, timed, verdict


def validation_seconds(folder):
    records = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    batch = int(re.search(r"^batch = (\d+)", (folder / "config.ini").read_text(), re.MULTILINE)[1])
    return sum(r["time"] * math.ceil(r["samples"] / batch) for r in records if r["phase"] == "val")


def hooks(folder):
    """The hooks are charged with the saves they ask for, and with their work in validation too."""
    # The timer goes last, so that its totals include the last report.
    run = timed(RUNNER, "train", DEMO, f"run.dir={folder}", "hook.timer.priority=lowest")
    totals = run.output.rsplit("seconds spent: ", 1)[1].splitlines()[0]
    spent = {name: float(seconds) for name, seconds in re.findall(r"(\w+) ([\d.]+)", totals)}
    del spent["data"], spent["compute"]
    training = run.seconds - validation_seconds(folder)
    print("      " + ", ".join(f"{name} {part / training:.3%}" for name, part in spent.items()))
    share = sum(spent.values()) / training
    verdict(share < 0.02, f"the default hooks: {share:.2%} of the demo's time (target: under 2%)")


if __name__ == "__main__":
    run_parts(hooks)

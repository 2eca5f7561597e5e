"""TensorBoard's own reader returns the values in metrics.jsonl, however the run was broken up."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
from common import BUILD, RUNNER, SOURCE, run_parts, verdict
from tensorboard.backend.event_processing.event_accumulator import SCALARS, EventAccumulator

FIXTURES = SOURCE / "tests/fixtures"
# How each process ends: before any save, on request, twice after one save, and at the run's end.
ENDINGS = [
    ("kill", 2, -9),
    ("term", 75, 75),
    ("kill", 150, -9),
    ("kill", 135, -9),
    ("kill", 999, 0),
]


def train(folder, action, step):
    options = f"""train.iters=200 train.batch=4 run.threads=1 hook.logger.interval=1
        hook.checkpoint.unit=iter hook.checkpoint.interval=40 hook.evaluation.unit=iter
        hook.evaluation.interval=40 hook.tensorboard.enabled=yes
        hook.sabotage.action={action} hook.sabotage.at={step}""".split()
    data = [f"data.val={FIXTURES}/images.idx", f"data.val_labels={FIXTURES}/labels.idx"]
    plugins = ["--plugin-dir", BUILD / "tests/plugins/.libs"]
    command = [RUNNER, "train", FIXTURES / "sgd.ini", "--resume", f"run.dir={folder}"]
    return subprocess.run([*command, *options, *data, *plugins], capture_output=True, check=False)


def logged(folder):
    values = defaultdict(list)
    for line in Path(folder, "metrics.jsonl").read_text().splitlines():
        record = json.loads(line)
        phase, step = record.pop("phase"), record.pop("iter")
        for name, value in record.items():
            values[f"{phase}/{name}"].append((step, float(np.float32(value))))
    return values


def reader_of(folder):
    return EventAccumulator(str(folder / "tensorboard"), size_guidance={SCALARS: 0})


def read(reader):
    """A tag whose values a resume took back stays on the reader's list, and is left out here."""
    tags = filter(reader.Scalars, reader.Reload().Tags()[SCALARS])
    return {tag: [(event.step, event.value) for event in reader.Scalars(tag)] for tag in tags}


def events(folder):
    watching = reader_of(folder)
    for action, step, status in ENDINGS:
        done = train(folder, action, step)
        assert done.returncode == status, done.stderr.decode()
        expected = logged(folder)
        count = sum(map(len, expected.values()))
        when = f"after {action} at step {step}" if status else "at the end"
        verdict(read(reader_of(folder)) == expected, f"TensorBoard reads {count} values {when}")
        verdict(read(watching) == expected, "and so does a reader that has watched all along")
    steps = [step for step, _ in expected["train/loss"]]
    verdict(steps == list(range(1, 201)), "each step is there once")


if __name__ == "__main__":
    run_parts(events)

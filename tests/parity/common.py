"""What the parity checks and the benchmarks share. They run from a build folder."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path.cwd()
RUNNER = BUILD / "runner"
DEMO = SOURCE / "configs/fashion_mnist.ini"
THREADS = len(os.sched_getaffinity(0))
ROUNDS = int(os.environ.get("ROUNDS", "3"))

missed = []


def runner(*arguments, cwd=None):
    """Its standard output."""
    plugins = ["--plugin-dir", BUILD / "tests/plugins/.libs"]
    needs_plugins = any(str(word).startswith(("hook.dump", "hook.tap")) for word in arguments)
    command = [RUNNER, *arguments, *(plugins if needs_plugins else [])]
    done = subprocess.run(command, cwd=cwd, text=True, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"runner {arguments[0]} failed:\n{done.stderr}")
    return done.stdout


@dataclass
class Timing:
    seconds: float
    until_marker: float
    peak_mib: float
    output: str

    def last_json(self):
        return json.loads([line for line in self.output.splitlines() if line[:1] == "{"][-1])


def timed(*command, marker=""):
    """Runs a command. `until_marker` is when a line with that text first came."""
    started, seen, lines = time.monotonic(), 0.0, []
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    for line in child.stdout:
        lines.append(line)
        if marker in line and not seen:
            seen = time.monotonic() - started
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{''.join(lines[-30:])}")
    return Timing(time.monotonic() - started, seen, usage.ru_maxrss / 1024, "".join(lines))


def speed_of(run):
    return run.last_json()["samples_per_s"]


def spread(values, unit="x"):
    return f"{median(values):.2f}{unit} ({min(values):.2f} to {max(values):.2f})"


def verdict(holds, text):
    print(f"{'ok  ' if holds else 'MISS'}  {text}", flush=True)
    if not holds:
        missed.append(text)


def shared_data():
    if "RUNNER_TEST_DATA" not in os.environ:
        sys.exit(
            "set RUNNER_TEST_DATA to a folder with photos/train, photos/val, clips/ and formats/"
        )
    return Path(os.environ["RUNNER_TEST_DATA"]).resolve()


def pretrained(depth):
    from huggingface_hub import hf_hub_download

    return hf_hub_download(f"timm/resnet{depth}.a1_in1k", "model.safetensors")


def run_parts(*parts):
    """Calls each part, or those named on the command line, with a temporary folder."""
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        with tempfile.TemporaryDirectory() as folder:
            by_name[name](Path(folder))
    sys.exit(1 if missed else 0)

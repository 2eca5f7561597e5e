#!/usr/bin/env python3
"""How time and memory grow with files, classes, steps and blocks. Run from a build folder.

Times are processor seconds, so that a busy machine changes them little.
"""

import os
import random
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

RUNNER = Path.cwd() / "runner"
MOST_GROWTH = 13  # for ten times the work; sorting and the processor's caches take their share
MOST_SECONDS_TO_START = 10
MOST_MIB_GAINED = 1
MOST_MIB_FOR_BLOCKS = 32
ROUNDS = 3
CLASSES = 10

CONFIG = """
[run]
threads = 1
[data]
size = 8
[model.backbone]
conv = conv out=4 kernel=3 stride=2
norm = batchnorm
relu = relu
[model.cls_head]
flat = flatten
fc = linear out=classes
[train]
batch = 32
lr = 0.001
"""
ALONG_THE_WAY = (
    "hook.evaluation.unit=iter hook.evaluation.interval=500 "
    "hook.checkpoint.unit=iter hook.checkpoint.interval=500"
)

missed = []


def report(name, figures, is_met):
    print(f"{name:<44}{figures}{'' if is_met else '  MISSED'}", flush=True)
    if not is_met:
        missed.append(name)


# ---- Data ----


def noise_png(generator):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + generator.randbytes(8 * 3) for _ in range(8))
    header = b"IHDR" + struct.pack(">IIBBBBB", 8, 8, 8, 2, 0, 0, 0)
    chunks = header, b"IDAT" + zlib.compress(rows, 0), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def photos(count):
    """The paths of that many different pictures, which lie in the class folders of photos-COUNT."""
    paths = [Path(f"photos-{count}/{i % CLASSES}/{i}.png") for i in range(count)]
    if not paths[-1].exists():
        generator = random.Random(count)
        for path in paths[:CLASSES]:
            path.parent.mkdir(parents=True)
        for path in paths:
            path.write_bytes(noise_png(generator))
    return paths


def write_list(name, rows):
    Path(name).write_text("".join(f"{path} {label}\n" for path, label in rows))
    return name


# ---- Running ----


def start(command):
    with open("messages", "w") as messages:
        return subprocess.Popen(
            [RUNNER, *command.split()], stdout=subprocess.DEVNULL, stderr=messages
        )


def check_status(command, status):
    messages = Path("messages").read_text()[-2000:]
    # That is check-data's verdict, after all its work.
    if status != 0 and "the data would spoil a run" not in messages:
        sys.exit(f"runner {command} failed:\n{messages}")


def seconds(command):
    _, status, usage = os.wait4(start(command).pid, 0)
    check_status(command, status)
    return usage.ru_utime + usage.ru_stime


def peak_mib(command):
    _, status, usage = os.wait4(start(command).pid, 0)
    check_status(command, status)
    return usage.ru_maxrss / 1024


def time_jobs(jobs):
    shutil.rmtree("run", ignore_errors=True)
    return {name: seconds(command) for name, command in jobs.items()}


def compare(what, small, jobs_for):
    """Runs the jobs at one size and at ten times that. After a miss, the best of a few counts."""
    sizes = [jobs_for(small), jobs_for(10 * small)]
    best = [dict.fromkeys(jobs, float("inf")) for jobs in sizes]
    for _ in range(ROUNDS):
        for jobs, least in zip(sizes, best):
            least.update({name: min(took, least[name]) for name, took in time_jobs(jobs).items()})
        growths = {name: best[1][name] / best[0][name] for name in best[0]}
        if max(growths.values()) <= MOST_GROWTH:
            break
    print(f"\n{small:,} and {10 * small:,} {what}")
    for name, growth in growths.items():
        figures = f"{best[0][name]:6.2f} s {best[1][name]:6.2f} s {growth:5.1f} times"
        report(f"  {name}", figures, growth <= MOST_GROWTH)


def every_command(settings, steps, inputs):
    """All in the order that they need, with the default hooks: metrics and the report too."""
    config = f"tiny.ini {settings} train.iters={steps}"
    return {
        "train": f"train {config} run.dir=run",
        "resume": f"train {config} run.dir=run train.iters={steps + 1} --resume",
        "test": f"test {config} --weights run/last.safetensors",
        "test --json": f"test {config} --weights run/last.safetensors --json",
        "predict": f"predict run/last.safetensors {inputs} --json run.threads=1",
        "check-data": f"check-data {config}",
        "plan": f"plan {config}",
    }


# ---- The checks ----


def files():
    def jobs_for(count):
        paths, folder = photos(count), f"photos-{count}"
        copies = write_list(f"copies-{count}", [(paths[0], 0)] * count)
        rows = [("lost" / path, 0) for path in paths] + [(paths[0], 0)]
        lost = write_list(f"lost-{count}", rows)
        return every_command(f"data.train={folder} data.holdout=0.5", count // 64, folder) | {
            "check-data, all alike": f"check-data tiny.ini data.train={copies}",
            "train, all but one missing": f"train tiny.ini data.train={lost} data.on_error=skip "
            "data.classes=2 train.epochs=1 train.shuffle=no",
        }

    compare("files", 5000, jobs_for)


def classes():
    def jobs_for(count):
        settings = f"data.train=photos-200 data.val=photos-200 data.classes={count}"
        return every_command(settings, 10, f"photos-200/0 --top {count // 100}")

    def named_jobs_for(count):
        rows = [(path, f"class-{i}") for i, path in enumerate(photos(count))]
        train = write_list(f"named-{count}", rows)
        val = write_list(f"named-val-{count}", rows[:: count // 200])
        return every_command(f"data.train={train} data.val={val}", 10, "photos-200")

    photos(200)
    compare("numbered classes", 20000, jobs_for)
    compare("named classes, each with a file", 5000, named_jobs_for)


def steps():
    def jobs_for(count):
        config = f"tiny.ini data.train=photos-200 data.val=photos-200 train.batch=2 {ALONG_THE_WAY}"
        return {
            "train": f"train {config} run.dir=run train.iters={count}",
            "resume": f"train {config} run.dir=run train.iters={count + 1} --resume",
            "plan": f"plan {config} train.iters={20 * count} --json",
            "plan, multigrid": f"plan {config} train.epochs={count // 5} train.steps={count // 9} "
            "model.backbone.pool=avgpool hook.multigrid.long_cycle_factors=1:1",
        }

    photos(200)
    compare("steps (20 times as many for plan)", 5000, jobs_for)


def blocks():
    """The larger size of each is close to a limit."""

    def job(name, count, lines, sections):
        path = Path(f"{name}-{count}.ini")
        path.write_text(f"[config]\nbase = tiny.ini\n[model.backbone]\n{lines}\n{sections}")
        return f"plan {path} data.classes=2"

    def jobs_for(count):
        one = "[block.one]\nrelu = relu\n"
        residual = (
            "[block.unit]\nconv = conv out=in kernel=1\nnorm = batchnorm\nrelu = relu\n"
            "sum = add with=in\n[block.ten]\nunits = unit repeat=10\n"
        )
        lookups = "".join(
            f"[model.backbone{section}]\n"
            + "".join(f"e{i} = one repeat=0 from=backbone\n" for i in range(300))
            for section in range(count // 100)
        )
        empty = f"[block.empty]\ntakes = k{'0' * 15 * count}=, e=\nx = none v={'$e' * 120}\n"
        return {
            "residual blocks": job("residual", count, f"z = ten repeat={count // 40}", residual),
            "long names": job("long", count, f"{'z' * 180} = one repeat={count}", one),
            "lookups by name": job("lookups", count, f"z = one repeat={count}", lookups + one),
            "empty blocks": job("empty", count, f"z = empty repeat={count}", empty),
        }

    compare("layers or copies of a block", 400, jobs_for)
    for name in jobs_for(400):
        small, large = (peak_mib(jobs_for(count)[name]) for count in (400, 4000))
        figures = f"{small:6.2f} MiB {large:6.2f} MiB"
        report(f"  {name}, peak memory", figures, large - small <= MOST_MIB_FOR_BLOCKS)


def million():
    originals = photos(50000)
    paths = [f"million/{i // 1000}/{i}.png" for i in range(1000000)]
    for folder in range(1000):
        os.makedirs(f"million/{folder}")
    for i, path in enumerate(paths):
        os.link(originals[i % len(originals)], path)
    name = write_list("million.txt", ((path, i // 1000) for i, path in enumerate(paths)))
    print("\nA million files in 1,000 classes, to the end of the first step and its save")
    for kind, data in ("a list", name), ("class folders", "million"):
        took = seconds(f"train tiny.ini data.train={data} train.iters=1")
        report(f"  {kind}", f"{took:6.2f} s", took <= MOST_SECONDS_TO_START)


def latest_step():
    with open("run/metrics.jsonl", "rb") as log:
        log.seek(max(0, os.fstat(log.fileno()).st_size - 1000))
        return max(map(int, re.findall(rb'"iter": ?(\d+)', log.read())), default=0)


def peaks_by_step(command):
    """The most MiB that the process has held, at the steps where it was looked at."""
    shutil.rmtree("run", ignore_errors=True)
    child, peaks = start(command), {}
    while child.poll() is None:
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
        if peak and Path("run/metrics.jsonl").exists():
            peaks[latest_step()] = int(peak[1]) / 1024
        time.sleep(0.02)
    check_status(command, child.returncode)
    return peaks


def memory():
    photos(200)
    peaks = peaks_by_step(
        "train tiny.ini run.dir=run data.train=photos-200 data.val=photos-200 data.flip=yes "
        f"train.batch=2 train.iters=100000 {ALONG_THE_WAY}"
    )
    early, late = min(step for step in peaks if step >= 10000), max(peaks)
    gained = peaks[late] - peaks[early]
    print("\nPeak memory over 100,000 steps, with 200 validations and saves")
    report(
        f"  at steps {early:,} and {late:,}",
        f"{peaks[early]:6.2f} MiB {peaks[late]:6.2f} MiB",
        gained <= MOST_MIB_GAINED and early < 20000 and late > 95000,
    )


def windows():
    """The longer video is past the limit on a clip's frames."""
    if not shutil.which("ffmpeg"):
        return
    for name, length in {"a/0": 1, "b/0": 1, "short": 1000, "long": 10000}.items():
        path = Path("clips" if length == 1 else ".", f"{name}.ts")
        path.parent.mkdir(parents=True, exist_ok=True)
        source = f"testsrc2=s=32x32:r=25:d={length}"
        subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, path], check=True)
    seconds("train tiny.ini data.train=clips data.frames=4 train.iters=1 run.dir=actions")
    took, peaks = [], []
    for name in "short", "long":
        command = f"predict actions {name}.ts --events run.threads=1"
        _, status, usage = os.wait4(start(command).pid, 0)
        check_status(command, status)
        took.append(usage.ru_utime + usage.ru_stime)
        peaks.append(usage.ru_maxrss / 1024)
    print("\npredict --events on 25,000 and 250,000 frames")
    growth = took[1] / took[0]
    report(
        "  time", f"{took[0]:6.2f} s {took[1]:6.2f} s {growth:5.1f} times", growth <= MOST_GROWTH
    )
    figures = f"{peaks[0]:6.2f} MiB {peaks[1]:6.2f} MiB"
    report("  peak memory", figures, peaks[1] - peaks[0] <= MOST_MIB_GAINED)


def limits():
    print("\nRefusals in 1 GiB of address space", flush=True)
    command = [RUNNER.parent / "tests/run-tests", "-j1", "--filter", "@(*limits|scarce_memory)/*"]
    done = subprocess.run(command, env=os.environ | {"RUNNER_TEST_TIMED": "1"}, check=False)
    report("  each within a second", "", done.returncode == 0)


def main():
    parts = limits, files, classes, steps, blocks, windows, million, memory
    checks = {check.__name__: check for check in parts}
    if unknown := set(sys.argv[1:]) - set(checks):
        sys.exit(f"expected some of {', '.join(checks)}, not {', '.join(unknown)}")
    with tempfile.TemporaryDirectory(prefix="runner-scale-") as folder:
        os.chdir(folder)
        Path("tiny.ini").write_text(CONFIG)
        for name in sys.argv[1:] or checks:
            checks[name]()
    sys.exit(f"\n{len(missed)} missed" if missed else 0)


if __name__ == "__main__":
    main()

"""Parts of make acceptance: `runner train DATA` on real pictures, beside torch_probe.py."""

import csv
import json
import os
import random
import sys
from pathlib import Path
from statistics import mean

from common import RUNNER, runner, shared_data, timed, verdict
from PIL import Image

SETS = ("photos", "waste")
EFFORT = "train.epochs=3"


def use_cache(folder):
    """An empty one, unless KEPT_CACHE names a folder to share among the parts that are not timed."""
    os.environ["RUNNER_CACHE_DIR"] = os.environ.get("KEPT_CACHE", str(folder / "cache"))


def train(run, data, *overrides):
    timing = timed(RUNNER, "train", data, f"run.dir={run}", *overrides)
    return json.loads(runner("inspect", run, "--json"))["scores"], timing


def peer(*arguments):
    timing = timed(sys.executable, Path(__file__).with_name("torch_probe.py"), *arguments)
    return timing.last_json(), timing


def share_known(run, pictures):
    answers = runner("predict", run, pictures, "--json").splitlines()
    return mean(json.loads(answer)["known"] for answer in answers)


def linked_copy(target, labelled):
    for path, label in labelled:
        (target / label).mkdir(parents=True, exist_ok=True)
        (target / label / f"{path.parent.name}-{path.name}").symlink_to(path)
    return target


def pictures_of(name):
    return sorted((shared_data() / name / "train").glob("*/*"))


def auto(folder):
    use_cache(folder)
    errors = []
    for name in SETS:
        data, run = shared_data() / name, folder / name
        (ours, timing), (theirs, their_timing) = (
            train(run, data),
            peer(data / "train", data / "val"),
        )
        errors.append((1 - ours["top1"], 1 - theirs["top1"]))
        ratio = their_timing.seconds / timing.seconds
        print(
            f"      {name}: top1 {ours['top1']:.4f}, the probe's {theirs['top1']:.4f}; cross-validated {ours['cv_top1']:.4f}"
        )
        verdict(
            ratio >= 1.25,
            f"{name}: {timing.seconds:.1f} s and {timing.peak_mib:.0f} MiB, {ratio:.2f}x the probe",
        )
        verdict(ours["ece"] <= 0.05, f"{name}: calibration error {ours['ece']:.4f}")
        size = (
            sum(f.stat().st_size for f in run.iterdir())
            / (run / "model.safetensors").stat().st_size
        )
        verdict(size <= 3, f"{name}: the folder is {size:.2f} times the model")
    ours, theirs = (mean(pair[side] for pair in errors) for side in (0, 1))
    verdict(ours <= theirs, f"mean error {ours:.4f}, the probe's {theirs:.4f}")
    for name, other in (SETS, SETS[::-1]):
        own, foreign = (
            share_known(folder / name, shared_data() / s / "val") for s in (name, other)
        )
        verdict(
            own >= 0.9 and foreign <= 0.05,
            f"{name}: known are {own:.3f} of its own, {foreign:.3f} of {other}",
        )


def auto_effort(folder):
    use_cache(folder)
    errors = []
    for name in SETS:
        data = shared_data() / name
        (ours, timing), (theirs, _) = (
            train(folder / name, data, EFFORT),
            peer(data / "train", data / "val"),
        )
        errors.append((1 - ours["top1"], 1 - theirs["top1"]))
        verdict(
            timing.seconds <= 600,
            f"{name}: top1 {ours['top1']:.4f}, calibration error {ours['ece']:.4f}, in {timing.seconds:.0f} s",
        )
    ours, theirs = (mean(pair[side] for pair in errors) for side in (0, 1))
    verdict(ours <= 0.9 * theirs, f"mean error {ours:.4f}, the probe's {theirs:.4f}")


def auto_imbalance(folder):
    use_cache(folder)
    paths, val = pictures_of("waste"), shared_data() / "waste/val"
    chance = random.Random(0)
    rare = chance.sample(sorted({path.parent.name for path in paths}), 2)
    kept = [path for path in paths if path.parent.name not in rare]
    for label in rare:
        kept += chance.sample([path for path in paths if path.parent.name == label], 8)
    data = linked_copy(folder / "cut", [(path, path.parent.name) for path in kept])
    ours = train(folder / "run", data, f"data.val={val}")[0]["mean_recall"]
    theirs = peer(data, val, "balanced")[0]["mean_recall"]
    verdict(
        ours >= theirs,
        f"with 8 of {' and '.join(rare)}: mean recall {ours:.4f}, the probe's {theirs:.4f}",
    )


def auto_suspects(folder):
    use_cache(folder)
    found, flipped_in_all = 0, 0
    for name in SETS:
        paths, chance = pictures_of(name), random.Random(0)
        classes = sorted({path.parent.name for path in paths})
        wrong = {
            path: chance.choice([label for label in classes if label != path.parent.name])
            for path in chance.sample(paths, round(0.05 * len(paths)))
        }
        data = linked_copy(folder / name, [(p, wrong.get(p, p.parent.name)) for p in paths])
        train(folder / f"{name}-run", data)
        rows = list(csv.DictReader((folder / f"{name}-run/suspects.csv").read_text().splitlines()))
        hits = sum(Path(row["path"]).resolve() in wrong for row in rows[: len(wrong)])
        print(f"      {name}: {hits} of {len(wrong)}")
        found, flipped_in_all = found + hits, flipped_in_all + len(wrong)
    verdict(
        found >= 0.75 * flipped_in_all,
        f"{found / flipped_in_all:.3f} of the flipped labels head the suspects",
    )


def auto_growth(folder):
    """Each picture of the larger set is a different crop, so that the cache saves nothing."""
    os.environ["RUNNER_CACHE_DIR"] = str(folder / "cache")
    timings = []
    for times in (1, 10):
        for path in pictures_of("waste")[::2]:
            (folder / f"{times}/{path.parent.name}").mkdir(parents=True, exist_ok=True)
            picture = Image.open(path)
            for n in range(times):
                crop = picture.crop((n + times, n, picture.width, picture.height))
                crop.save(folder / f"{times}/{path.parent.name}/{n}-{path.name}")
        timings.append(train(folder / f"run{times}", folder / str(times))[1])
    small, large = timings
    verdict(
        large.seconds <= 11 * small.seconds and large.peak_mib <= 11 * small.peak_mib,
        f"ten times the pictures: {small.seconds:.0f} to {large.seconds:.0f} s, {small.peak_mib:.0f} to {large.peak_mib:.0f} MiB",
    )


def auto_tasks(folder):
    use_cache(folder)
    for name, score, least in (("tags", "map", 0.84), ("amounts", "r2", 0.44)):
        lists = [shared_data() / name / f"{split}.csv" for split in ("train", "val")]
        ours = train(folder / name, lists[0], f"data.val={lists[1]}")[0][score]
        verdict(
            ours >= least, f"{name}: {score} {ours:.4f}, the probe's {peer(*lists)[0][score]:.4f}"
        )


PARTS = (auto, auto_effort, auto_imbalance, auto_suspects, auto_growth, auto_tasks)

"""`runner check-data` on copies that Pillow has resized and compressed again."""

import json
import shutil
import subprocess
from pathlib import Path

from common import RUNNER, SOURCE, THREADS, shared_data, verdict
from PIL import Image

RECIPES = [
    (0.25, Image.LANCZOS, 30, "jpg"),
    (0.5, Image.NEAREST, 60, "jpg"),
    (0.5, Image.BILINEAR, 50, "webp"),
    (0.7, Image.BICUBIC, 75, "jpg"),
    (1.5, Image.BICUBIC, 20, "jpg"),
]


def groups_in(photos):
    """The files' stems in each group of duplicates, and the exit status."""
    data = [f"data.{split}={photos}/{split}" for split in ("train", "val")]
    command = [RUNNER, "check-data", SOURCE / "configs/models/small.ini", "--json", *data]
    done = subprocess.run([*command, f"run.threads={THREADS}"], capture_output=True, check=False)
    groups = {}
    for finding in json.loads(done.stdout)["findings"]:
        for item in finding["items"]:
            groups.setdefault((finding["kind"], item["group"]), []).append(Path(item["path"]).stem)
    return list(groups.values()), done.returncode


def planted_copies(folder):
    photos = shared_data() / "photos"
    originals = sorted(photos.glob("train/*/*.jpg"))
    verdict(groups_in(photos) == ([], 0), "check-data finds nothing in the photos as they are")
    (folder / "train").symlink_to(photos / "train")
    for scale, method, quality, extension in RECIPES:
        for path in originals:
            target = folder / f"val/{path.parent.name}/{path.stem}.{extension}"
            target.parent.mkdir(parents=True, exist_ok=True)
            image = Image.open(path)
            size = int(image.width * scale), int(image.height * scale)
            image.resize(size, method).save(target, quality=quality)
        groups, status = groups_in(folder)
        found = sum(len(set(group)) == 1 for group in groups)
        verdict(
            found == len(groups) == len(originals) and status == 1,
            f"copies at {scale} x the size, as {extension} of quality {quality}: "
            f"{found} of {len(originals)} found, {len(groups) - found} mismatched",
        )
        shutil.rmtree(folder / "val")

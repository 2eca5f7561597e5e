#!/usr/bin/env python3
"""Generates clips of Fashion-MNIST items that slide across a black frame, as folders of frames.

They are labelled by item and direction. Training clips show items of the training set, and
validation clips items of the test set, each item once.
"""

import argparse
import gzip
import itertools
import random
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

ITEM, SIDE, FRAMES = 28, 40, 8
KINDS = ["top", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot"]
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}

Clip = list[bytes]


def items(source: Path, split: str) -> Iterator[tuple[str, bytes]]:
    images = gzip.decompress((source / f"{split}-images-idx3-ubyte.gz").read_bytes())[16:]
    labels = gzip.decompress((source / f"{split}-labels-idx1-ubyte.gz").read_bytes())[8:]
    for index, label in enumerate(labels):
        yield KINDS[label], images[index * ITEM**2 : (index + 1) * ITEM**2]


def png_chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def frame(item: bytes, left: int, top: int) -> bytes:
    """A grey PNG file. Each of its rows starts with a zero, for "no filter"."""
    rows = bytearray(SIDE * (1 + SIDE))
    for y in range(ITEM):
        start = (top + y) * (1 + SIDE) + 1 + left
        rows[start : start + ITEM] = item[y * ITEM : (y + 1) * ITEM]
    header = struct.pack(">IIBBBBB", SIDE, SIDE, 8, 0, 0, 0, 0)
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(rows, 0)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(itertools.starmap(png_chunk, chunks))


def track(chance: random.Random, speed: int) -> list[int]:
    """Positions along one axis that keep the item in view."""
    offsets = [speed * time for time in range(FRAMES)]
    start = chance.randint(-min(offsets), SIDE - ITEM - max(offsets))
    return [start + offset for offset in offsets]


def slide(chance: random.Random, item: bytes, direction: str) -> Clip:
    lefts, tops = (track(chance, speed) for speed in DIRECTIONS[direction])
    return [frame(item, left, top) for left, top in zip(lefts, tops)]


def clips(source: Path, split: str, pairs: bool) -> Iterator[tuple[str, Clip]]:
    chance = random.Random(split)
    for kind, item in items(source, split):
        if pairs:
            clip = slide(chance, item, "right")
            yield from [("right", clip), ("left", clip[::-1])]
        else:
            direction = chance.choice(list(DIRECTIONS))
            yield f"{kind}_{direction}", slide(chance, item, direction)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets train/ and val/; must not exist")
    parser.add_argument("--train", type=int, default=2048, help="clips (default: %(default)s)")
    parser.add_argument("--val", type=int, default=2000, help="clips (default: %(default)s)")
    parser.add_argument(
        "--pairs", action="store_true", help="each clip and its reverse, labelled right and left"
    )
    parser.add_argument("--source", type=Path, default="/usr/share/datasets/fashion-mnist")
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} exists")
    if not options.source.is_dir():
        parser.error(
            f"{options.source} is missing: install dataset-fashion-mnist, or give --source"
        )
    for name, split, count in [("train", "train", options.train), ("val", "t10k", options.val)]:
        labelled = itertools.islice(clips(options.source, split, options.pairs), count)
        for index, (label, clip) in enumerate(labelled):
            place = options.folder / name / label / f"{index:05}"
            place.mkdir(parents=True)
            for time, picture in enumerate(clip, 1):
                (place / f"img_{time:05}.png").write_bytes(picture)


if __name__ == "__main__":
    main()

"""A part of make acceptance: `predict --events` on a video that is joined from real clips."""

import itertools
import json
import random

from common import RUNNER, runner, shared_data, timed, verdict


def join_clips(clips, video, seconds):
    """Joins them in a seeded order. Neighbours of one class make one event."""
    paths = sorted(clips.glob("*/*.mp4"))
    random.Random(0).shuffle(paths)
    listing = video.with_suffix(".txt")
    quoted = (str(path.resolve()).replace("'", "'\\''") for path in paths)
    listing.write_text("".join(f"file '{path}'\n" for path in quoted))
    timed("ffmpeg", "-v", "error", "-f", "concat", "-safe", "0", "-i", listing, "-crf", "16", video)
    truths, start = [], 0
    for label, group in itertools.groupby(path.parent.name for path in paths):
        end = start + seconds * len(list(group))
        truths.append({"label": label, "start": start, "end": end})
        start = end
    return truths


def count_found(truths, reported, tolerance):
    """Both ends must be near, and a reported event stands for one true event at most."""
    unused = list(reported)
    for truth in truths:
        for event in unused:
            gap = max(abs(event[end] - truth[end]) for end in ("start", "end"))
            if event["label"] == truth["label"] and gap <= tolerance:
                unused.remove(event)
                break
    return len(reported) - len(unused)


def score_events(model, clips, video):
    window = json.loads(runner("inspect", model, "--json"))["preprocessing"]["clip_seconds"][0]
    truths = join_clips(clips, video, window)  # the clips are all of one length
    lines = runner("predict", model, video, "--events", "--json").splitlines()
    reported = [json.loads(line) for line in lines]
    found, close = (count_found(truths, reported, window / part) for part in (1, 4))
    verdict(
        found >= 0.9 * len(truths),
        f"events: {found} of {len(truths)} found within one window of {window} s (target 0.9), "
        f"{close} within a quarter of one, and {len(reported) - found} others reported",
    )


def events(folder):
    clips = shared_data() / "clips"
    timed(RUNNER, "train", clips, f"run.dir={folder}/run")
    score_events(folder / "run", clips / "val", folder / "joined.mp4")

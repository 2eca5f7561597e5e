#!/usr/bin/env python3
"""onnx_predict.py MODEL.onnx IMAGE...: runs an exported image model with ONNX Runtime.

It prepares each image as `runner predict` does, going by the metadata in the ONNX file alone, and
prints one line of JSON for it. It needs NumPy, Pillow and onnxruntime. It covers 8-bit grey and
colour images; deeper images, further bands and clips need steps that docs/pictures.md and
docs/clips.md describe.
"""

import json
import math
import sys
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

Preprocessing = dict[str, Any]

LARGE_JPEG_PIXELS = 3_000_000
# Without this, a quotient that should be whole could fall just short and lose a pixel.
EPSILON = 1e-6


def decode(path: str, preprocessing: Preprocessing) -> Image.Image:
    """Opens the image and turns it upright. Phones store a portrait on its side, with a tag."""
    image = Image.open(path)
    if image.mode.startswith(("I", "F")):
        raise ValueError(f"{path} has more than 8 bits per channel")
    if preprocessing.get("reduce_jpeg") and image.width * image.height > LARGE_JPEG_PIXELS:
        # Decodes a JPEG at 1/2, 1/4 or 1/8 of its size, as long as both sides stay this long.
        side = math.ceil(max(preprocessing["size"]) / preprocessing["crop_ratio"] - EPSILON)
        image.draft(None, (side, side))
    return ImageOps.exif_transpose(image)


def contrasting_background(image: Image.Image) -> int:
    """White, black or grey: the first that leaves the outline of an RGBA image visible."""
    alpha = np.asarray(image.getchannel("A"), np.int64)
    grey = np.asarray(image.convert("L"))
    outline = light = dark = 0
    for opacity, level in (alpha, grey), (alpha.T, grey.T):
        step = np.diff(opacity, axis=0)
        inner = np.where(step > 0, level[1:], level[:-1])  # the more opaque of two neighbours
        outline += np.abs(step).sum()
        light += np.abs(step[inner >= 224]).sum()
        dark += np.abs(step[inner < 32]).sum()
    if 4 * light <= outline:
        return 255
    return 0 if 4 * dark <= outline else 128


def flatten(image: Image.Image, preprocessing: Preprocessing) -> Image.Image:
    """Lays a transparent image on its background, and converts it to the model's channels."""
    if image.has_transparency_data and preprocessing.get("blend_alpha"):
        image = image.convert("RGBA")
        background = np.array(preprocessing["background"] or contrasting_background(image))
        colour, alpha = np.split(np.asarray(image, np.int64), [3], axis=2)
        blended = (colour * alpha + background * (255 - alpha) + 127) // 255
        image = Image.fromarray(blended.astype(np.uint8))
    return image.convert({1: "L", 3: "RGB"}[preprocessing["channels"]])


def resize(image: Image.Image, preprocessing: Preprocessing) -> Image.Image:
    """Scales the image to cover (crop), fit inside (pad) or fill (stretch) size / crop_ratio."""
    height, width = (int(n / preprocessing["crop_ratio"] + EPSILON) for n in preprocessing["size"])
    if preprocessing["resize"] != "stretch":
        is_wider = image.width * height > image.height * width
        if is_wider == (preprocessing["resize"] == "crop"):
            width = max(1, image.width * height // image.height)
        else:
            height = max(1, image.height * width // image.width)
    return image.resize((width, height), Image.Resampling[preprocessing["interpolation"].upper()])


def crop_offset(margin: int, preprocessing: Preprocessing) -> int:
    """Where a centred crop starts. A margin of 35 gives 17, or 18 with crop_rounding = even."""
    if margin > 0 and preprocessing.get("crop_rounding") == "even":
        return round(margin / 2)  # Python rounds a half to the even neighbour
    return int(margin / 2)  # towards zero: the margin is negative where the image is padded


def prepare(path: str, preprocessing: Preprocessing) -> np.ndarray:
    """The model's input: channels x height x width, from 0 to 255. The graph normalises it."""
    image = resize(flatten(decode(path, preprocessing), preprocessing), preprocessing)
    height, width = preprocessing["size"]
    top = crop_offset(image.height - height, preprocessing)
    left = crop_offset(image.width - width, preprocessing)
    image = image.crop((left, top, left + width, top + height))  # black outside the image
    return np.atleast_3d(np.asarray(image, np.float32)).transpose(2, 0, 1)


def answer(session: onnxruntime.InferenceSession, pixels: np.ndarray) -> dict[str, Any]:
    """The fields of `runner predict --json` that the model's task has."""
    metadata = session.get_modelmeta().custom_metadata_map
    names = [output.name for output in session.get_outputs()]
    batches = session.run(names, {"pixels": pixels[None]})
    outputs = {name: batch[0].tolist() for name, batch in zip(names, batches)}
    if "features" in outputs:
        return {"features": outputs["features"]}
    classes = json.loads(metadata["classes"])
    if "values" in outputs:
        return {"values": dict(zip(classes, outputs["values"]))}
    scores = dict(zip(classes, outputs["scores"]))
    if "thresholds" in metadata:
        thresholds = dict(zip(classes, json.loads(metadata["thresholds"])))
        return {"labels": [c for c in classes if scores[c] >= thresholds[c]], "scores": scores}
    label = max(scores, key=scores.get)
    return {"label": label, "score": scores[label]}


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    session = onnxruntime.InferenceSession(sys.argv[1])
    preprocessing = json.loads(session.get_modelmeta().custom_metadata_map["preprocessing"])
    if "frames" in preprocessing:
        sys.exit(f"{sys.argv[1]} takes clips, and this example prepares only images")
    for path in sys.argv[2:]:
        print(json.dumps({"path": path, **answer(session, prepare(path, preprocessing))}))


if __name__ == "__main__":
    main()

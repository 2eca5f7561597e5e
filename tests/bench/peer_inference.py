"""Runs a model of peer_models.py in ONNX Runtime or OpenVINO.

Usage: peer_inference.py PEER FOLDER PRECISION BATCH [PICTURES]

It times the forward pass as `runner bench` does ours. Given a folder of pictures, it classifies them
as a user's script would instead, decoding on threads ahead of the model.
"""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from common import THREADS

SIDE, SHORT_SIDE = 224, 256


def onnxruntime_session(folder, precision, batch):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.add_free_dimension_override_by_name("batch", batch)
    session = onnxruntime.InferenceSession(folder / f"{precision}.onnx", options)
    return lambda images: session.run(None, {"x": images})[0]


def openvino_session(folder, precision, batch):
    """Where the processor has bfloat16, OpenVINO takes it unless told not to."""
    import openvino

    core = openvino.Core()
    model = core.read_model(folder / ("int8.xml" if precision == "int8" else "float32.onnx"))
    model.reshape([batch, 3, SIDE, SIDE])
    settings = {"INFERENCE_NUM_THREADS": THREADS}
    if precision == "float32":
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda images: request.infer([images], share_inputs=True, share_outputs=True)[0]


def time_passes(answer, batch):
    images = np.random.default_rng(0).standard_normal((batch, 3, SIDE, SIDE), np.float32)
    answer(images)
    times = []
    while len(times) < 3 or sum(times) < 3:
        started = time.monotonic()
        answer(images)
        times.append(time.monotonic() - started)
    print(json.dumps({"samples_per_s": batch / statistics.median(times)}))


def load_picture(path):
    from PIL import Image

    picture = Image.open(path).convert("RGB")
    scale = SHORT_SIDE / min(picture.size)
    picture = picture.resize([round(side * scale) for side in picture.size], Image.BILINEAR)
    left, top = ((side - SIDE) // 2 for side in picture.size)
    values = np.asarray(picture.crop((left, top, left + SIDE, top + SIDE)), np.float32)
    mean, std = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
    return np.ascontiguousarray(((values - mean) / std).transpose(2, 0, 1)[None])


def classify(answer, pictures):
    paths = sorted(Path(pictures).rglob("*.jpg"))
    with ThreadPoolExecutor(THREADS) as threads:
        for path, image in zip(paths, threads.map(load_picture, paths)):
            print(path, answer(image).argmax())


def main(peer, folder, precision, batch, pictures=None):
    open_session = {"onnxruntime": onnxruntime_session, "openvino": openvino_session}[peer]
    answer = open_session(Path(folder), precision, int(batch))
    if pictures:
        classify(answer, pictures)
    else:
        time_passes(answer, int(batch))


if __name__ == "__main__":
    main(*sys.argv[1:])

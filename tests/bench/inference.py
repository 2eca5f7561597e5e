"""Inference against ONNX Runtime and OpenVINO, whichever is the faster in each round."""

import json
import os
import sys
from pathlib import Path
from statistics import median

from common import BUILD, ROUNDS, RUNNER, SOURCE, runner, shared_data, speed_of, spread, timed, verdict

HERE = Path(__file__).parent
PEERS = ("onnxruntime", "openvino")
# The least ratio that each model must reach in float32.
TARGETS = {
    "resnet18": 1.4,
    "resnet50": 1.1,
    "mobilenetv3": 1.1,
    "convnext_tiny": 1,
    "dinov2_small": 1,
}
MODELS = os.environ.get("MODELS", " ".join(TARGETS)).split()


def peer_model(model):
    folder = BUILD / "peer-models" / model
    if not (folder / "complete").exists():
        timed(sys.executable, HERE / "peer_models.py", model, folder)
    return folder


def run_peer(peer, model, precision, batch, *pictures):
    script = HERE / "peer_inference.py"
    return timed(sys.executable, script, peer, peer_model(model), precision, str(batch), *pictures)


def compare(model, precision, batch):
    options = ["--inference", f"train.batch={batch}", *(["--int8"] if precision == "int8" else [])]
    speeds = {name: [] for name in ("runner", *PEERS)}
    for _ in range(ROUNDS):
        theirs = [speed_of(run_peer(PEERS[0], model, precision, batch))]
        ours = timed(RUNNER, "bench", SOURCE / f"configs/bench/{model}.ini", "--json", *options)
        theirs.append(speed_of(run_peer(PEERS[1], model, precision, batch)))
        for name, speed in zip(speeds, (speed_of(ours), *theirs)):
            speeds[name].append(speed)
    ratios = [ours / max(theirs) for ours, *theirs in zip(*speeds.values())]
    target = TARGETS[model] if precision == "float32" else 1
    figures = ", ".join(f"{name} {median(each):.1f}/s" for name, each in speeds.items())
    verdict(
        median(ratios) >= target,
        f"{model}, {precision}, batch {batch}: {spread(ratios)} (target {target}); {figures}",
    )


def inference(_):
    for model in MODELS:
        for batch in (1, 32):
            compare(model, "float32", batch)


def int8(_):
    for model in MODELS:
        for batch in (1, 32):
            compare(model, "int8", batch)


def folder_of_jpegs(folder):
    """The peers' weights are random, which takes them no more or less time."""
    pictures, exported = shared_data() / "photos/train", folder / "model.safetensors"
    published = {"resnet18": "resnet18.a1_in1k", "mobilenetv3": "mobilenetv3_large_100.ra_in1k"}
    for model, name in published.items():
        runner("export", f"hf://timm/{name}", exported)
        peer_model(model)
        ratios = []
        for _ in range(ROUNDS):
            ours = timed(RUNNER, "predict", exported, pictures, "--json")
            assert all("label" in json.loads(line) for line in ours.output.splitlines())
            theirs = min(run_peer(peer, model, "float32", 1, pictures).seconds for peer in PEERS)
            ratios.append(theirs / ours.seconds)
        count = len(ours.output.splitlines())
        text = f"{count} JPEGs through {model} in {ours.seconds:.1f} s: {spread(ratios)}"
        verdict(median(ratios) >= 1.5, f"{text} (target 1.5)")

"""Writes a model for the inference peers: as ONNX, and in int8 by each peer's own tool.

Usage: peer_models.py MODEL FOLDER
"""

import sys
from pathlib import Path

import nncf
import openvino
import torch
from onnxruntime import quantization
from onnxruntime.quantization.shape_inference import quant_pre_process
from torch_step import build


class Samples(quantization.CalibrationDataReader):
    def __init__(self, arrays):
        self.left = iter(arrays)

    def get_next(self):
        return next(({"x": array} for array in self.left), None)


def for_openvino(name, folder, samples):
    kind = nncf.ModelType.TRANSFORMER if name.startswith("dinov2") else None
    model = openvino.Core().read_model(folder / "float32.onnx")
    model = nncf.quantize(model, nncf.Dataset(samples), subset_size=len(samples), model_type=kind)
    openvino.save_model(model, folder / "int8.xml", compress_to_fp16=False)


def for_onnxruntime(folder, samples):
    """Unsigned activations and signed weights are its quickest form on x86."""
    quant_pre_process(folder / "float32.onnx", folder / "int8.onnx", skip_symbolic_shape=True)
    quantization.quantize_static(
        folder / "int8.onnx",
        folder / "int8.onnx",
        Samples(samples),
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
    )


def main(name, folder):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    model, images = build(name, 4)
    # The exporter would share the vectors that start out equal, as no trained model's are.
    for weight in model.parameters():
        weight.data += 0.001 * torch.randn_like(weight)
    torch.onnx.export(
        model.eval(),
        (images[:1],),
        folder / "float32.onnx",
        input_names=["x"],
        dynamic_axes={"x": {0: "batch"}},
        dynamo=False,
    )
    samples = [image[None].numpy() for image in images]
    for_openvino(name, folder, samples)
    for_onnxruntime(folder, samples)
    (folder / "complete").touch()


if __name__ == "__main__":
    main(*sys.argv[1:])

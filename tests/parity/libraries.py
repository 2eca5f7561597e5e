"""One face for timm's models and transformers', for comparing published models with runner's."""

import json
from pathlib import Path

import timm
import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Timm:
    def __init__(self, folder):
        self.model = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
        expected, found = self.model.state_dict(), load_file(folder / "model.safetensors")
        self.misfits = set(expected) ^ set(found)
        self.prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(self.model))

    def logits(self, batch):
        return self.model(batch)

    def features(self, batch):
        return self.model.forward_head(self.model.forward_features(batch), pre_logits=True)


class Transformers:
    def __init__(self, folder, architecture):
        kind = getattr(transformers, architecture)
        self.model, loading = kind.from_pretrained(
            folder, dtype="float32", output_loading_info=True
        )
        self.misfits = {name for names in loading.values() for name in names}
        self.processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
        self.options = {"interpolate_pos_encoding": True} if architecture[:3] == "ViT" else {}

    def prepare(self, picture):
        return self.processor(picture, return_tensors="pt").pixel_values[0]

    def logits(self, batch):
        output = self.model(batch, **self.options)
        return output.logits if "logits" in output else output.pooler_output.flatten(1)

    def features(self, batch):
        if not hasattr(self.model, "classifier"):
            return self.logits(batch)
        read = []
        with self.model.classifier.register_forward_pre_hook(lambda _, x: read.extend(x)):
            self.logits(batch)
        return read[0].flatten(1)


def load(name):
    """The model of hf://OWNER/NAME or of a folder. `misfits` has what a strict load would refuse."""
    if str(name).startswith("hf://"):
        name = snapshot_download(name[5:], allow_patterns=["*config.json", "model.safetensors"])
    config = json.loads((Path(name) / "config.json").read_text())
    if "architecture" in config:
        return Timm(Path(name))
    return Transformers(name, config["architectures"][0])


def distance(ours, theirs):
    """As a part of the norm of theirs."""
    ours, theirs = (torch.as_tensor(x).detach().double().flatten() for x in (ours, theirs))
    return ((ours - theirs).norm() / theirs.norm()).item()

"""Published models in runner, against the libraries that they were published for."""

import json
import os
import shutil
from configparser import ConfigParser

import numpy as np
import onnxruntime
import timm
import torch
import torch.nn.functional as F
import transformers
from common import SOURCE, runner, shared_data, verdict
from libraries import distance, load
from PIL import Image
from timm.models._hub import save_for_hf

REPOSITORIES = [
    "hf://facebook/dinov2-small",
    "hf://google/vit-base-patch16-224",
    "hf://microsoft/resnet-50",
    "hf://timm/resnet18.a1_in1k",
    "hf://timm/mobilenetv3_large_100.ra_in1k",
    "hf://timm/efficientnet_b0.ra_in1k",
    "hf://timm/convnext_tiny.fb_in22k_ft_in1k",
]
TOLERANCE = 1e-3


def write_photos(folder):
    """Two classes of two JPEGs. The widths leave margins that are rounded in every way, and the
    last photo is large enough to tempt a decoder to reduce it."""
    photos = sorted(shared_data().glob("photos/val/*/*.jpg"))[::37]
    paths = [folder / name for name in ("set/a/0.jpg", "set/a/1.jpg", "set/b/2.jpg", "set/b/3.jpg")]
    for photo, path, size in zip(photos, paths, [(331, 256), (333, 256), (240, 317), (1601, 1200)]):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.open(photo).resize(size).save(path, quality=92)
    return paths


def take_dump(folder, name):
    values = np.fromfile(folder / name, np.float32)
    (folder / name).unlink()
    return torch.from_numpy(values)


def compare_outputs(folder, name, photos, title):
    """Each side starts from the files, and prepares them in its own way."""
    options = ["--json", "--features", "hook.dump.enabled=yes"]
    answers = runner("predict", name, *photos, *options, cwd=folder).splitlines()
    logits = take_dump(folder, "logits.f32").view(len(photos), -1)
    features = [json.loads(answer)["features"] for answer in answers]
    take_dump(folder, "batch.f32")
    theirs = load(name)
    batch = torch.stack([theirs.prepare(Image.open(photo)) for photo in photos])
    with torch.no_grad():
        errors = [
            max(map(distance, logits, theirs.logits(batch))),
            max(map(distance, features, theirs.features(batch))),
        ]
    verdict(max(errors) < TOLERANCE, f"{title}: outputs {errors[0]:.1e}, features {errors[1]:.1e}")


def published_outputs(folder):
    photos = write_photos(folder)
    for name in REPOSITORIES:
        compare_outputs(folder, name, photos, name)


def after_one_step(folder, name, rate):
    """The model in its library, by way of an export, and the batch that it was trained on."""
    (folder / "empty.ini").touch()
    job = [f"model.pretrained={name}", "data.train=set", "run.dir=run", "hook.dump.enabled=yes"]
    step = ["iters=1", "batch=4", "shuffle=no", f"lr={rate}", "momentum=0", "weight_decay=0"]
    runner("train", "empty.ini", *job, *(f"train.{key}" for key in step), cwd=folder)
    runner("export", "run", f"rate{rate}/", cwd=folder)
    shutil.rmtree(folder / "run")
    return load(folder / f"rate{rate}"), take_dump(folder, "batch.f32").view(4, 3, 224, 224)


def gradients(theirs, batch):
    theirs.model.to(batch.dtype).train().zero_grad()
    F.cross_entropy(theirs.logits(batch), torch.tensor([0, 0, 1, 1])).backward()
    every = [0 * p if p.grad is None else p.grad for p in theirs.model.parameters()]
    return torch.cat([gradient.flatten() for gradient in every])


def published_gradients(folder):
    photos = write_photos(folder)
    for name in REPOSITORIES:
        (before, batch), (after, _) = (after_one_step(folder, name, rate) for rate in (0, 1))
        verdict(not after.misfits, f"{name}: an export loads strictly {after.misfits or ''}")
        pairs = zip(before.model.parameters(), after.model.parameters(), strict=True)
        ours = torch.cat([(old - new).flatten() for old, new in pairs])
        theirs, exact = (gradients(before, batch.to(to)) for to in (torch.float32, torch.float64))
        # A ReLU's input near zero can have the other sign in float32, for PyTorch as for us.
        error, usual = distance(ours, exact), distance(theirs, exact)
        text = f"{name}: gradients {error:.1e} from float64's, and PyTorch's own {usual:.1e}"
        verdict(error < max(TOLERANCE, 3 * usual), text)
        take_dump(folder, "logits.f32")
        compare_outputs(folder, folder / "rate0", photos, f"{name}: the export")
        for rate in (0, 1):
            shutil.rmtree(folder / f"rate{rate}")


def disturbed(model, batch=None):
    """A new model hides mistakes: its biases are zero, and its branches are scaled to nothing.
    A deep one overflows unless its batch norms have seen a `batch` like its input."""
    with torch.no_grad():
        for values in model.parameters():
            if values.numel() == values.shape[-1]:
                values.add_(0.1 * torch.randn_like(values))
        norms = [m for m in model.modules() if isinstance(m, torch.nn.BatchNorm2d)]
        for norm in norms:
            norm.momentum = 1
        if norms:
            model.train()(torch.randn(4, 3, 96, 96) if batch is None else batch)
    return model.eval()


def timm_architectures():
    for path in sorted((SOURCE / "configs/families").glob("timm_*.ini")):
        family = ConfigParser()
        family.read(path)
        yield from family["architectures"]


def timm_sizes(folder):
    """ARCHITECTURES, a list with blanks, chooses among them."""
    photos = write_photos(folder)
    torch.manual_seed(0)
    for name in os.environ.get("ARCHITECTURES", "").split() or timm_architectures():
        model = timm.create_model(name)
        prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        batch = torch.stack([prepare(Image.open(photo)) for photo in photos])
        save_for_hf(disturbed(model, batch), folder / name, safe_serialization=True)
        compare_outputs(folder, folder / name, photos[:1], f"timm's {name}, with random weights")
        shutil.rmtree(folder / name)


def transformers_variants(folder):
    """Odd sizes, the models without a head, and each way in which a processor frames a picture."""
    T, photos = transformers, write_photos(folder)
    small = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3, "patch_size": 8}
    vit = T.ViTConfig(**small, intermediate_size=40, image_size=48, initializer_range=0.2)
    dinov2 = T.Dinov2Config(**small, mlp_ratio=3, image_size=80, initializer_range=0.2)
    resnet = T.ResNetConfig(
        layer_type="basic", depths=[1, 2, 1, 1], hidden_sizes=[64, 128, 256, 512]
    )
    wide = {"size": {"height": 32, "width": 64}, "crop_size": {"height": 32, "width": 64}}
    torch.manual_seed(0)
    for kind, config, processor in [
        (T.ViTModel, vit, T.ViTImageProcessor(size=48)),
        (T.ViTForImageClassification, vit, T.ViTImageProcessor(size=64, do_normalize=False)),
        (T.Dinov2Model, dinov2, T.BitImageProcessor(**wide)),
        (T.Dinov2ForImageClassification, dinov2, T.BitImageProcessor(size=112, crop_size=96)),
        (T.ResNetModel, resnet, T.ConvNextImageProcessor(size=100, crop_pct=0.9)),
        (T.ResNetForImageClassification, resnet, T.ConvNextImageProcessor()),
    ]:
        for part in (disturbed(kind(config)), processor):
            part.save_pretrained(folder / kind.__name__)
        compare_outputs(folder, folder / kind.__name__, photos, f"a random {kind.__name__}")
    for part in (disturbed(T.ViTModel(vit)).half(), T.ViTImageProcessor(size=48)):
        part.save_pretrained(folder / "half")
    compare_outputs(folder, folder / "half", photos, "a random ViTModel in float16")
    runner("export", folder / "half", folder / "half.onnx")


def published_onnx(folder):
    photo = write_photos(folder)[0]
    for name in REPOSITORIES:
        runner("export", name, folder / "model.onnx")
        theirs, session = load(name), onnxruntime.InferenceSession(folder / "model.onnx")
        how = json.loads(runner("inspect", name, "--json"))["preprocessing"]
        mean, std = (torch.tensor(how[key]).view(3, 1, 1) for key in ("mean", "std"))
        batch = theirs.prepare(Image.open(photo))[None].repeat(2, 1, 1, 1)
        batch[1] = batch[1].flip(2)
        ours = session.run(None, {session.get_inputs()[0].name: (batch * std + mean).numpy()})[0]
        with torch.no_grad():
            error = distance(ours, theirs.logits(batch))
        verdict(error < TOLERANCE, f"{name}: in ONNX Runtime {error:.1e}")


PARTS = [published_outputs, published_gradients, timm_sizes, transformers_variants, published_onnx]

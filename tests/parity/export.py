"""`runner export` against the ONNX checker, ONNX Runtime, torchvision and timm."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import timm
import torch
import torchvision
from common import SOURCE, THREADS, runner, shared_data, verdict
from PIL import Image
from safetensors.torch import load_file
from small import small

CHECKPOINT = "run/last.safetensors"

# What no shipped model has: odd windows, groups, branches, and layers on the rows of frames.
ODD_PICTURES = """
[data]
size = 21x30
channels = 1
[model.backbone]
a = conv out=6 kernel=3x5 stride=2x1 pad=1x2
b = batchnorm eps=0.01
c = conv out=6 kernel=3 pad=1 groups=3
d = avgpool kernel=3 stride=1 pad=1
e = add with=a
f = maxpool kernel=2x3 stride=3x2 pad=1
g = conv out=6 kernel=3 pad=1 groups=6 bias=no
h = maxpool
i = flatten
j = batchnorm
k = linear out=classes bias=no
l = dropout rate=0.1
[hook.gpu_normalize]
mean = 90
std = 40
"""
ODD_CLIPS = """
[data]
size = 12x10
frames = 6
[model.backbone]
a = shift div=8
b = conv out=4 kernel=3x1x3 pad=1x0x1
c = shift div=2
d = conv out=4 kernel=3 pad=1 groups=2
e = add from=b with=d
f = add from=d with=e
g = avgpool kernel=3x2x2 stride=1x2x2 pad=1x0x0
h = maxpool kernel=1x2x2 stride=2x1x1
i = flatten per_frame=yes
j = linear out=9
k = batchnorm
l = shift div=4
m = relu
"""
MAPS_AND_TOKENS = """
[model.backbone]
a = conv out=6 kernel=4 stride=4
b = layernorm
c = hardswish
d = avgpool
e = flatten
f = hardsigmoid
g = multiply with=c
h = avgpool per_frame=yes
i = sigmoid
j = multiply with=g
k = linear out=2x pointwise=yes
l = scale value=0.7
m = concat with=a,c
n = silu
o = tokens
p = tensor tokens=2 std=0.5
q = concat with=o axis=tokens
r = positions grid=4x2 prefix=2 std=0.5
s = batchnorm
t = linear out=3x
u = attention heads=2
v = gelu
w = layernorm
x = droppath rate=0.1
y = pick first=1
z = tanh
gated = multiply with=x
wide = concat with=r
flat = flatten
fc = linear out=classes
"""
ODD_MODELS = {
    "maps and tokens": "[data]\nsize = 12x20\n" + MAPS_AND_TOKENS,
    "maps and tokens of clips": "[data]\nsize = 12x20\nframes = 3\n" + MAPS_AND_TOKENS,
    "odd picture layers": ODD_PICTURES,
    "odd clip layers, then consensus": ODD_CLIPS + "n = linear out=classes\no = consensus\n",
    "odd clip layers, then flatten": ODD_CLIPS + "n = flatten\no = linear out=classes\n",
}


def train(folder, config, *overrides):
    """Briefly, but until batch norm's statistics are the data's. Returns the samples to score."""
    shutil.rmtree(folder / "run", ignore_errors=True)
    resolved = runner("config", config, cwd=folder).splitlines()
    takes_clips = any(line.startswith("frames = ") and line[9:].strip("0") for line in resolved)
    data = shared_data() / ("clips" if takes_clips else "photos")
    recipe = ["train.iters=30", "train.batch=4", "train.lr=0.001", f"run.threads={THREADS}"]
    runner(
        "train", config, f"data.train={data}/train", "run.dir=run", *recipe, *overrides, cwd=folder
    )
    return sorted(data.glob("val/*/*"))[::9]


def exported(folder):
    runner("export", CHECKPOINT, "model.onnx", cwd=folder)
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    notes = session.get_modelmeta().custom_metadata_map
    return session, {key: json.loads(value) for key, value in notes.items()}


def predicted(folder, samples, classes):
    options = ["--json", "--top", str(len(classes)), f"run.threads={THREADS}"]
    lines = runner("predict", CHECKPOINT, *samples, *options, cwd=folder).splitlines()
    tops = [{one["label"]: one["score"] for one in json.loads(line)["top"]} for line in lines]
    return np.array([[top[name] for name in classes] for top in tops])


def bytes_of(folder, samples, shape):
    """What the model is given, before it is normalised."""
    (folder / "batch.f32").unlink(missing_ok=True)
    (folder / "list.txt").write_text("".join(f"{path}\t{path.parent.name}\n" for path in samples))
    options = ["data.test=list.txt", "hook.gpu_normalize.enabled=yes", "hook.dump.enabled=yes"]
    runner("test", "run/config.ini", "--weights", CHECKPOINT, *options, cwd=folder)
    return np.fromfile(folder / "batch.f32", np.float32).reshape(-1, *shape)


def check_onnx(folder, name, samples):
    session, notes = exported(folder)
    pixels = bytes_of(folder, samples, session.get_inputs()[0].shape[1:])
    ours = predicted(folder, samples, notes["classes"])
    theirs = [session.run(["scores"], {"pixels": part})[0] for part in np.split(pixels, [1])]
    error, spread = np.abs(ours - np.concatenate(theirs)).max(), np.ptp(ours, axis=0).max()
    verdict(
        error < 1e-4 and spread > 1e-2,
        f"{name} in ONNX Runtime, on {len(samples)} samples: {error:.1e} "
        f"(scores vary by {spread:.2f})",
    )
    return pixels, ours


def peers_of(name, classes):
    if name == "small":
        model = small(classes)
        model.conv1 = torch.nn.Conv2d(3, 32, 3, padding=1, bias=False)
        return {"PyTorch": model}
    if name == "r3d18":
        return {"torchvision": torchvision.models.video.r3d_18(num_classes=classes)}
    name = name.removeprefix("tsm_")
    return {
        "torchvision": torchvision.models.get_model(name, num_classes=classes),
        "timm": timm.create_model(name, num_classes=classes),
    }


def check_weights(folder, name, pixels, ours):
    runner("export", CHECKPOINT, "weights.safetensors", cwd=folder)
    weights = load_file(folder / "weights.safetensors")
    how = json.loads(runner("inspect", CHECKPOINT, "--json", cwd=folder))["preprocessing"]
    mean, std = (torch.tensor(how[k]).view(-1, *[1] * (pixels.ndim - 2)) for k in ("mean", "std"))
    for maker, model in peers_of(name, ours.shape[1]).items():
        model.load_state_dict(weights, strict=True)
        holds, text = set(weights) == set(model.state_dict()), f"{name} loads into {maker}'s"
        if not name.startswith("tsm_"):  # the peers have its weights, but not its shifts
            with torch.no_grad():
                theirs = model.eval()((torch.from_numpy(pixels) - mean) / std).softmax(1)
            error = np.abs(ours - theirs.numpy()).max()
            holds, text = holds and error < 1e-4, f"{text}, with the same scores: {error:.1e}"
        verdict(holds, text)


def export_models(folder):
    for config in sorted(SOURCE.glob("configs/models/*.ini")):
        side = {"small": 28, "r3d18": 24}.get(config.stem, 40)
        samples = train(folder, config, f"data.size={side}")
        check_weights(folder, config.stem, *check_onnx(folder, config.stem, samples))


def export_layers(folder):
    plain = ["data.size=32", "train.steps=", "train.warmup=0"]
    plain += [f"hook.{name}.enabled=no" for name in ("multigrid", "precise_bn", "evaluation")]
    for config in sorted(SOURCE.glob("configs/video_*.ini")):
        check_onnx(folder, config.stem, train(folder, config, *plain))
    for name, text in ODD_MODELS.items():
        (folder / "odd.ini").write_text(text)
        check_onnx(folder, name, train(folder, "odd.ini"))


# Between them, these take each branch of the example's preprocessing.
PREPROCESSINGS = [
    ["data.size=28x35", "data.crop_ratio=0.875", "data.interpolation=bicubic"],
    ["data.size=28", "data.crop_ratio=0.9", "data.crop_rounding=even", "data.reduce_jpeg=no"],
    ["data.size=29x32", "data.resize=pad", "data.crop_rounding=even", "data.background=9,200,90"],
    ["data.size=24x40", "data.resize=stretch", "data.channels=1"],
    ["data.size=28", "data.blend_alpha=no"],
]
TINY = """
[model.backbone]
conv = conv out=8 kernel=3
norm = batchnorm
relu = relu
flat = flatten
fc = linear out=classes
"""


def awkward_images(folder: Path, photo_path: Path) -> list[Path]:
    """Each EXIF orientation, odd margins, a large JPEG, grey, and transparency."""
    folder.mkdir()
    photo = Image.open(photo_path)
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        photo.resize((90 + 3 * orientation, 61)).save(folder / f"{orientation}.jpg", exif=exif)
    photo.resize((2403, 1601)).save(folder / "large.jpg", exif=exif)
    photo.convert("L").save(folder / "grey.png")
    photo.convert("P").save(folder / "palette.png", transparency=0)
    mask = photo.convert("L").point(lambda level: 255 * (level > 100))
    halves = Image.linear_gradient("L").resize(photo.size).point(lambda level: 255 * (level > 127))
    for name, image in {
        "clear": photo.copy(),
        "white": Image.new("RGB", photo.size, "white"),
        "white_and_black": halves,
    }.items():
        image.putalpha(mask)
        image.save(folder / f"{name}.png")
    return sorted(folder.iterdir())


def example_answers(folder: Path, images: list[Path]) -> list[dict]:
    runner("export", CHECKPOINT, "model.onnx", cwd=folder)
    command = [sys.executable, SOURCE / "examples/onnx_predict.py", "model.onnx", *images]
    lines = subprocess.check_output(command, cwd=folder, text=True).splitlines()
    return [json.loads(line) for line in lines]


def export_recipe(folder: Path) -> None:
    """examples/onnx_predict.py, which has only the exported file, against `runner predict`."""
    photos = sorted(shared_data().glob("photos/val/*/*"))[::9]
    images = photos + awkward_images(folder / "awkward", photos[0])
    (folder / "tiny.ini").write_text(TINY)
    for options in PREPROCESSINGS:
        train(folder, "tiny.ini", *options)
        lines = runner("predict", CHECKPOINT, *images, "--json", cwd=folder).splitlines()
        pairs = list(zip(map(json.loads, lines), example_answers(folder, images), strict=True))
        error = max(abs(ours["score"] - theirs["score"]) for ours, theirs in pairs)
        verdict(
            error < 1e-4 and all(ours["label"] == theirs["label"] for ours, theirs in pairs),
            f"the ONNX example on {len(images)} images, with {' '.join(options)}: {error:.1e}",
        )

"""make parity: checkpoints, models, pictures, exports and logs against their references."""

import itertools
import shutil

import extras
import feeding
import numpy as np
import pictures
import task_scores
import timm
import torch
import torchvision
import video
from blocks import random_blocks
from common import DEMO, SOURCE, pretrained, run_parts, runner, shared_data, verdict
from copies import planted_copies
from events import events
from export import export_layers, export_models, export_recipe
from graphs import random_models
from PIL import Image, ImageOps
from pretrained import PARTS as PRETRAINED_PARTS
from safetensors.torch import load_file, save_file
from small import MEAN, STD, fashion_mnist, small

PROBE = """
[data]
classes = a, b
mean = 0
std = 1
[model.backbone]
pool = avgpool
flat = flatten
fc = linear out=classes
"""


def dumped(folder, config, weights, *overrides):
    """The batches and logits of `runner test`, flat."""
    for old in [*folder.glob("*.f32"), *folder.glob("pixels.*")]:
        old.unlink()
    runner("test", config, "--weights", weights, "hook.dump.enabled=yes", *overrides, cwd=folder)
    return [np.fromfile(folder / name, np.float32) for name in ("batch.f32", "logits.f32")]


def probed(folder, source, *overrides):
    """The model's input for each picture under a folder."""
    (folder / "probe.ini").write_text(PROBE)
    save_file({"fc.weight": torch.zeros(2, 3), "fc.bias": torch.zeros(2)}, folder / "probe.weights")
    shutil.copytree(source, folder / "set/a", dirs_exist_ok=True)
    return dumped(folder, "probe.ini", "probe.weights", "data.test=set", *overrides)[0]


def listed(folder):
    for line in (folder / "pixels.txt").read_text().splitlines():
        *shape, path = line.split(" ", 3)
        yield tuple(map(int, shape)), path


def checkpoint(folder):
    path = runner("train", DEMO, "train.iters=40", f"run.dir={folder}/run").strip()
    model = small().eval()
    model.load_state_dict({k: v for k, v in load_file(path).items() if "/" not in k})
    ours = dumped(folder, DEMO, path)[1].reshape(-1, 10)
    with torch.no_grad():
        theirs = torch.cat([model((x - MEAN) / STD) for x in fashion_mnist("t10k")[0].split(500)])
    error = np.abs(ours - theirs.numpy()).max()
    verdict(error < 1e-4, f"a checkpoint's logits in PyTorch, on 10,000 images: {error:.1e}")


def resnets(folder):
    for index, photo in enumerate(sorted(shared_data().glob("photos/val/*/*.jpg"))[::19]):
        (folder / f"set/{index}").mkdir(parents=True)
        shutil.copy(photo, folder / f"set/{index}")
    models = [(d, "timm", timm.create_model(f"resnet{d}"), pretrained(d)) for d in (18, 50)]
    torch.manual_seed(0)
    untrained = torchvision.models.resnet34()
    untrained(torch.randn(4, 3, 64, 64))
    save_file(untrained.state_dict(), folder / "34.weights")
    models.append((34, "torchvision", untrained, folder / "34.weights"))
    for depth, maker, model, weights in models:
        model.load_state_dict(load_file(weights))
        config = SOURCE / f"configs/models/resnet{depth}.ini"
        batch, ours = dumped(folder, config, weights, "data.test=set", "data.classes=1000")
        with torch.no_grad():
            theirs = model.eval()(torch.from_numpy(batch).view(-1, 3, 224, 224))
        error = np.abs(ours - theirs.numpy().ravel()).max()
        verdict(error < 1e-3, f"ResNet-{depth}'s logits against {maker}'s: {error:.1e}")


def pillow_fit(image, mode, height, width, method):
    if mode == "stretch":
        return image.resize((width, height), method)
    if (image.width * height > image.height * width) == (mode == "crop"):
        image = image.resize((image.width * height // image.height, height), method)
    else:
        image = image.resize((width, image.height * width // image.width), method)
    left, top = int((image.width - width) / 2), int((image.height - height) / 2)
    return image.crop((left, top, left + width, top + height))


def resize(folder):
    methods = {"bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC}
    sizes = [(224, 224), (37, 91), (400, 300)]
    worst = 0
    for name, mode, (h, w) in itertools.product(methods, ["crop", "pad", "stretch"], sizes):
        options = [f"data.size={h}x{w}", f"data.resize={mode}", f"data.interpolation={name}"]
        batch = probed(folder, shared_data() / "photos/val/roses", *options).reshape(-1, 3, h, w)
        for ours, (_, path) in zip(batch, listed(folder), strict=True):
            theirs = np.array(pillow_fit(Image.open(path), mode, h, w, methods[name]))
            worst = max(worst, np.abs(ours.transpose(1, 2, 0) - theirs).max())
    verdict(worst <= 1, f"resizing against Pillow's, in grey levels: {worst:g}")


def generate_pictures(folder):
    folder.mkdir()
    photo = Image.open(min(shared_data().glob("photos/val/roses/*.jpg"))).resize((61, 47))
    clear = photo.copy()
    clear.putalpha(photo.convert("L"))
    for mode in ["1", "L", "P", "RGB"]:
        photo.convert(mode).save(folder / f"{mode}.bmp")
        photo.convert(mode).save(folder / f"{mode}.tif")
    photo.convert("CMYK").save(folder / "CMYK.tif")
    for compression in ["tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"]:
        photo.save(folder / f"{compression}.tif", compression=compression)
    Image.fromarray(np.array(photo.convert("L")).astype(np.uint16) * 257).save(folder / "16.tif")
    photo.save(folder / "lossy.webp")
    for extension in ["bmp", "tif", "webp"]:
        clear.save(folder / f"alpha.{extension}", lossless=True)
    for orientation, extension in itertools.product(range(1, 9), ["png", "webp"]):
        exif = Image.Exif()
        exif[0x0112] = orientation
        photo.save(folder / f"turned{orientation}.{extension}", exif=exif)


def pillow_pixels(path):
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey
        return np.array(image)[..., None] / 257
    return np.array(image.convert("RGB"))


def decoding(folder):
    generate_pictures(folder / "pictures")
    for kind in ["png", "jpeg", "exif"]:
        shutil.copytree(shared_data() / "formats" / kind, folder / "pictures" / kind)
    probed(
        folder, folder / "pictures", "data.size=1", "data.blend_alpha=no", "data.stretch_range=no"
    )
    pixels, errors = np.fromfile(folder / "pixels.u8", np.uint8).astype(int), {}
    for shape, path in listed(folder):
        ours, pixels = np.split(pixels, [np.prod(shape)])
        errors[path] = np.abs(ours.reshape(shape) - pillow_pixels(path)).max()
    files = [p for p in (folder / "pictures").rglob("*.*") if p.suffix not in (".md", ".txt")]
    bad = {path: error for path, error in errors.items() if error > 1}
    verdict(
        not bad and len(errors) == len(files),
        f"{len(errors)} of {len(files)} pictures against Pillow's, in grey levels: "
        f"{max(errors.values()):g} {bad or ''}",
    )


if __name__ == "__main__":
    run_parts(
        checkpoint,
        resnets,
        *PRETRAINED_PARTS,
        resize,
        decoding,
        *pictures.PARTS,
        *video.PARTS,
        *feeding.PARTS,
        random_models,
        random_blocks,
        *extras.PARTS,
        *task_scores.PARTS,
        export_models,
        export_layers,
        export_recipe,
        planted_copies,
        events,
    )

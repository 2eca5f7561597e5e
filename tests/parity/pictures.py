"""Generated pictures of many kinds, as runner decodes them and as tifffile and Pillow do."""

import importlib.util
import itertools
import os
import random

import numpy as np
import tifffile
from common import run_parts, runner, verdict
from PIL import Image, ImageOps, features
from safetensors.numpy import save_file

PROBE = """
[data]
test = set
classes = a, b
size = 1
[model.backbone]
pool = avgpool
flat = flatten
fc = linear out=classes
[hook.dump]
"""
BACKGROUND = (10, 200, 90)
# Without imagecodecs, tifffile lacks most compressions and the depths that are not whole bytes.
HAS_CODECS = importlib.util.find_spec("imagecodecs") is not None


def decoded(folder, channels, *overrides):
    """The pixels of each picture in set/a, by its name."""
    (folder / "probe.ini").write_text(PROBE)
    weights = {"fc.weight": np.zeros((2, channels), "f"), "fc.bias": np.zeros(2, "f")}
    save_file(weights, folder / "weights")
    options = ["hook.dump.enabled=yes", f"data.channels={channels}", *overrides]
    runner("test", "probe.ini", "--weights", "weights", *options, cwd=folder)
    rest, pictures = np.fromfile(folder / "pixels.u8", np.uint8).astype(int), {}
    for line in (folder / "pixels.txt").read_text().splitlines():
        *shape, path = line.split(" ", 3)
        pixels, rest = np.split(rest, [np.prod([int(side) for side in shape])])
        pictures[os.path.basename(path)] = pixels.reshape([int(side) for side in shape])
    return pictures


def compare(what, ours, theirs, tolerance):
    errors = {
        name: np.abs(ours[name] - pixels).max() if name in ours else np.inf
        for name, pixels in theirs.items()
    }
    bad = {name: float(error) for name, error in errors.items() if error > tolerance}
    worst = max(errors.values())
    verdict(not bad, f"{len(errors)} {what}, in grey levels: {worst:.2f} {bad or ''}")


def random_layout(draw, height):
    layout = {"byteorder": draw.choice("<>"), "bigtiff": draw.random() < 0.2}
    if draw.random() < 0.5:
        layout["tile"] = (16 * draw.randint(1, 15), 16 * draw.randint(1, 15))
    else:
        layout["rowsperstrip"] = draw.randint(1, height)
    return layout


def write_tiff(path, draw, dtype, bands, limits):
    """A file of random layout, and tifffile's reading of it as 8-bit levels."""
    height, width = draw.randint(5, 90), draw.randint(5, 90)
    numbers = np.random.default_rng(draw.getrandbits(32))
    values = numbers.uniform(*limits, (height, width, bands)).astype(dtype)
    options = random_layout(draw, height)
    packings = ["lzw", "packbits", "zstd"] if HAS_CODECS else []
    options["compression"] = draw.choice([None, "zlib", "lzma", *packings])
    if options["compression"] in ("zlib", "lzw") and values.itemsize < 8:
        options["predictor"] = (HAS_CODECS or values.dtype.kind != "f") and draw.random() < 0.5
    options["photometric"] = draw.choice(["minisblack", "rgb" if bands >= 3 else "miniswhite"])
    colours = 3 if options["photometric"] == "rgb" else 1
    planes = bands > 1 and draw.random() < 0.5
    if bands > 1:
        options["planarconfig"] = "separate" if planes else "contig"
        options["extrasamples"] = [0] * (bands - colours)
    stored = values.transpose(2, 0, 1) if planes else values if bands > 1 else values[..., 0]
    tifffile.imwrite(path, stored, **options)
    read = tifffile.imread(path).astype(float)
    read = read.transpose(1, 2, 0) if planes else read.reshape(values.shape)
    levels = ((read - limits[0]) * 255 / (limits[1] - limits[0])).clip(0, 255)
    return 255 - levels if options["photometric"] == "miniswhite" else levels


def tiff_values(folder):
    draw, ours, theirs = random.Random(int(os.environ.get("SEED", "1"))), {}, {}
    ranges = {"u1": (0, 255), "i1": (-100, 100), "u2": (51000, 52000), "i2": (-1024, 3071)}
    ranges |= {"u4": (4e9, 4e9 + 999), "i4": (-1e6, 1e6), "u8": (0, 1e12), "i8": (-1e12, 5)}
    ranges |= {"f2": (-2, 6), "f4": (0, 1), "f8": (-1e-6, 1e-6)}
    for (dtype, limits), bands in itertools.product(ranges.items(), [1, 2, 3, 4, 13]):
        here = folder / f"{dtype}-{bands}"
        (here / "set/a").mkdir(parents=True)
        for name in (f"{here.name}-{index}.tif" for index in range(12)):
            theirs[name] = write_tiff(here / "set/a" / name, draw, dtype, bands, limits)
        ours |= decoded(here, bands, f"data.pixel_range={limits[0]},{limits[1]}")
    compare("TIFF files against tifffile's values", ours, theirs, 0.501)


def tiff_stacks(folder):
    """The channels of the first depth and time, from files that give their axes."""
    numbers, theirs = np.random.default_rng(1), {}
    (folder / "set/a").mkdir(parents=True)
    lengths = {"T": 2, "Z": 3, "C": 5, "Y": 21, "X": 34}
    for style, axes in itertools.product(["imagej", "ome", "shaped"], ["C", "TZC", "CZ", "ZCT"]):
        if style == "imagej" and axes not in "TZC":
            continue
        name = f"{style}-{axes}.tif"
        values = numbers.integers(0, 1021, [lengths[axis] for axis in axes + "YX"], np.uint16)
        options = {style: True, "photometric": "minisblack", "metadata": {"axes": axes + "YX"}}
        tifffile.imwrite(folder / "set/a" / name, values, **options)
        first = values[tuple(slice(None) if axis == "C" else 0 for axis in axes)]
        theirs[name] = first.transpose(1, 2, 0) / 4
    ours = decoded(folder, lengths["C"], "data.pixel_range=0,1020")
    compare("TIFF files with a page for each channel", ours, theirs, 0.501)


def laid_on_background(colours, alpha, premultiplied=False):
    return colours * (1 if premultiplied else alpha) + np.array(BACKGROUND) * (1 - alpha)


def write_coloured_tiffs(folder, draw, index):
    """Yields the name and the RGB pixels of files whose values need interpreting."""
    numbers = np.random.default_rng(draw.getrandbits(32))
    shape = (draw.randint(17, 70), draw.randint(17, 70))

    def written(name, values, **options):
        path = folder / f"{name}-{index}.tif"
        tifffile.imwrite(path, values, **{**random_layout(draw, shape[0]), **options})
        return path.name, tifffile.imread(path).astype(int)

    for dtype in (np.uint8, np.uint16):
        palette = numbers.integers(0, 65536, (3, np.iinfo(dtype).max + 1), np.uint16)
        indices = numbers.integers(0, palette.shape[1], shape, dtype)
        name, read = written(f"palette-{dtype.__name__}", indices, colormap=palette)
        yield name, palette.T[read] >> 8
    for photometric in ("minisblack", "miniswhite"):
        name, read = written(photometric, numbers.random(shape) < 0.5, photometric=photometric)
        yield name, 255 * (read ^ (photometric == "miniswhite"))[..., None]
    for kind, planar in itertools.product(["assocalpha", "unassalpha"], ["contig", "separate"]):
        values = numbers.integers(0, 256, (*shape, 4), np.uint8)
        if kind == "assocalpha":
            values[..., :3] = values[..., :3] * (values[..., 3:] / 255)
        stored = values if planar == "contig" else values.transpose(2, 0, 1)
        options = {"photometric": "rgb", "extrasamples": [kind], "planarconfig": planar}
        name, _ = written(f"{kind}-{planar}", stored, **options)
        yield name, laid_on_background(values[..., :3], values[..., 3:] / 255, kind == "assocalpha")
    inks = numbers.integers(0, 256, (*shape, 4), np.uint8)
    name, read = written("cmyk", inks, photometric="separated")
    yield name, (255 - read[..., :3]) * (255 - read[..., 3:]) // 255
    if not HAS_CODECS:
        return
    for bits in (2, 4, 10, 12, 14):
        values = numbers.integers(0, 2**bits, shape, np.uint8 if bits < 8 else np.uint16)
        name, read = written(f"{bits}-bits", values, bitspersample=bits)
        yield name, (read * 255 / (3000 if bits > 8 else 2**bits - 1)).clip(0, 255)[..., None]
    for subsampling in [(1, 1), (2, 1), (2, 2)]:
        layout = draw.choice([{"tile": (32, 48)}, {"tile": None, "rowsperstrip": 16}])
        photo = np.array(smooth_picture(numbers, shape[::-1], "RGB"))
        name = "ycbcr-{}{}".format(*subsampling)
        yield written(name, photo, compression="jpeg", subsampling=subsampling, **layout)


def smooth_picture(numbers, size, mode):
    corners = numbers.integers(0, 256, (3, 3, len(mode)), np.uint8)
    return Image.fromarray(corners).resize(size, Image.BILINEAR)


def decoded_in_colour(folder, *overrides):
    return decoded(folder, 3, "data.background={},{},{}".format(*BACKGROUND), *overrides)


def tiff_colours(folder):
    draw, theirs = random.Random(int(os.environ.get("SEED", "1"))), {}
    (folder / "set/a").mkdir(parents=True)
    for index in range(10):
        theirs |= dict(write_coloured_tiffs(folder / "set/a", draw, index))
    ours = decoded_in_colour(folder, "data.pixel_range=0,3000")
    what = "TIFF files with palettes, alpha, inks"
    compare(what + (", odd depths and JPEG" if HAS_CODECS else ""), ours, theirs, 1)


def other_formats(folder):
    numbers, theirs = np.random.default_rng(1), {}
    (folder / "set/a").mkdir(parents=True)
    clear = smooth_picture(numbers, (61, 47), "RGBA")
    photo, frames = clear.convert("RGB"), {"save_all": True, "append_images": [clear.rotate(90)]}
    indexed = photo.quantize(16)
    files = {
        "plain.gif": (photo, {"interlace": False}),
        "interlaced.gif": (photo, {"interlace": True}),
        "keyed.gif": (indexed, {"transparency": 3}),
        "moving.gif": (photo, frames),
        "moving.webp": (clear, frames),
        "lossy.webp": (clear, {}),
        "keyed.png": (photo, {"transparency": photo.getpixel((5, 5))}),
        "palette.png": (indexed, {"transparency": bytes(range(0, 256, 16))}),
        "grey.png": (clear.convert("LA"), {}),
        "grey.tif": (clear.convert("LA"), {}),
        "palette.tif": (indexed.convert("PA"), {}),
        "bits.pbm": (photo.convert("1"), {}),
        "grey.pgm": (photo.convert("L"), {}),
        "colour.ppm": (photo, {}),
        "plain.avif": (photo, {"subsampling": "4:4:4"}),
        "limited.avif": (photo, {"subsampling": "4:4:4", "range": "limited"}),
        "clear.avif": (clear, {"subsampling": "4:4:4"}),
        "grey.avif": (photo, {"subsampling": "4:0:0"}),
    }
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        files[f"turned{orientation}.avif"] = (photo, {"exif": exif, "subsampling": "4:4:4"})
    for name, (picture, options) in files.items():
        if features.check("avif") or not name.endswith(".avif"):
            picture.save(folder / "set/a" / name, **options)
    for path in (folder / "set/a").iterdir():
        values = np.array(ImageOps.exif_transpose(Image.open(path)).convert("RGBA"))
        theirs[path.name] = laid_on_background(values[..., :3], values[..., 3:] / 255)
    compare("files of other formats against Pillow's", decoded_in_colour(folder), theirs, 3)


PARTS = (tiff_values, tiff_stacks, tiff_colours, other_formats)

if __name__ == "__main__":
    run_parts(*PARTS)

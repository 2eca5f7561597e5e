"""make.py BUILD: writes all that is generated in this folder, with release 1.1.0 on x86-64.

It needs cc and strace, and works in /job so that no stored file names anyone's folders.
"""

import json
import math
import os
import random
import re
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
WORK = Path("/job")
BUILD = Path(sys.argv[1]).resolve()
COLOURS = {"blue": (90, 110, 170), "green": (90, 160, 100), "red": (170, 100, 90)}
# Not all ASCII, as the sign of a char differs between processors.
TAGS = ["blå", "grün", "red"]
SIDE = 8
INTERRUPTED = 75
PICTURES = "../photos/val"
# Each job, the step after which it is stopped, and what it predicts. Some need an earlier one.
# A validation sample may lie just on the threshold of `known`, where rounding would decide.
JOBS = [
    ("transformer", 4, PICTURES),
    ("mobile", 4, PICTURES),
    ("probe", 7, "../photos/train/red ../photos/stripes.png"),
    ("tags", 4, PICTURES),
    ("numbers", 4, PICTURES),
    ("clips", 4, "train"),
    ("plugins", 3, PICTURES),
]
draw = random.Random(1)


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def runner(arguments):
    return output_of("runner", *arguments.split())


def copy_headers():
    shutil.rmtree(HERE / "include", ignore_errors=True)
    private = shutil.ignore_patterns("private")
    shutil.copytree(SOURCE / "include", HERE / "include", ignore=private)


def write_lists():
    """The manual has the keys of the plugins that this build may lack."""
    for name, script in ("keys", HERE.parent / "v1/keys.awk"), ("choices", HERE / "choices.awk"):
        lines = output_of("awk", "-f", script, SOURCE / "docs/options.md")
        (HERE / f"{name}.txt").write_text(lines)
    overview = runner("help").split("Commands:\n")[1].split("\n\n")[0]
    with (HERE / "commands.txt").open("w") as commands:
        for name in re.findall(r"^  (\S+)", overview, re.MULTILINE):
            if name != "--version":
                flags = re.findall(r"^  (--[a-z][\w-]*)", runner(f"{name} --help"), re.MULTILINE)
                print(name, *flags, file=commands)


def write_png(path, colour_at):
    def chunk(kind, content):
        checksum = zlib.crc32(kind + content)
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)

    rows = [bytes([0, *(v for x in range(SIDE) for v in colour_at(y, x))]) for y in range(SIDE)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", SIDE, SIDE, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(b"".join(rows), 9))
        + chunk(b"IEND", b"")
    )


def scene(colour, shift=0):
    """Waves of a random slant and pitch, around a tint that may be nearer to another class's."""
    tint = [value + draw.randint(-35, 35) for value in colour]
    slant, pitch = draw.uniform(-1, 1), draw.uniform(0.3, 1)
    return lambda y, x: [
        value + 20 * round(2 * math.sin(slant * y + pitch * (x + shift))) for value in tint
    ]


def write_photos(root):
    tags, numbers = ["file,split,tags"], ["file,site,redness,weight"]
    for split, each in ("train", 8), ("val", 2):
        for i in range(each):
            for name, colour in COLOURS.items():
                path, picture = f"{split}/{name}/{i}.png", scene(colour)
                write_png(root / path, picture)
                red, green, blue = picture(0, 0)
                has = [tag for tag, value in zip(TAGS, (blue, green, red)) if value > 110]
                tags.append(f"{path},{split},{'|'.join(has)}")
                numbers.append(f"{path},ø{split[0]}{i},{red / 255:.3f},{green / 10 + 20.05:.2f}")
    (root / "tags.csv").write_text("\n".join(tags) + "\n", "utf-8")
    (root / "numbers.csv").write_text("\n".join(numbers) + "\n", "utf-8")
    write_png(root / "stripes.png", lambda y, x: [255 * (y % 2), 255 * (x % 2), 0])


def write_clips(root):
    for split, each in ("train", 3), ("val", 1):
        for name in "blue", "red":
            for i in range(each):
                for t in range(3):
                    write_png(root / f"{split}/{name}/{i}/{t + 1}.png", scene(COLOURS[name], t))
    for t in range(12):
        write_png(root / f"long/{t + 1}.png", scene(COLOURS["blue" if t < 6 else "red"], t))


def write_backbone(root):
    """A repository of transformers' with two blocks of random weights."""
    width, patch = 4, 4
    shapes = {
        "embeddings.cls_token": [1, 1, width],
        "embeddings.mask_token": [1, width],
        "embeddings.position_embeddings": [1, 5, width],
    }
    layers = {"embeddings.patch_embeddings.projection": [width, 3, patch, patch]}
    layers["layernorm"] = [width]
    for block in "encoder.layer.0", "encoder.layer.1":
        for half in "12":
            shapes[f"{block}.layer_scale{half}.lambda1"] = [width]
            layers[f"{block}.norm{half}"] = [width]
            layers[f"{block}.mlp.fc{half}"] = [width, width]
        for part in "attention.query", "attention.key", "attention.value", "output.dense":
            layers[f"{block}.attention.{part}"] = [width, width]
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}

    header, data = {}, b""
    for name, shape in shapes.items():
        middle = 1 if re.search(r"norm\d?\.weight", name) else 0
        values = [middle + draw.uniform(-0.5, 0.5) for _ in range(math.prod(shape))]
        start, data = len(data), data + struct.pack(f"<{len(values)}f", *values)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header, separators=(",", ":")).encode()
    config = {"model_type": "dinov2", "architectures": ["Dinov2Model"], "image_size": SIDE}
    config |= {"hidden_size": width, "patch_size": patch, "mlp_ratio": 1}
    config |= {"num_hidden_layers": 2, "num_attention_heads": 2}
    root.mkdir()
    (root / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
    (root / "config.json").write_text(json.dumps(config) + "\n")
    (root / "preprocessor_config.json").write_text(f'{{"size": {SIDE}, "crop_size": {SIDE}}}\n')


def build_plugins(folder):
    folder.mkdir()
    sources = [HERE / name for name in ("hook.c", "model_kinds.c", "data_kinds.c")]
    output_of(
        "cc", f"-I{HERE}/include", *sources, "-shared", "-fPIC", "-lm", "-o", folder / "kinds.so"
    )


def finish():
    runner("train job.ini")
    shutil.move("run/model.safetensors", "finished.safetensors")
    shutil.move("run/metrics.jsonl", "finished.jsonl")
    shutil.rmtree("run")


def stop(step):
    """Trains until SIGTERM, which comes as that step's record is written."""
    records = [json.loads(line) for line in Path("finished.jsonl").read_text().splitlines()]
    place = [(record["phase"], record["iter"]) for record in records].index(("train", step))
    inject = f"inject=write:signal=TERM:when={place + 1}"
    watch = ["-P", Path("run/metrics.jsonl").absolute(), "-e", inject]
    stopped = subprocess.run(
        ["strace", "-o", os.devnull, *watch, "runner", "train", "job.ini"], check=False
    )
    assert stopped.returncode == INTERRUPTED
    Path("run/.lock").unlink(missing_ok=True)


def predict(name, arguments):
    Path(f"{name}.jsonl").write_text(runner(f"predict {arguments} --json run.threads=1"))


def make_jobs():
    write_photos(WORK / "photos")
    write_clips(WORK / "clips")
    write_backbone(WORK / "probe/backbone")
    for job, step, samples in JOBS:
        os.chdir(WORK / job)
        finish()
        stop(step)
        Path("test.json").write_text(runner("test job.ini --weights finished.safetensors --json"))
        top = "" if job == "numbers" else "--top 3"
        predict("predict", f"finished.safetensors {samples} {top}")
        predict("predict-tta", f"finished.safetensors {samples} {top} --tta")

    os.chdir(WORK / "clips")
    predict("windows", "finished.safetensors long --top 3")
    predict("events", "finished.safetensors long --events")
    os.chdir(WORK / "probe")
    predict("features", "finished.safetensors ../photos/stripes.png --features")
    assert all(
        f'"known": {flag}' in Path("predict.jsonl").read_text() for flag in ("true", "false")
    )
    for job in "transformer", "mobile":
        os.chdir(WORK / job)
        calibration = "--data ../photos/train --max-loss 100"
        runner(f"export finished.safetensors int8.safetensors --int8 {calibration} run.threads=1")
        predict("int8", f"int8.safetensors {PICTURES} --top 3")


def copy_configs(source, destination):
    for config in source / "common.ini", *source.glob("*/job.ini"):
        copy = destination / config.relative_to(source)
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(config, copy)


def check_anonymous():
    for file in filter(Path.is_file, WORK.rglob("*")):
        for folder in SOURCE, BUILD:
            assert bytes(folder) + b"/" not in file.read_bytes(), f"{file} names {folder}"


assert (BUILD / "runner").is_file(), "name the build folder"
os.environ["PATH"] = f"{BUILD}:{os.environ['PATH']}"
if not runner("--version").startswith("runner 1.1.0"):
    sys.exit("Only release 1.1.0 may write what it promised.")
copy_headers()
write_lists()
WORK.mkdir()
try:
    os.environ["RUNNER_PLUGIN_PATH"] = str(WORK / "modules")
    os.environ["XDG_DATA_HOME"] = str(WORK / "absent")
    os.environ["RUNNER_CACHE_GIB"] = "0"
    copy_configs(HERE / "jobs", WORK)
    build_plugins(WORK / "modules")
    make_jobs()
    shutil.rmtree(WORK / "modules")
    check_anonymous()
    shutil.rmtree(HERE / "jobs")
    shutil.copytree(WORK, HERE / "jobs")
finally:
    shutil.rmtree(WORK)

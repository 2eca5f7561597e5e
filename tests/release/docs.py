"""docs.py [--full] [PAGE...], from a build folder: runs the manual against an installed copy.

Each page's shell commands run in order, in a folder of their own that has the files which the page
assumes. Its INI blocks must load, the commands, flags and make targets in its sentences must exist,
and its links must lead somewhere. Without --full, trainings are cut short, the photos are few,
models come from the user's cache, and runner itself is not built.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pages
from pages import SOURCE

BUILD = Path.cwd()
FEW_PHOTOS = {"train": 12, "val": 4}  # of each class

# The first pattern that a command has, and what is added to it.
SHORTENED = {
    r"runner (train|plan) .*multigrid": "train.epochs=4 train.steps=2,3 hook.precise_bn.num_iters=2",
    r"runner train .*(finetune|clips\.ini|pretrained\.ini)": "train.iters=2 train.batch=4 data.size=32",
    r"runner train clips/": "train.iters=2",
    r"runner train my\.ini data\.train": "train.iters=2 data.val=",
    r"runner train my\.ini data\.dataset": "train.iters=2",
    r"runner train leaves/": "data.size=28",
    r"runner check-data my\.ini data\.train": "data.val=",
    r"runner test clips\.ini": "data.size=32",
    r"runner train .*(fashion_mnist|guard://|swish://)": "train.iters=3",
    r"moving_items\.py": "--train 320 --val 40",
}

RESNET18 = "https://huggingface.co/timm/resnet18.a1_in1k/resolve/main"

# What the pages take for granted: the name by which a page is known to need it, and its making.
ASSUMED = {
    "photos/": "ln -s $PHOTOS photos",
    "clips/": "ln -s $RUNNER_TEST_DATA/clips .",
    "new-photos": "mkdir new-photos && cp $PHOTOS/val/roses/* new-photos",
    " photo.jpg": "set -- $PHOTOS/val/roses/* && cp $1 photo.jpg",
    "leaves/": "ln -s $RUNNER_TEST_DATA/tags leaves",
    "new.mp4": "set -- $RUNNER_TEST_DATA/clips/val/*/*.mp4 && cp $1 new.mp4",
    "folder_of_frames": "mkdir folder_of_frames && ffmpeg -i new.mp4 folder_of_frames/%d.jpg",
    "match.mp4": "mkdir acts && set -- $RUNNER_TEST_DATA/clips/train/* && "
    "cp -r $1 acts/nothing && cp -r $2 acts/rally && chmod -R u+w acts && "
    "runner train acts train.iters=2 run.dir=actions && "
    "set -- acts/rally/* && ffmpeg -stream_loop 9 -i $1 match.mp4",
    "new-photos --sort": "runner train $PHOTOS run.dir=flowers",
    "resnet18.safetensors": f"curl -fL {RESNET18}/model.safetensors -o resnet18.safetensors",
    "models/resnet18": "curl -fL --create-dirs -o 'models/resnet18/#1' "
    f"'{RESNET18}/{{config.json,model.safetensors}}'",
    " my.ini": "runner config runner://finetune_resnet18.ini data.size=32 >my.ini "
    "data.train=$PHOTOS/train data.val=$PHOTOS/val model.freeze=",
    "export run ": "runner train runner://fashion_mnist.ini train.iters=3 run.dir=run",
    "inspect flowers/": "runner train runner://finetune_resnet18.ini model.freeze= data.size=32 "
    "data.train=photos/train train.iters=2 run.dir=flowers",
    "./classify flowers/": "runner train runner://fashion_mnist.ini train.iters=3 data.val= "
    "run.dir=flowers",
    "data.train=flowers": "ln -s $PHOTOS flowers",
    "shards/": "mkdir -p shards/{train,val,new} && for split in train val; do "
    "tar -chf shards/$split/0.tar -C $PHOTOS/$split .; done && cp shards/val/* shards/new",
    "data.dataset=tar": "cp -r $(pkg-config --variable=prefix runner)/share/doc/runner/examples/pack . "
    "&& make -C pack install MODULES=tar.so",
    "kaggle/": "mkdir -p kaggle/train_images && cp flowers/train/*/* kaggle/train_images && "
    "(echo id,label; cd flowers/train; ls */* | sed -E 's|(.*)/(.*)[.].*|\\2,\\1|') | "
    "tee labels.csv >kaggle/train.csv && ln -s kaggle/train_images .",
    "bolts.csv": "mkdir faces && echo file,length,wear >bolts.csv && echo file,age >people.csv && "
    "set -- $RUNNER_TEST_DATA/photos/val/roses/* && for n in {20..39}; do "
    "face=faces/${n}_0.jpg; cp $1 $face; shift; "
    "echo $face,$n.5,0.$n >>bolts.csv; echo $face,$n >>people.csv; done",
    "examples/": "ln -s $(pkg-config --variable=prefix runner)/share/doc/runner/examples .",
    " build/": f"ln -s {BUILD} .",
    " configs/": f"ln -s {SOURCE}/configs .",
    "STAND_IN_DRY": f"cd {BUILD} && test ! -e plugins/cuda.la || make tests/cuda/cuda.la",
    "tar xf runner-": f"make -C {BUILD} bundle && cp {BUILD}/runner-*-$(uname -m).tar.gz .",
}

BUILDS = r"^(\./bootstrap|\./configure|make$|make (-C build )?(un)?install|\w+=.*\./bootstrap)"
OTHER_CHECKS = r"^(\w+=\S+ )*(\.ci/|\./bootstrap check|make -C build (?!(un)?install))"
# A server passes once it has announced itself. This one is kept to one process and a free port.
SERVER = """exec < <(exec timeout 90 {} --port 0 --load_fast=false 2>&1)
! sed '/ at http/q1' && kill $!"""

# One machine plays all the ranks, through shared memory.
MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}

tally = Counter()


def report(verdict: str, what: str, detail: str = "") -> None:
    tally[verdict] += 1
    print(f"{verdict:5} {what}{detail}", flush=True)


def shell(script: str, folder: Path = BUILD) -> subprocess.CompletedProcess:
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", script],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )


def succeeds(what: str, script: str, folder: Path = BUILD) -> bool:
    done = shell(script, folder)
    if done.returncode:
        report("FAIL", what, "\n" + done.stdout[-1500:])
    return not done.returncode


def install(stage: Path) -> None:
    if not succeeds("installing", f"make -s install DESTDIR={stage}"):
        sys.exit(1)
    [program] = stage.glob("**/bin/runner")
    [pc] = stage.glob("**/runner.pc")
    pc.write_text(re.sub(r"^prefix=.*", f"prefix={program.parents[1]}", pc.read_text()))
    os.environ["PATH"] = f"{program.parent}:{os.environ['PATH']}"
    os.environ["PKG_CONFIG_PATH"] = str(pc.parent)


def borrow_peers(folder: Path) -> None:
    """Their folder also has programs, such as mpirun, that must not hide the system's."""
    if not (python := os.environ.get("PEER_PYTHON")):
        return
    folder.mkdir()
    for name, arguments in {"python3": "", "tensorboard": "-m tensorboard.main"}.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {python} {arguments} "$@"\n')
        (folder / name).chmod(0o755)
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"


def obstacle(command: str, full: bool) -> str | None:
    if re.search(OTHER_CHECKS, command):
        return "a check in its own right"
    if re.search(BUILDS, command) and not full:
        return "it builds, which takes --full"
    if "STAND_IN_DRY" in command:
        return None if (BUILD / "plugins/cuda.la").exists() else "this build lacks CUDA"
    if "OPERATION=prelu" in command:
        return "it needs the page's files in the source tree, and `make check` compiles those"
    if command.startswith("micromamba "):
        return "it installs outside the page's folder"
    if (
        re.search(r"backend=cuda|/try$", command)
        and "unavailable" in shell("runner --plugins cuda || echo unavailable").stdout
    ):
        return "it needs a GPU"
    if re.search(r"--host|^(sbatch|srun) ", command):
        return "it needs a cluster"
    if (program := command.split()[0]) in ("tensorboard", "gdb") and not shutil.which(program):
        return f"{program} is not on the PATH"
    if "onnx_predict.py" in command and shell("python3 -c 'import onnxruntime, PIL'").returncode:
        return "python3 lacks onnxruntime or Pillow"
    return None


def prepare(page: Path, commands: list[str], folder: Path, full: bool) -> None:
    if full and any(re.search(BUILDS, command) for command in commands):
        succeeds("cloning", f"git clone -q file://{SOURCE} {folder}")
    folder.mkdir(exist_ok=True)
    mentions = "\n".join(commands)
    if (own := f"{page.stem}.ini") in mentions.split():
        config = pages.blocks(page, "ini")[0]
        (folder / own).write_text(config)
        mentions += config
    for source in re.findall(r"^cc .* (\w+\.c) ", mentions, re.MULTILINE):
        (folder / source).write_text(pages.blocks(page, "c")[0])
    for name, making in ASSUMED.items():
        if name in mentions and f"-o {name}" not in mentions:
            succeeds(f"making {name.strip()}", f"export HOME={folder}\n{making}", folder)


def run_commands(page: Path, folder: Path, full: bool) -> None:
    in_sentences = [span for span in pages.spans(page) if re.match(r"make -C (?!build)", span)]
    commands = pages.commands(page) + in_sentences
    prepare(page, commands, folder, full)
    setting = f"export HOME={folder}\n"
    for command in commands:
        if reason := obstacle(command, full):
            report("skip", command, f"    [{reason}]")
            continue
        if command.startswith("export "):
            setting += command + "\n"
        added = next((more for at, more in SHORTENED.items() if re.search(at, command)), "")
        script = command if full else f"{command} {added}"
        if command.startswith("tensorboard "):
            script = SERVER.format(command)
        if succeeds(command, setting + script, folder):
            report(
                *(("short", command, f"    [{added}]") if added and not full else ("ok", command))
            )


def load_configs(page: Path, folder: Path) -> None:
    for block in pages.blocks(page, "ini"):
        base = "" if "[config]" in block else "[config]\nbase = runner://fashion_mnist.ini\n"
        if "[model." in block:
            base = ""
        (folder / "block.ini").write_text(base + block)
        what = f"the config at {block.splitlines()[0]}"
        if succeeds(what, f"HOME={folder} runner config block.ini", folder):
            report("ok", what)


def check_sentences(page: Path) -> None:
    for span in pages.spans(page) + pages.commands(page):
        if target := re.match(r"make -C build (?:-j\d+ )?([a-z-]+)", span):
            succeeds(span, f"grep -E '^([a-z-]+ )*{target[1]}:' Makefile")
        elif command := re.match(r"runner ([a-z-]+)", span):
            known = shell(f"runner help {command[1]}")
            flags = set(re.findall(r" (--[a-z-]+)", span.partition("|")[0]))
            if known.returncode or flags - set(re.findall(r"--[a-z-]+", known.stdout)):
                report("FAIL", span, "\nno such command or flag")


def spare_time(work: Path) -> None:
    """The pages share their downloads and features, and get only a few of the photos."""
    for split, count in FEW_PHOTOS.items():
        for kind in Path(os.environ["PHOTOS"], split).iterdir():
            (folder := work / "few-photos" / split / kind.name).mkdir(parents=True)
            for photo in sorted(kind.iterdir())[:count]:
                shutil.copyfile(photo, folder / photo.name)
    os.environ["PHOTOS"] = str(work / "few-photos")
    os.environ["RUNNER_CACHE_DIR"] = str(work / "cache")
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))


def main() -> int:
    full = "--full" in sys.argv
    wanted = [word for word in sys.argv[1:] if word != "--full"]
    if "RUNNER_TEST_DATA" not in os.environ:
        sys.exit("RUNNER_TEST_DATA must name a folder with photos/, clips/ and tags/")
    for name in ("MAKEFLAGS", "ONLY", "XDG_DATA_HOME", "RUNNER_PLUGIN_PATH"):
        os.environ.pop(name, None)
    os.environ.update(MPI, PHOTOS=f"{os.environ['RUNNER_TEST_DATA']}/photos")
    with tempfile.TemporaryDirectory() as work:
        if not full:
            spare_time(Path(work))
        install(Path(work, "stage"))
        borrow_peers(Path(work, "peers"))
        [readme] = Path(work, "stage").glob("**/doc/runner/README.md")
        for fault in pages.link_faults(readme.parent) + pages.hidden_commands():
            report("FAIL", fault)
        for page in pages.all_pages():
            if not wanted or page.stem in wanted:
                print(f"\n{page.name}", flush=True)
                folder = Path(work, page.stem)
                run_commands(page, folder, full)
                load_configs(page, folder)
                check_sentences(page)
                shutil.rmtree(folder)
    print("\n" + ", ".join(f"{count} {verdict}" for verdict, count in sorted(tally.items())))
    return bool(tally["FAIL"] or not tally["ok"] + tally["short"])


if __name__ == "__main__":
    sys.exit(main())

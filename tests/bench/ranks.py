"""The benchmarks of several ranks: scaling beside PyTorch DDP, a sharded head, and two hosts."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from common import DEMO, ROUNDS, RUNNER, SOURCE, speed_of, spread, timed, verdict
from safetensors.numpy import load_file

HERE = Path(__file__).parent
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1"]
ON_ONE_HOST = [*MPIRUN, "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
EACH_RANKS_BATCH = 16


def our_bench(ranks, config, *options):
    launcher = [*ON_ONE_HOST, "-n", str(ranks)] if ranks > 1 else []
    return timed(*launcher, RUNNER, "bench", SOURCE / config, "--json", "run.threads=1", *options)


def our_speed(ranks):
    batch = f"train.batch={EACH_RANKS_BATCH * ranks}"
    return speed_of(our_bench(ranks, "configs/bench/resnet18.ini", batch))


def their_speed(ranks, folder):
    arguments = [str(ranks), str(EACH_RANKS_BATCH), folder]
    return speed_of(timed(sys.executable, HERE / "torch_ddp.py", *arguments))


def scaling(folder):
    """Two one-thread ranks against one, each rank with the same batch."""
    ours, theirs, lead = [], [], []
    for _ in range(ROUNDS):
        one, two = our_speed(1), our_speed(2)
        their_one, their_two = their_speed(1, folder), their_speed(2, folder)
        print(f"      runner {one:.1f}, {two:.1f}/s; DDP {their_one:.1f}, {their_two:.1f}/s")
        ours.append(two / one)
        theirs.append(their_two / their_one)
        lead.append(two / their_two)
    print(f"      PyTorch DDP: {spread(theirs)}; on two ranks, runner is {spread(lead)} DDP")
    verdict(median(ours) >= 1.7, f"resnet18, two ranks to one: {spread(ours)} (target 1.7)")


def head(folder):
    """The largest resident size of any rank, through training, a save and a resume."""
    config = SOURCE / "configs/bench/head.ini"
    images, labels = folder / "train-images-idx3-ubyte", folder / "train-labels-idx1-ubyte"
    sizes = [count.to_bytes(4, "big") for count in (32, 16, 32)]
    images.write_bytes(b"\0\0\x08\x03" + b"".join(sizes) + bytes(range(256)) * 64)
    labels.write_bytes(b"\0\0\x08\x01" + sizes[0] + bytes(range(32)))

    def peak(name, launcher, *layout):
        train = [*launcher, RUNNER, "train", config, f"data.train={images}", "--resume", *layout]
        train += [f"run.dir={folder / name}", "hook.checkpoint.enabled=no"]
        return max(timed(*train, f"train.iters={steps}").peak_mib for steps in (2, 3))

    alone = peak("one", [])
    each = peak("four", [*ON_ONE_HOST, "-n", "4"], "parallel.tensor=2d")
    text = f"a 512 x 200,000 head: {each:.0f} MiB on each of 4 ranks, {alone:.0f} MiB on one"
    verdict(each <= 0.4 * alone, f"{text}: {each / alone:.0%} (target 40%)")


def make_hosts(stack):
    """Two network namespaces, joined by a virtual cable and to nothing else."""

    def ip(line):
        subprocess.run(["ip", *line.split()], check=True)

    hosts = {f"10.77.0.{number}": f"runner{os.getpid()}-{number}" for number in (1, 2)}
    for name in hosts.values():
        ip(f"netns add {name}")
        stack.callback(ip, f"netns delete {name}")
    first, second = hosts.values()
    ip(f"link add wire netns {first} type veth peer name wire netns {second}")
    for address, name in hosts.items():
        ip(f"-n {name} address add {address}/24 dev wire")
        ip(f"-n {name} link set wire up")
        ip(f"-n {name} link set lo up")
    return hosts


def network(folder):
    """A run across TCP ends with the same weights as one through shared memory. Needs root."""
    train = [RUNNER, "train", DEMO, "train.iters=100", "data.val=", "run.threads=1"]
    near = timed(*ON_ONE_HOST, "-n", "2", *train, f"run.dir={folder}/near")
    with ExitStack() as stack:
        hosts = make_hosts(stack)
        first, second = hosts.values()
        # Stands in for ssh. The new host name keeps Open MPI from taking the two for one.
        agent = folder / "agent"
        agent.write_text(
            f'#!/bin/sh\nshift\nexec ip netns exec {second} unshare -u sh -c "hostname far; $*"\n'
        )
        agent.chmod(0o755)
        inside = ["ip", "netns", "exec", first]
        launcher = [*MPIRUN, "--mca", "btl", "self,tcp", "--mca", "plm_rsh_agent", agent]
        launcher += ["--bind-to", "none", "--host", ",".join(hosts)]
        far = timed(*inside, *launcher, *train, f"run.dir={folder}/far")
        sent = int(timed(*inside, "cat", "/sys/class/net/wire/statistics/tx_bytes").output)
    ours, due = (load_file(folder / name / "last.safetensors") for name in ("far", "near"))
    same = all((ours[name] == due[name]).all() for name in due if "/" not in name)
    print(f"      {far.seconds:.1f} s over TCP, {near.seconds:.1f} s through shared memory")
    verdict(same and sent > 1e8, f"two namespaces: {sent / 1e6:.0f} MB sent, same weights: {same}")

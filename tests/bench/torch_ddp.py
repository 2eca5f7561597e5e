"""Times ResNet-18's training step in PyTorch, under DDP if there are several one-thread ranks.

Usage: torch_ddp.py RANKS BATCH FOLDER, where BATCH is each rank's and the ranks meet in FOLDER.
"""

import json
import os
import statistics
import sys
import time

import torch
from torch_step import build, training_step


def main(rank, ranks, batch, meeting):
    torch.set_num_threads(1)
    model, images = build("resnet18", batch)
    if ranks > 1:
        torch.distributed.init_process_group("gloo", meeting, rank=rank, world_size=ranks)
        model = model.to(memory_format=torch.channels_last)
        model = torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    step = training_step(model, images, "channels_last")
    times = []
    for _ in range(4):
        started = time.monotonic()
        step()
        times.append(time.monotonic() - started)
    if rank == 0:
        print(json.dumps({"samples_per_s": ranks * batch / statistics.median(times[1:])}))


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    count = int(sys.argv[1])
    place = f"file://{sys.argv[3]}/meeting-{os.getpid()}"
    torch.multiprocessing.spawn(main, (count, int(sys.argv[2]), place), count)

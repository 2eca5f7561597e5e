"""Times PyTorch's training step as `runner bench` does ours.

Usage: torch_step.py MODEL BATCH MODE, where MODE is default, channels_last or compile.
"""

import json
import statistics
import sys
import time

import torch
import torch.nn.functional as F
from common import THREADS
from small import small

IN_TIMM = {
    "mobilenetv3": ("mobilenetv3_large_100", {}),
    "efficientnet_b0": ("efficientnet_b0", {}),
    "convnext_tiny": ("convnext_tiny", {}),
    "dinov2_small": ("vit_small_patch14_dinov2", {"img_size": 224}),
}


def build(name, batch):
    if name == "small":
        return small(), torch.randn(batch, 1, 28, 28)
    if name in IN_TIMM:
        import timm

        model = timm.create_model(IN_TIMM[name][0], num_classes=10, **IN_TIMM[name][1])
        return model, torch.randn(batch, 3, 224, 224)
    import torchvision

    if name == "r3d18":
        return torchvision.models.video.r3d_18(num_classes=10), torch.randn(batch, 3, 8, 112, 112)
    return torchvision.models.get_model(name, num_classes=10), torch.randn(batch, 3, 224, 224)


def training_step(model, images, mode):
    if mode != "default":
        layout = torch.channels_last_3d if images.dim() == 5 else torch.channels_last
        model, images = model.to(memory_format=layout), images.to(memory_format=layout)
    optimizer = torch.optim.SGD(model.parameters(), 0.001, momentum=0.9)
    labels = torch.randint(10, (len(images),))
    forward = torch.compile(model) if mode == "compile" else model

    def step():
        optimizer.zero_grad()
        F.cross_entropy(forward(images), labels).backward()
        optimizer.step()

    return step


def main(name, batch, mode):
    torch.set_num_threads(THREADS)
    model, images = build(name, int(batch))
    step = training_step(model, images, mode)
    step()
    times = []
    while len(times) < 3 or sum(times) < 3:
        started = time.monotonic()
        step()
        times.append(time.monotonic() - started)
    print(json.dumps({"samples_per_s": len(images) / statistics.median(times)}))


if __name__ == "__main__":
    main(*sys.argv[1:])

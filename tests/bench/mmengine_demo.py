"""configs/fashion_mnist.ini in mmengine, with the data in memory and the faster layout."""

import sys

import torch
import torch.nn.functional as F
from mmengine.evaluator import BaseMetric
from mmengine.hooks import Hook
from mmengine.model import BaseModel
from mmengine.runner import Runner
from small import MEAN, STD, fashion_mnist, small
from torch.utils.data import DataLoader, TensorDataset


class Classifier(BaseModel):
    def __init__(self):
        super().__init__()
        self.network = small().to(memory_format=torch.channels_last)

    def forward(self, images, labels, mode):
        logits = self.network(((images - MEAN) / STD).to(memory_format=torch.channels_last))
        return {"loss": F.cross_entropy(logits, labels)} if mode == "loss" else (logits, labels)


class Top1(BaseMetric):
    default_prefix = "val"

    def process(self, _batch, outputs):
        logits, labels = outputs
        self.results.append(((logits.argmax(1) == labels).sum().item(), len(labels)))

    def compute_metrics(self, results):
        return {"top1": sum(r[0] for r in results) / sum(r[1] for r in results)}


class FirstStep(Hook):
    def after_train_iter(self, runner, **_):
        if runner.iter == 0:
            print("first step done", flush=True)


if __name__ == "__main__":
    Runner(
        model=Classifier(),
        work_dir=sys.argv[1],
        train_dataloader=DataLoader(TensorDataset(*fashion_mnist("train")), 128, shuffle=True),
        val_dataloader=DataLoader(TensorDataset(*fashion_mnist("t10k")), 128),
        optim_wrapper={
            "optimizer": {"type": "SGD", "lr": 0.05, "momentum": 0.9, "weight_decay": 5e-4}
        },
        param_scheduler={"type": "CosineAnnealingLR", "by_epoch": False},
        train_cfg={"by_epoch": True, "max_epochs": 3},
        val_cfg={},
        val_evaluator=[Top1()],
        custom_hooks=[FirstStep()],
        randomness={"seed": 0},
    ).train()

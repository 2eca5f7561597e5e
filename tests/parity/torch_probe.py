"""The peer of `runner train DATA`: a frozen DINOv2-small, and a linear model on its class token.

torch_probe.py TRAIN VAL [balanced] prints the scores as JSON. TRAIN is a folder of classes, or a
list whose second column is `tags` or `value`.
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import average_precision_score, balanced_accuracy_score, r2_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler
from torchvision import transforms
from transformers import AutoModel


def samples_of(data):
    if data.is_dir():
        return "label", [(path, path.parent.name) for path in sorted(data.glob("*/*"))]
    heading, *rows = csv.reader(data.read_text().splitlines())
    return heading[1], [(data.parent / name, target) for name, target in rows]


@torch.inference_mode()
def features_of(model, samples, kind):
    bicubic = transforms.InterpolationMode.BICUBIC
    # The leaves' spots may lie at their tips, which a crop would cut off.
    fit = (
        [transforms.Resize((154, 308), bicubic)]
        if kind == "tags"
        else [transforms.Resize(256, bicubic), transforms.CenterCrop(224)]
    )
    normalize = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    prepare = transforms.Compose([*fit, transforms.ToTensor(), normalize])
    batches = (samples[first : first + 16] for first in range(0, len(samples), 16))
    inputs = (torch.stack([prepare(Image.open(p).convert("RGB")) for p, _ in b]) for b in batches)
    return torch.cat([model(batch).pooler_output for batch in inputs]).numpy()


def main(train, val, class_weight=None):
    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    (kind, seen), (_, unseen) = samples_of(Path(train)), samples_of(Path(val))
    x, val_x = (features_of(model, samples, kind) for samples in (seen, unseen))
    y, val_y = ([target for _, target in samples] for samples in (seen, unseen))
    logistic = LogisticRegression(C=0.1, max_iter=1000, class_weight=class_weight)
    if kind == "value":
        ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(0, 4, 9)))
        return {"r2": r2_score(np.double(val_y), ridge.fit(x, np.double(y)).predict(val_x))}
    if kind == "tags":
        sets = [[set(cell.split("|")) - {""} for cell in cells] for cells in (y, val_y)]
        tags = MultiLabelBinarizer().fit(sets[0])
        probe = make_pipeline(StandardScaler(), OneVsRestClassifier(logistic))
        scores = probe.fit(x, tags.transform(sets[0])).predict_proba(val_x)
        return {"map": average_precision_score(tags.transform(sets[1]), scores)}
    said = make_pipeline(StandardScaler(), logistic).fit(x, y).predict(val_x)
    return {"top1": np.mean(said == val_y), "mean_recall": balanced_accuracy_score(val_y, said)}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))

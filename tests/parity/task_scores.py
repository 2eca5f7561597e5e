"""Part of make parity: tags and numbers, against PyTorch, scikit-learn and ONNX Runtime."""

import json
import shutil

import numpy as np
import onnx
import onnxruntime
import torch
import torch.nn.functional as F
from common import BUILD, run_parts, runner, verdict
from extras import BATCH, JOB, SIDE, judge_weights, network, sgd
from PIL import Image
from safetensors.torch import load_file, save_file
from scipy.stats import bootstrap
from sklearn import metrics
from torchvision.ops import sigmoid_focal_loss

WITNESS = ["--plugin-dir", BUILD / "tests/e2e/task_scores/.libs", "hook.witness.enabled=yes"]
SAMPLES, NAMES = 200, ["a", "b", "c", "d"]


def write_list(folder, task):
    """Noise, with a tint that depends on the targets. Gives the pixels and the targets."""
    noise = np.random.default_rng(0)
    causes = noise.random((SAMPLES, len(NAMES)))
    if task == "multi_label":
        targets = causes = (causes < [0.5, 0.3, 0.15, 0.1]).astype(np.float32)
    else:
        targets = (causes * [1, 100, 0.01, 5] + [0, 2000, 0, -3]).astype(np.float32)
    tints = (causes @ noise.integers(12, size=(len(NAMES), 3)))[:, None, None]
    pixels = (noise.integers(200, size=(SAMPLES, SIDE, SIDE, 3)) + tints).astype(np.uint8)
    pixels[-10:] = pixels[:10]  # ties
    rows = [",".join(["image", *NAMES])]
    for number, own in enumerate(targets):
        Image.fromarray(pixels[number]).save(folder / f"{number:03}.png")
        rows.append(",".join([f"{number:03}.png", *(f"{value:.9g}" for value in own)]))
    (folder / "list.csv").write_text("\n".join(rows) + "\n")
    (folder / "job.ini").write_text(JOB.replace("pictures", f"list.csv\ntask = {task}"))
    return torch.from_numpy(pixels).permute(0, 3, 1, 2).double(), torch.from_numpy(targets).double()


def train(folder, model, *keys):
    """From the model's weights. Gives the batches that it was shown."""
    shutil.rmtree(folder / "run", ignore_errors=True)
    (folder / "batch.f32").unlink(missing_ok=True)
    save_file(model.state_dict(), folder / "start.safetensors")
    job = ["job.ini", "run.dir=run", "model.init=start.safetensors"]
    runner("train", *job, *WITNESS, *keys, cwd=folder)
    shown = np.fromfile(folder / "batch.f32", np.float32)
    return torch.from_numpy(shown).double().view(-1, BATCH, 3, SIDE, SIDE)


def compare(folder, name, task, keys, loss):
    """Trains both ways, PyTorch in float64. `loss` also gets the whole list's targets."""
    (pixels, targets), model = write_list(folder, task), network()
    # Copies of a picture cannot be told apart in a batch.
    rows = (folder / "list.csv").read_text().splitlines(keepends=True)
    (folder / "list.csv").write_text("".join(rows[:-10]))
    inputs, targets = (pixels[:-10] - 128) / 64, targets[:-10]
    if task == "regression":
        targets = (targets - targets.mean(0)) / targets.std(0, correction=0)
    batches = train(folder, model, *keys)
    start = {key: value.clone() for key, value in model.double().state_dict().items()}
    update = sgd(model.parameters())
    for batch in batches:
        samples = torch.cdist(batch.flatten(1), inputs.flatten(1)).argmin(1)
        update.zero_grad()
        loss(model(inputs[samples]), targets[samples], targets).backward()
        update.step()
    judge_weights(name, load_file(folder / "run/last.safetensors"), model, start, batches)


def task_losses(folder):
    def plain(logits, y, every):
        return F.binary_cross_entropy_with_logits(logits, y)

    def balanced(logits, y, every):
        weights = (1 - every).sum(0) / every.sum(0)
        return F.binary_cross_entropy_with_logits(logits, y, pos_weight=weights)

    def focal(logits, y, every):
        return sigmoid_focal_loss(logits, y, alpha=-1, gamma=2, reduction="mean")

    def huber(logits, y, every):
        return 2 * F.huber_loss(logits, y, delta=0.5)

    compare(folder, "BCEWithLogitsLoss", "multi_label", [], plain)
    compare(folder, "with pos_weight", "multi_label", ["train.class_weights=balanced"], balanced)
    compare(folder, "sigmoid_focal_loss", "multi_label", ["train.loss=focal"], focal)
    compare(folder, "MSELoss", "regression", [], lambda logits, y, every: F.mse_loss(logits, y))
    keys = ["train.loss=squared_error", "loss.squared_error.delta=0.5"]
    compare(folder, "twice HuberLoss", "regression", keys, huber)


def answers_of(folder, task, output):
    """What `test` prints, the targets, ONNX Runtime's answers, and the export's metadata."""
    (pixels, targets), model = write_list(folder, task), network()
    train(folder, model, "train.iters=100")
    ours = json.loads(runner("test", "run", "list.csv", "--json", cwd=folder))
    runner("export", "run", "model.onnx", cwd=folder)
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    exported = session.run([output], {"pixels": pixels.float().numpy()})[0]
    model.load_state_dict(load_file(folder / "run/model.safetensors"), strict=False)
    logits = model.double().eval()((pixels - 128) / 64).detach()
    if task == "regression":
        answers = (logits * targets.std(0, correction=0) + targets.mean(0)).numpy()
    else:
        answers = logits.sigmoid().numpy()
    error = (np.abs(exported - answers) / np.abs(answers).max(0)).max()
    verdict(error < 1e-5, f"ONNX Runtime's {output}, as a share of the largest: {error:.1e}")
    return ours, targets.numpy(), answers, session.get_modelmeta().custom_metadata_map


def check_scores(ours, theirs, tolerance):
    for name, value in theirs.items():
        error = np.abs(np.divide(ours[name], value) - 1).max()
        verdict(error < tolerance, f"{name} against scikit-learn's, as a share: {error:.1e}")


def check_interval(ours, name, score):
    """SciPy's draws are others, so the two agree only roughly."""
    rows = (np.arange(SAMPLES),)
    drawn = bootstrap(rows, score, n_resamples=2000, method="percentile", random_state=0)
    low, high = drawn.confidence_interval
    own = ours[f"{name}_low"], ours[f"{name}_high"]
    verdict(
        max(abs(own[0] - low), abs(own[1] - high)) < (high - low) / 5,
        f"{name} from {own[0]:.4f} to {own[1]:.4f}; by SciPy from {low:.4f} to {high:.4f}",
    )


def column_of(table, key):
    return [row[key] for row in table]


def tag_metrics(folder):
    ours, targets, scores, about = answers_of(folder, "multi_label", "scores")
    thresholds = json.loads(about["thresholds"])
    verdict(thresholds == column_of(ours["tags"], "threshold"), "the export has the thresholds")
    given = scores >= thresholds
    theirs = {
        "map": metrics.average_precision_score(targets, scores),
        "f1": metrics.f1_score(targets, given, average="macro"),
        "ap": metrics.average_precision_score(targets, scores, average=None),
        "precision": metrics.precision_score(targets, given, average="macro", zero_division=0),
        "recall": metrics.recall_score(targets, given, average="macro"),
    }
    ours["ap"] = column_of(ours["tags"], "ap")
    ours |= {key: np.mean(column_of(ours["tags"], key)) for key in ("precision", "recall")}
    check_scores(ours, theirs, 1e-12)
    check_scores(ours, {"loss": metrics.log_loss(targets.ravel(), scores.ravel())}, 1e-5)
    check_interval(ours, "map", lambda i: metrics.average_precision_score(targets[i], scores[i]))


def number_metrics(folder):
    ours, targets, values, _ = answers_of(folder, "regression", "values")
    theirs = {
        "mae": metrics.mean_absolute_error(targets, values),
        "rmse": metrics.root_mean_squared_error(targets, values),
        "r2": metrics.r2_score(targets, values),
    }
    check_scores(ours, theirs, 1e-5)
    check_interval(ours, "r2", lambda i: metrics.r2_score(targets[i], values[i]))


PARTS = [task_losses, tag_metrics, number_metrics]

if __name__ == "__main__":
    run_parts(*PARTS)

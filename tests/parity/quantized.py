"""What int8 costs models that were fine-tuned on real photos."""

import json
from statistics import mean

from common import runner, shared_data, verdict

MODELS = (
    "timm/resnet18.a1_in1k",
    "timm/resnet50.a1_in1k",
    "timm/mobilenetv3_large_100.ra_in1k",
    "timm/convnext_tiny.fb_in1k",
    "facebook/dinov2-small",
)
RECIPE = """
[model]
freeze = 50%
[data]
crop_scale = 0.35, 1
flip = yes
reduce_jpeg = yes
[train]
epochs = 2
batch = 16
schedule = cosine
warmup = 10
[hook.best_checkpoint]
enabled = no
"""


def points_lost(run, data):
    """The export sees the training pictures alone."""
    small = run / "int8.safetensors"
    said = json.loads(runner("export", run, small, "--int8", "--data", data / "train", "--json"))
    exact, rough = (
        json.loads(runner("test", model, data / "val", "--json"))["top1"] for model in (run, small)
    )
    print(
        f"      {run.name}: top1 {exact:.4f} to {rough:.4f}, agreement {said['agreement']}, "
        f"{len(said['float_layers'])} layers left in float, {said['speedup']}x as fast",
        flush=True,
    )
    return 100 * (exact - rough)


def int8(folder):
    recipe = folder / "recipe.ini"
    recipe.write_text(RECIPE)
    losses = []
    for data in (shared_data() / "photos", shared_data() / "waste"):
        splits = [f"data.{split}={data / split}" for split in ("train", "val")]
        for model in MODELS:
            run = folder / f"{data.name}-{model.split('/')[1]}"
            runner("train", recipe, f"model.pretrained=hf://{model}", *splits, f"run.dir={run}")
            losses.append(points_lost(run, data))
    verdict(mean(losses) <= 1, f"top-1 lost by int8: {mean(losses):.2f} points (target 1)")

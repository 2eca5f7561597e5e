/* Appends a JSON line to shapes.jsonl for every training and validation batch that is delivered. */
#include <runner/hook.h>

#include <inttypes.h>
#include <stdio.h>

static rn_status before_iter(rn_hook *hook, const rn_step *step)
{
    const int64_t *shape = step->batch->shape, *sides = shape + step->batch->rank - 2;
    FILE *file = fopen("shapes.jsonl", "a");

    if (!file)
        return rn_fail(hook, "cannot open shapes.jsonl");
    fprintf(file,
            "{\"phase\": \"%s\", \"epoch\": %" PRId64 ", \"lr\": %.17g, \"batch\": %" PRId64
            ", \"frames\": %" PRId64 ", \"height\": %" PRId64 ", \"width\": %" PRId64 "}\n",
            step->phase == RN_TRAIN ? "train" : "val", step->epoch + 1, step->lr, shape[0],
            step->batch->rank == 5 ? shape[2] : 1, sides[0], sides[1]);
    fclose(file);
    return RN_OK;
}

RN_HOOK_NAMED("shapes", char, .summary = "Record the batches' shapes.",
              .before_train_iter = before_iter, .before_val_iter = before_iter);

/* A hook of ABI 1.0 that reads one thing at each training step. */
#include <runner/hook.h>

enum { LOSS, LABELS, SOFT_LABELS, LOGITS };

typedef struct {
    int32_t reads;
} old_reader;

static const rn_option options[] = {
    RN_CHOICE(old_reader, reads, "loss", "What to read.",
              .choices = "loss, labels, soft_labels, logits"),
    RN_OPTIONS_END,
};

static rn_status before_train_iter(rn_hook *hook, const rn_step *step)
{
    const int32_t reads = ((old_reader *)rn_state(hook))->reads;
    rn_tensor copy;
    float *targets;

    return reads == LABELS        ? rn_fetch(hook, step->labels, RN_I32, &copy)
           : reads == SOFT_LABELS ? rn_soft_labels(hook, &targets)
                                  : RN_OK;
}

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    rn_tensor copy;

    if (((old_reader *)rn_state(hook))->reads == LOGITS)
        return rn_fetch(hook, step->logits, RN_F32, &copy);
    return rn_publish(hook, RN_TRAIN, "old_loss", rn_loss(step));
}

RN_HOOK(old_reader, .summary = "Read the loss, the labels or the logits.", .options = options,
        .before_train_iter = before_train_iter, .after_train_iter = after_train_iter);

/* Stands in for a hook that cross-validates: offers the answers in a file of rn_held_out. */
#include <runner/scores.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    rn_held_out *answers;
} held_out;

static rn_status plan_length(rn_hook *hook, rn_length *length)
{
    (void)hook;
    length->may_be_empty = 1;
    return RN_OK;
}

static rn_status offer(rn_hook *hook)
{
    held_out *self = rn_state(hook);
    const size_t count = (size_t)hook->run->samples[RN_TRAIN];
    FILE *file = fopen("answers.bin", "rb");
    const bool is_read = file && (self->answers = calloc(count, sizeof(rn_held_out))) &&
                         fread(self->answers, sizeof(rn_held_out), count, file) == count;

    if (file)
        fclose(file);
    if (!is_read)
        return rn_fail(hook, "cannot read answers.bin");
    rn_model_scores(hook)->offer_held_out(hook, self->answers);
    rn_request_validation(hook);
    return RN_OK;
}

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    return hook->run->iters || step->resumed ? RN_OK : offer(hook);
}

static rn_status after_train_epoch(rn_hook *hook, const rn_step *step)
{
    return rn_at_end(hook, step) ? offer(hook) : RN_OK;
}

static void destroy(rn_hook *hook)
{
    free(((held_out *)rn_state(hook))->answers);
}

RN_HOOK(held_out, .summary = "Offer held-out answers from a file.", .plan_length = plan_length,
        .before_train = before_train, .after_train_epoch = after_train_epoch, .destroy = destroy);

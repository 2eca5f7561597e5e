/* Replaces batch norm's running statistics by their plain means over batches of the full shape. */
#include <runner/hook.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t interval, num_iters;
    size_t count; /* of values in all buffers */
    double *sums; /* of the buffers, end to end */
} precise_bn;

static const rn_option options[] = {
    RN_INT(precise_bn, interval, "1",
           "Measure every this many epochs, and at the end; 0 is only at the end.",
           .range = "[0, inf)"),
    RN_INT(precise_bn, num_iters, "200", "The number of training batches to measure on.",
           .range = "[1, 1e9]"),
    RN_OPTIONS_END,
};

static rn_status create(rn_hook *hook)
{
    const precise_bn *self = rn_state(hook);
    const int64_t samples = hook->run->samples[RN_TRAIN], batches = samples / hook->run->batch;

    if (hook->run->job != RN_JOB_TRAIN && hook->run->job != RN_JOB_PLAN)
        return RN_OK;
    if (hook->run->iters)
        return rn_refuse(hook, "it needs a run measured in epochs: set train.epochs");
    if (samples && self->num_iters > batches)
        return rn_refuse(
            hook, "num_iters is %" PRId64 ", but the training data fills only %" PRId64 " batches",
            self->num_iters, batches);
    return RN_OK;
}

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    precise_bn *self = rn_state(hook);
    const rn_weight *weight;

    (void)step;
    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++)
        self->count += weight->is_buffer ? (size_t)rn_elements(weight->value) : 0;
    self->sums = calloc(self->count + 1, sizeof *self->sums);
    return self->sums ? RN_OK : rn_fail(hook, "out of memory");
}

/* Sums in double precision give a frozen layer back its own bits. */
static rn_status add_batch(rn_hook *hook, const rn_step *step)
{
    double *sum = ((precise_bn *)rn_state(hook))->sums;
    const rn_weight *weight;
    rn_tensor values;

    (void)step;
    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++)
        if (weight->is_buffer) {
            RN_TRY(rn_fetch(hook, weight->value, RN_F64, &values));
            for (int64_t k = 0; k < rn_elements(&values); k++)
                *sum++ += ((const double *)values.data)[k];
        }
    return RN_OK;
}

static rn_status write_buffers(rn_hook *hook, double *values)
{
    const rn_weight *weight;

    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++)
        if (weight->is_buffer) {
            const rn_tensor *buffer = weight->value;
            const rn_tensor own = rn_array(values, RN_F64, buffer->rank, buffer->shape);

            RN_TRY(rn_copy(hook, buffer, &own));
            values += rn_elements(buffer);
        }
    return RN_OK;
}

static rn_status after_train_epoch(rn_hook *hook, const rn_step *step)
{
    precise_bn *self = rn_state(hook);

    if (!rn_at_end(hook, step) && !(self->interval && (step->epoch + 1) % self->interval == 0))
        return RN_OK;
    memset(self->sums, 0, self->count * sizeof *self->sums);
    RN_TRY(rn_rehearse(hook, self->num_iters, add_batch));
    for (size_t i = 0; i < self->count; i++)
        self->sums[i] /= (double)self->num_iters;
    return write_buffers(hook, self->sums);
}

static void destroy(rn_hook *hook)
{
    free(((precise_bn *)rn_state(hook))->sums);
}

RN_HOOK(precise_bn, .summary = "Measure batch norm's statistics afresh, at the full shape.",
        .options = options, .priority = "highest", .create = create, .destroy = destroy,
        .before_train = before_train, .after_train_epoch = after_train_epoch);

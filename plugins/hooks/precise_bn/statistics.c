#include "statistics.h"

#include <stdlib.h>

/* Sums in double precision give a frozen layer back its own bits. */
static rn_status add_batch(rn_hook *hook, const rn_step *step)
{
    double *sum = ((measurement *)rn_state(hook))->sums;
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

rn_status measure_statistics(rn_hook *hook, int64_t batches)
{
    measurement *self = rn_state(hook);
    const rn_weight *weight;
    size_t count = 0;

    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++)
        count += weight->is_buffer ? (size_t)rn_elements(weight->value) : 0;
    if (!(self->sums = calloc(count + 1, sizeof *self->sums)))
        return rn_fail(hook, "out of memory");
    rn_status status = rn_rehearse(hook, batches, add_batch);

    for (size_t i = 0; i < count; i++)
        self->sums[i] /= (double)batches;
    if (status == RN_OK)
        status = write_buffers(hook, self->sums);
    free(self->sums);
    return status;
}

int64_t few_batches(const rn_run_info *run)
{
    enum { FEW = 20 };
    const int64_t full = run->epoch_samples / run->batch;

    return full < 1 ? 1 : full < FEW ? full : FEW;
}

/* Data parallelism: ranks that hold the same weights add up their gradients, and so take the same
 * step. The gradients lie in the order of the layers, so the backward pass finishes them from the
 * end, and each bucket is on its way while the earlier layers are still at work. */
#include "parallel.h"

enum { BUCKET = 1 << 20 /* floats */ };

static void average(graph *self, float *values, int64_t count)
{
    const float share = (float)self->batch.shape[0] / (float)self->pass.total;

    if (count)
        BACKEND(self, axpby, &(rn_axpby){count, 0, share, values, values});
    start_sum(&self->replicas, values, count);
}

/* Each rank's running statistics would otherwise drift apart, and a checkpoint holds one set. */
void average_buffers(graph *self)
{
    if (self->replicas.group.size == 1 || self->spec->layout->sync_norm || !self->pass.total)
        return;
    average(self, self->weights + self->ends[SHARDED], self->ends[MOVING] - self->ends[SHARDED]);
    if (self->pass.splits > 1)
        average(self, self->split_statistics, self->split_count);
}

static void keep_once(graph *self, const team *team, int64_t first, int64_t end)
{
    if (team->group.rank > 0 && end > first)
        BACKEND(self, zero, self->gradients + first, (size_t)(end - first) * sizeof(float));
}

/* Earlier batches' gradients have been summed already, and must enter this sum only once. */
void begin_gradient_sums(graph *self)
{
    self->unsummed = self->ends[WHOLE];
    if (!self->pass.accumulates)
        return;
    keep_once(self, &self->replicas, 0, self->ends[WHOLE]);
    keep_once(self, &self->block_replicas, self->ends[WHOLE], self->ends[SHARDED]);
}

static int64_t end_of_unfinished(const graph *self, const node *finished)
{
    int64_t end = 0;

    for (const node *node = self->first_own; node < finished; node++)
        for (int i = 0; i < parameters_in(node); i++) {
            const parameter *parameter = node->layer->parameters[i];

            if (region_of(parameter) == WHOLE)
                end = MAX(end, parameter->first + rn_elements(&parameter->shown.value));
        }
    return end;
}

void sum_gradients_from(graph *self, const node *node)
{
    if (self->replicas.group.size == 1)
        return;
    const int64_t unfinished = node ? end_of_unfinished(self, node) : 0;

    while (self->unsummed - unfinished >= (node ? BUCKET : 1)) {
        const int64_t count = MIN(BUCKET, self->unsummed);

        self->unsummed -= count;
        start_sum(&self->replicas, self->gradients + self->unsummed, count);
    }
    if (node)
        self->replicas.group.calls->advance(false);
    else
        start_sum(&self->block_replicas, self->gradients + self->ends[WHOLE],
                  self->ends[SHARDED] - self->ends[WHOLE]);
}

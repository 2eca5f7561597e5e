#include "replicas.h"

#include "../running/pass.h"

enum { BUCKET = 1 << 20 /* floats */ };

static rn_status average(const pass *pass, float *values, int64_t count)
{
    const float share = (float)pass->batch.shape[0] / (float)pass->request.total;

    TRY(blend(pass->device, values, 0, values, share, count));
    if (count)
        start_sum(&pass->groups->replicas, values, count);
    return RN_OK;
}

/* Synchronised batch norm has the same statistics on all ranks already. */
static bool differs_by_rank(const pass *pass, const parameter *buffer)
{
    return !buffer->layer->is_paused && (buffer->layer->instance || !layout_of(pass)->sync_norm);
}

rn_status average_buffers(const weights *weights, const pass *pass)
{
    int64_t first = weights->ends[SHARDED]; /* of those that are still to be averaged */

    if (pass->groups->replicas.ranks.size == 1 || !pass->request.total)
        return RN_OK;
    EACH(each, weights->parameters)
        if (region_of(*each) == MOVING && !differs_by_rank(pass, *each)) {
            TRY(average(pass, weights->values + first, (*each)->first - first));
            first = (*each)->first + roundup(rn_elements(&(*each)->tensor.value), WEIGHT_ALIGNMENT);
        }
    TRY(average(pass, weights->values + first, weights->ends[MOVING] - first));
    return pass->request.splits > 1 && !layout_of(pass)->sync_norm
               ? average(pass, weights->split_statistics, weights->split_floats)
               : RN_OK;
}

static void keep_once(const weights *weights, const group *holders, int64_t first, int64_t end)
{
    if (holders->ranks.rank > 0 && end > first)
        BACKEND(holders->all->device, zero, weights->gradients + first,
                (size_t)(end - first) * sizeof(float));
}

/* What the gradients hold already, from earlier batches or from a hook, is the same on all replicas
 * and must enter this sum only once. */
gradient_sums begin_gradient_sums(const weights *weights, const pass *pass)
{
    const int64_t *ends = weights->ends;

    keep_once(weights, &pass->groups->replicas, 0, ends[WHOLE]);
    keep_once(weights, &pass->groups->tile_replicas, ends[WHOLE], ends[SHARDED]);
    return (gradient_sums){pass->groups, weights, ends[WHOLE]};
}

static int64_t end_of_unfinished(const graph *graph, const node *finished)
{
    int64_t end = 0;

    for (const node *node = graph->first_own; node < finished; node++)
        EACH_PARAMETER(each, node)
            if (region_of(*each) == WHOLE)
                end = MAX(end, (*each)->first + rn_elements(&(*each)->tensor.value));
    return end;
}

static void send_bucket(gradient_sums *self)
{
    const int64_t count = MIN(BUCKET, self->unsent);

    self->unsent -= count;
    start_sum(&self->groups->replicas, self->weights->gradients + self->unsent, count);
}

void sum_gradients_from(gradient_sums *self, const graph *graph, const node *finished)
{
    const rn_group *replicas = &self->groups->replicas.ranks;

    if (replicas->size == 1)
        return;
    for (const int64_t unfinished = end_of_unfinished(graph, finished);
         self->unsent - unfinished >= BUCKET;)
        send_bucket(self);
    replicas->calls->advance(false);
}

void finish_gradient_sums(gradient_sums *self)
{
    const int64_t *ends = self->weights->ends;

    while (self->unsent > 0)
        send_bucket(self);
    start_sum(&self->groups->tile_replicas, self->weights->gradients + ends[WHOLE],
              ends[SHARDED] - ends[WHOLE]);
    finish_sums(self->groups);
}

/* Where kernels' prepared weights lie. While the weights cannot change, they are kept from pass to
 * pass. Otherwise each is made again in the arena, which gives the same results. */
#include "schedule.h"

/* With `all` false, only sliced nodes keep theirs, and only for the pass. */
static size_t lay_out(graph *graph, bool all, bool are_settled)
{
    size_t used = 0;

    EACH(node, *graph) {
        const size_t bytes = all || is_sliced(graph, node) ? node->choice.prepared_bytes : 0;

        node->is_prepared &= are_settled && node->kept.offset == used && node->kept.bytes == bytes;
        node->kept = (buffer){.bytes = bytes, .offset = used};
        used += roundup(bytes, ARENA_ALIGNMENT);
    }
    return used;
}

void release_prepared(schedule *self)
{
    if (self->pass.kept)
        BACKEND(self->pass.device, release, self->pass.kept);
    self->pass.kept = NULL;
    self->kept_bytes = 0;
}

rn_status place_prepared(schedule *self)
{
    pass *pass = &self->pass;
    rn_backend *backend = pass->device->backend;
    const bool are_settled = pass->request.is_settled && layout_of(pass)->micro_batches == 1;
    /* A process that is asked about one sample is spared a second copy of the weights. */
    const bool goes_on = self->has_run || pass->batch.shape[0] > 1;
    size_t bytes = lay_out(&self->graph, are_settled && goes_on, are_settled);

    self->has_run = true;
    if (bytes > self->kept_bytes && bytes > backend->ops.available(backend) / 2)
        bytes = lay_out(&self->graph, false, are_settled);
    if (bytes <= self->kept_bytes)
        return RN_OK;
    release_prepared(self);
    EACH(node, self->graph)
        node->is_prepared = false;
    NEED(pass->kept = BACKEND(pass->device, allocate, bytes));
    self->kept_bytes = bytes;
    return RN_OK;
}

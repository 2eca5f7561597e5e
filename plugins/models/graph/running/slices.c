#include "slices.h"

/* In bytes of memory traffic. */
enum {
    CACHED_BATCH = 2 << 20, /* an activation of this size stays near the processor anyway */
    COST_OF_A_CALL = 64 << 10,
};

/* A sample for each thread, or as many as divide the batch, if those keep the threads busy. */
static int64_t slice_for(int64_t samples, int threads)
{
    int64_t slice = threads;

    while (samples % slice)
        slice--;
    return slice >= threads / 4 ? slice : samples;
}

/* For each slice: what need not go to memory and back, less the weights that are read again. */
static double gain_of(const node *node, int64_t samples, int64_t slice)
{
    const double bytes = (double)output_bytes(node);
    double gain = bytes > CACHED_BATCH ? 2 * bytes / (double)samples * (double)slice : 0;

    EACH_PARAMETER(each, node)
        gain -= (double)rn_elements(&(*each)->tensor.value) * (node->layer->is_int8 ? 1 : 4);
    return gain - COST_OF_A_CALL;
}

void choose_slices(graph *self, const pass *pass)
{
    const rn_backend *backend = pass->device->backend;
    const int64_t samples = self->items->shape.extent.n;
    double gain = 0, most = 0;

    self->last_sliced = self->items;
    self->slice = samples ? slice_for(samples, backend->threads) : 0;
    if (pass->request.purpose != RN_EVALUATE || backend->device != RN_HOST ||
        layout_of(pass)->stages > 1 || layout_of(pass)->micro_batches > 1 || self->slice == samples)
        return;
    /* Hooks and plugins' layers, which have no operation, see whole batches. */
    for (node *node = self->items + 1; node < last_node(self) && node->type->operation; node++)
        if ((gain += gain_of(node, samples, self->slice)) > most) {
            most = gain;
            self->last_sliced = node;
        }
}

void resize_front(graph *self, int64_t samples)
{
    for (node *node = self->items; is_sliced(self, self->items + 1) && node <= self->last_sliced;
         node++)
        node->shape.extent.n = samples;
}

static bool lasts(const graph *self, const node *node)
{
    return node->buffers.data.last > forward_moment(self, self->last_sliced);
}

void widen_lasting_outputs(graph *self)
{
    for (node *node = self->items + 1; node <= self->last_sliced; node++) {
        node->needs.flops *= (double)node->shape.extent.n / (double)self->slice;
        if (!lasts(self, node))
            continue;
        node->buffers.data.bytes = output_bytes(node);
        node->buffers.data.first = 0;
    }
}

void select_slice(graph *self, int64_t first_sample)
{
    for (node *node = self->items; node <= self->last_sliced; node++)
        if (node == self->items || lasts(self, node))
            node->slice_offset =
                output_bytes(node) / (size_t)node->shape.extent.n * (size_t)first_sample;
}

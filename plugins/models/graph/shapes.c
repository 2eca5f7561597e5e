/* Works out every node's shape from the input's. */
#include "graph.h"

#include <inttypes.h>

/* In doubles, since these products may not fit an integer. */
static double positions_in(rn_extent e)
{
    return (double)e.n * (double)e.t * (double)e.h * (double)e.w;
}

/* The limit is far past any memory, and far below where a count of bytes could overflow. */
bool is_too_large(rn_extent e)
{
    return positions_in(e) * (double)e.c > 0x1p44;
}

static rn_status check_size(const char *subject, rn_extent e)
{
    if (is_too_large(e))
        return refuse("%s is too large for any memory", subject);
    if (positions_in(e) > INT32_MAX || e.c > INT32_MAX)
        return refuse("%s has more than %d positions or channels; use a smaller train.batch or "
                      "data.size",
                      subject, INT32_MAX);
    return RN_OK;
}

static rn_status check_inputs_agree(const node *node)
{
    const rn_extent a = node->in[0]->out.extent, b = node->in[1]->out.extent;

    if (memcmp(&a, &b, sizeof a) == 0 && node->in[0]->out.rank == node->in[1]->out.rank)
        return RN_OK;
    return refuse("it cannot add %" PRId64 " x %" PRId64 " x %" PRId64 " to %" PRId64 " x %" PRId64
                  " x %" PRId64 " (channels x height x width)",
                  b.c, b.h, b.w, a.c, a.h, a.w);
}

static rn_status infer_shape(graph *self, node *node, bool declare)
{
    const value *in = &node->in[0]->out;

    node->out = (value){.extent = in->extent, .rank = in->rank, .dtype = RN_F32};
    if (node->in[1])
        TRY(check_inputs_agree(node));
    if (node->type->shape)
        TRY(node->type->shape(self, node));
    TRY(check_size("its output", node->out.extent));
    return declare && node->type->declare ? node->type->declare(self, node->layer, node) : RN_OK;
}

rn_status infer_shapes(graph *self, const rn_tensor *input, bool declare)
{
    const node *last = last_node(self);

    self->nodes->out =
        (value){.extent = rn_extent_of(input), .rank = (int)input->rank, .dtype = input->dtype};
    TRY(check_size("the batch", self->nodes->out.extent));
    for (node *node = self->nodes + 1; node <= last; node++)
        TRY(blame(node->pool ? node->pool : node->layer, infer_shape(self, node, declare)));
    if (last->out.rank != 2 || last->out.extent.c != self->spec->classes)
        return blame(last->layer,
                     refuse("the model must end with one score for each of the %" PRId64
                            " classes, as flatten and then `linear out=classes` give",
                            self->spec->classes));
    return RN_OK;
}

/* Works out every node's shape from the input's. */
#include "graph.h"

#include <inttypes.h>

/* Far past any memory, and far below where a count of bytes could overflow. */
#define MAX_VALUES 0x1p44

static rn_status check_inputs_agree(graph *self, const node *node)
{
    const rn_extent a = node->in[0]->out.extent, b = node->in[1]->out.extent;

    if (memcmp(&a, &b, sizeof a) == 0 && node->in[0]->out.rank == node->in[1]->out.rank)
        return RN_OK;
    return refuse(self,
                  "it cannot add %" PRId64 " x %" PRId64 " x %" PRId64 " to %" PRId64 " x %" PRId64
                  " x %" PRId64 " (channels x height x width)",
                  b.c, b.h, b.w, a.c, a.h, a.w);
}

static rn_status infer_shape(graph *self, node *node, bool declare)
{
    const value *in = &node->in[0]->out;

    node->out = (value){.extent = in->extent, .rank = in->rank, .dtype = RN_F32};
    if (node->in[1])
        TRY(check_inputs_agree(self, node));
    if (node->type->shape)
        TRY(node->type->shape(self, node));
    const rn_extent out = node->out.extent;

    if ((double)out.n * (double)out.t * (double)out.h * (double)out.w * (double)out.c > MAX_VALUES)
        return refuse(self, "its output is too large for any memory");
    return declare && node->type->declare ? node->type->declare(self, node->layer, node) : RN_OK;
}

rn_status infer_shapes(graph *self, const rn_tensor *input, bool declare)
{
    const node *last = last_node(self);

    self->nodes->out =
        (value){.extent = rn_extent_of(input), .rank = (int)input->rank, .dtype = input->dtype};
    for (node *node = self->nodes + 1; node <= last; node++)
        TRY(blame(self, node->pool ? node->pool : node->layer, infer_shape(self, node, declare)));
    if (last->out.rank != 2 || last->out.extent.c != self->spec->classes)
        return blame(self, last->layer,
                     refuse(self,
                            "the model must end with one score for each of the %" PRId64
                            " classes, as flatten and then `linear out=classes` give",
                            self->spec->classes));
    return RN_OK;
}

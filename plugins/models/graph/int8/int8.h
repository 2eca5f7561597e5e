/* Layers that multiply bytes. plugins/operations/folded_conv.h has the arithmetic.
 *
 *   parts.c      what such a layer holds, and which layers of a stored model are such
 *   ranges.c     what values a layer's input takes on some samples
 *   rounding.c   the coding of that input, and the weights that go with it
 *   quantize.c   all of that for a whole model, and which layers had better stay in float */
#ifndef RUNNER_GRAPH_INT8_H
#define RUNNER_GRAPH_INT8_H

#include "../running/schedule.h"

/* The head stays in float, since it is cheap and any error in it reaches the scores whole. */
bool may_be_int8(const layer *);
/* Fills in layer->int8, with no memory for the values. */
rn_status declare_int8_parts(pool *, layer *);
/* Makes int8 layers of those whose stored weights are bytes. */
rn_status adopt_stored_int8(definition *);

typedef struct channel_range {
    float least, most; /* zero lies between them */
    double sum, squares;
} channel_range;

typedef struct input_ranges {
    int64_t channels, count;
    channel_range *of;
} input_ranges;

/* Adds the node's input, which is in host memory, to its layer's ranges. */
void watch_input(const node *, const pass *);

/* The layers read the same input, so they get the same coding. */
rn_status round_layers(pool *scratch, layer *const *, int count, const input_ranges *);

typedef rn_status forward_function(rn_model *, const rn_tensor *batch, rn_pass, rn_tensor *logits);

rn_status quantize(definition *, schedule *, forward_function *, const rn_int8_request *,
                   rn_int8_result *);

#endif

/* What a layer type's `to_onnx` is written with.
 *
 * Values have PyTorch's axes: N x C for rows, N x L x C for tokens, N x C x H x W for maps. A
 * clip's have T after C, or else are folded into NT x ..., so that layers which treat each frame by
 * itself become the 2-D operators that every runtime is fast at. Tokens are always folded. */
#ifndef RUNNER_GRAPH_TRANSLATOR_H
#define RUNNER_GRAPH_TRANSLATOR_H

#include "../nodes/graph.h"
#include "file.h"

typedef struct onnx_value {
    const char *name;
    const shape *shape;
    bool folded;
} onnx_value;

typedef struct translator translator;

/* Gives `x` to an ONNX operator as its first input, and puts the result in its place. */
rn_status apply(translator *, onnx_value *x, onnx_node);
#define APPLY(self, x, ...) apply(self, x, (onnx_node){.type = __VA_ARGS__})
/* Likewise, with the layer's parameters as the further inputs, in the order they were declared. */
rn_status apply_with_weights(translator *, const node *, onnx_value *x, onnx_node);
/* Likewise, with a second input: a number, or a vector parameter that lies along the channels. */
rn_status apply_with_number(translator *, onnx_value *x, const char *type, double number);
rn_status apply_with_vector(translator *, onnx_value *x, const char *type, const parameter *);

onnx_value onnx_input(const translator *, const node *, int input);
rn_status set_folded(translator *, onnx_value *x, bool folded);
/* Reshapes to a free axis, then T unless `folded`, then C, then H and W if there are any. */
rn_status regroup(translator *, onnx_value *x, bool folded);
int64_t channel_axis(const onnx_value *);

/* A parameter's values as they are being exported, in host memory. */
rn_status find_values(const translator *, const parameter *, rn_tensor *values);
/* Adds float32 values to the file, which borrows them. With a NULL `*name`, it makes one up. */
rn_status add_constant(translator *, const rn_tensor *values, const char **name);
pool *memory_of(translator *);

/* The `to_onnx` of a layer that changes nothing when the model is evaluated. */
rn_status leave_as_it_is(translator *, const node *, onnx_value *x);

rn_status write_onnx(definition *, attachments *, rn_live_instance *loss, const rn_onnx_request *,
                     FILE *);

#endif

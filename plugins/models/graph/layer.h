/* A layer is one line of the model, once blocks are written out. Its type says what it does.
 * docs/layers.md adds a type. */
#ifndef RUNNER_GRAPH_LAYER_H
#define RUNNER_GRAPH_LAYER_H

#include "core/base/text.h"
#include "plugins/operations/operation.h"
#include "shape.h"

#include <runner/layer.h>
#include <runner/private/model.h>

enum { MAX_INPUTS = RN_MAX_INPUTS, MAX_LAYER_OPTIONS = 24, FROM_INPUT = -1 };

enum { BYTE_WEIGHT, WEIGHT_SCALE, WEIGHT_OFFSET, INPUT_CODING, INT8_PARTS };

typedef struct layer layer;
typedef struct node node;
typedef struct pass pass;
struct definition;
struct onnx_value;
struct translator;

typedef struct initializer {
    enum { CONSTANT, UNIFORM, NORMAL, TRUNCATED_NORMAL } kind;
    double scale; /* the constant, the bound, or the standard deviation */
} initializer;

/* A layer's weight or buffer. Its type's `declare` fills in the fields up to `initializer`. */
typedef struct parameter {
    rn_named_tensor tensor; /* first, so that the core's pointer leads back here */
    const char *operand;    /* the operand that it is bound to; its name is LAYER.OPERAND */
    bool has_layers_name;   /* its name is LAYER alone, as cls_token's is */
    bool is_matrix;         /* a product's weight, which weight decay always applies to */
    initializer initializer;

    const layer *layer;
    bool trained;
    int64_t first; /* its place among the weights */
} parameter;

/* What a node asks of the memory plan. */
typedef struct needs {
    bool keeps_input[MAX_INPUTS], keeps_output; /* until its backward pass */
    bool adds_to_gradient[MAX_INPUTS];          /* it can, so that needs no spare array */
    rn_room room;
    double flops; /* of the forward pass */
} needs;

/* Only the name, the summary and a way to run are required. */
typedef struct layer_type {
    const char *name, *summary;
    /* Every layer also takes `from`. An option named `with` gives it more inputs. */
    const rn_option *options;
    size_t options_size;
    rn_status (*check)(const layer *); /* the options, before any shape is known */

    /* Changes `out`, which starts as the first input's shape. `more` has the others'. */
    rn_status (*shape)(const layer *, shape *out, const shape *more);
    /* Calls add_parameter, once the shapes are known. */
    rn_status (*declare)(pool *, layer *, const node *);
    /* Refuses training batches of `total` samples on all ranks if it could not learn from them. */
    rn_status (*check_batch)(const node *, const pass *, int64_t total);

    /* The usual way to run: `describe` fills in the sizes in the operation's zeroed struct, and
     * the engine binds the inputs, the parameters and the output to its operands. */
    const rn_operation *operation;
    void (*describe)(const node *, const pass *, void *arguments);
    /* Whether the output is the input as it lies, in which case it is copied. */
    bool (*passes_through)(const node *, const pass *);
    /* Whether it is quick enough to run again in the backward pass, to save keeping its output. */
    bool (*is_cheap)(const node *);
    /* Whether other ranks wait for it, so that it must run even with no samples. */
    bool (*is_collective)(const node *, const pass *);

    /* For a node whose layers are more than a chain, and have parameters of the same names. */
    shape (*fused_shape)(const node *);
    const parameter *(*parameter_for)(const node *, const char *operand);

    /* In place of an operation, for the engine's own nodes. */
    needs (*needs)(const node *, const pass *);
    rn_status (*forward)(const node *, const pass *);
    rn_status (*backward)(const node *, const pass *);
    /* In place of all that: adds the layers that it stands for. */
    rn_status (*expand)(struct definition *, const layer *);

    /* Turns `x` from its first input into its output. See onnx/translator.h. */
    rn_status (*to_onnx)(struct translator *, const node *, struct onnx_value *x);

    /* For a plugin's type. `start` comes once the options are settled, before any shape. */
    const rn_layer_descriptor *plugin;
    rn_status (*start)(const rn_instances *, layer *);

    int32_t activation; /* the function, if it is one, for another layer to end with */
    bool starts_stage;  /* a pipeline that is cut before it loses no fusion */
} layer_type;

/* Defines NAME_layer, which a config calls NAME. */
#define LAYER_TYPE(its_name, ...) \
    const layer_type its_name##_layer = {.name = #its_name, __VA_ARGS__}; \
    RN_ENLIST("rn_layer_types", its_name##_layer)

#define OPTIONS(schema, type) .options = (schema), .options_size = sizeof(type)

struct layer {
    const layer_type *type;
    const char *name;
    const rn_layer_line *line; /* in [model.SECTION]; a block's layers share it */
    const char *origin;        /* of its own line, which may be in a block */
    void *options;
    struct phrase *unsettled; /* its words, while some depend on a width that is not yet known */

    int inputs[MAX_INPUTS]; /* earlier layers, or FROM_INPUT */
    int input_count;
    int position; /* among the layers */
    int depth;    /* how many blocks have begun; what follows the last is one deeper */
    int stage;    /* of the pipeline */

    VECTOR(parameter *) parameters;
    rn_live_instance *instance; /* of a plugin's type */
    const rn_layer_plan *first_plan;
    shape built;    /* its output, for one sample of the configured size */
    bool frozen;    /* by the config, for the whole run */
    bool is_paused; /* by a hook, for now */
    double rate_factor;
    bool does_nothing; /* whatever the pass, so that it needs no node */
    bool is_scorer;    /* its weight is the last matrix, which turns features into logits */
    bool is_sharded;
    bool is_int8;
    parameter *int8[INT8_PARTS]; /* what it then runs on; see int8/int8.h */
    struct input_ranges *ranges; /* while its input is being watched */
    /* A norm sets the first. If batches are ever split, it gets that many of each for each split.
     */
    int64_t split_channels;
    float *split_means, *split_variances;
};

static inline bool is_at_rest(const layer *layer)
{
    return layer->frozen || layer->is_paused;
}

rn_status add_parameter(pool *, layer *, parameter);
/* A learnt vector of one value. */
rn_status add_vector(pool *, layer *, const char *operand, int64_t length, double value);
parameter *find_parameter(const layer *, const char *operand); /* or NULL */

/* A type's own options, and then `from`, whose value is stored after their struct. */
typedef struct schema {
    rn_option options[MAX_LAYER_OPTIONS + 2];
} schema;

schema schema_of(const layer_type *);

/* The types of this build by name, then NULL. */
const layer_type *layer_type_at(int64_t position);
const layer_type *find_layer_type(const char *name); /* or NULL */
/* Puts the layer's place and name before the reason for a failure. */
rn_status blame(const layer *, rn_status);

/* For the predicates of a layer_type. */
bool always_cheap(const node *);
bool in_every_pass(const node *, const pass *);

#endif

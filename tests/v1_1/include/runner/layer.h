/* A layer: a type that a line of the model, or of a block, can name.
 *
 *     [model.backbone]
 *     pool = gem p=3
 *
 * Each line has an instance of its own, whose options are the line's words. The host adds `from`,
 * and an option named `with` (RN_TEXT or RN_TEXTS) names the layer's further inputs.
 *
 * All calls come from one thread. A batch may arrive in parts, and each rank has its own samples,
 * so a layer must treat each sample by itself. Keep nothing in rn_state between `forward` and
 * `backward`: that is what `saved` is for. */
#ifndef RUNNER_LAYER_H
#define RUNNER_LAYER_H

#include <runner/instance.h>

enum { RN_MAX_INPUTS = 8, RN_MAX_WEIGHTS = 16 };

/* A row has a height and a width of 1. Tokens have a height of 1, and their count as the width. */
enum { RN_ROW = 0, RN_TOKENS = 1, RN_MAP = 2 };

/* Of one sample. Its values lie in this order, channels last, unlike PyTorch's: channel c at
 * position p of sample n is values[(n * rn_position_count(shape) + p) * channels + c].
 * This struct never grows. */
typedef struct rn_shape {
    int64_t form;
    int64_t frames; /* 1 for pictures */
    int64_t height;
    int64_t width;
    int64_t channels;
} rn_shape;

static inline int64_t rn_position_count(rn_shape shape)
{
    return shape.frames * shape.height * shape.width;
}

static inline int64_t rn_value_count(rn_shape shape)
{
    return rn_position_count(shape) * shape.channels;
}

/* A weight's first values: all `scale`; from -scale to scale; or with that deviation. */
enum { RN_FILL_CONSTANT = 0, RN_FILL_UNIFORM = 1, RN_FILL_NORMAL = 2 };

/* A weight with two long axes is a matrix, which weight decay applies to, unless it has this. */
enum { RN_NO_MATRIX = 1 };

/* A C array of floats, which files call LAYER.NAME. The host trains, saves and loads it.
 * This struct never grows. */
typedef struct rn_layer_weight {
    const char *name;
    int64_t shape[5]; /* up to the first 0 */
    double scale;
    int32_t fill;
    int32_t is_buffer; /* `forward` updates it in training; several ranks then take its mean */
    uint64_t flags;
} rn_layer_weight;

/* What a layer makes of inputs of these shapes. */
typedef struct rn_layer_plan {
    uint64_t size;
    int64_t input_count;
    rn_shape inputs[RN_MAX_INPUTS];
    /* The layer changes the rest. */
    rn_shape output;                         /* at first, the first input's */
    int64_t saved;                           /* floats for each sample, at rn_layer_call.saved */
    rn_layer_weight weights[RN_MAX_WEIGHTS]; /* up to the first without a name */
} rn_layer_plan;

/* This struct never grows. */
typedef struct rn_operand_data {
    float *values;
    float *gradient; /* in `backward` only, and there never NULL */
} rn_operand_data;

typedef struct rn_layer_call {
    uint64_t size;
    const rn_layer_plan *plan;
    int64_t samples; /* at least 1 */
    rn_operand_data inputs[RN_MAX_INPUTS];
    rn_operand_data output;
    rn_operand_data weights[RN_MAX_WEIGHTS]; /* in the plan's order */
    float *saved;     /* `backward` finds here what `forward` wrote, and may overwrite it */
    int32_t training; /* zero in evaluation, which `backward` may follow too */
    int32_t threads;  /* that the layer may compute with */
    int64_t step;     /* these two are for rn_layer_random */
    int64_t first;
} rn_layer_call;

/* The draws for one of the call's samples in training. They are the same in `forward` and
 * `backward`, after a resume, and on any number of ranks. */
static inline rn_random rn_layer_random(const rn_instance *layer, const rn_layer_call *call,
                                        int64_t sample)
{
    return rn_random_for(layer->run->seed, layer->name, call->step, call->first + sample);
}

struct rn_onnx; /* in <runner/onnx.h> */

typedef struct rn_layer_descriptor {
    RN_INSTANCE_FIELDS;
    /* Optional. It is asked often, and its answer may depend only on the options and the inputs'
     * shapes. Refuse an input that does not suit. */
    rn_status (*plan)(rn_instance *, rn_layer_plan *);
    /* Optional: changes the first values of the plan's weight number `weight`, after its fill. */
    void (*initialize)(rn_instance *, const rn_layer_plan *, int64_t weight, float *values,
                       rn_random *);
    /* Writes every value of the output. */
    rn_status (*forward)(rn_instance *, const rn_layer_call *);
    /* Given the output's gradient, adds (+=) to that of each input and each weight. All the values
     * are as `forward` left them. */
    rn_status (*backward)(rn_instance *, const rn_layer_call *);
    /* Optional: writes the layer as it evaluates, and returns the name of its output. */
    const char *(*to_onnx)(rn_instance *, const rn_layer_plan *, struct rn_onnx *);
    int64_t is_random; /* it draws in training, so no cache may stand in for it */
} rn_layer_descriptor;

/* Exports a layer. `state_size` is that of the struct its options fill, or 0. */
#define RN_LAYER(name, state_size, ...) \
    RN_DESCRIBE(rn_layer_descriptor, RN_KIND_LAYER, #name, state_size, __VA_ARGS__)

#endif

/* The model interface: all that the core knows of a network. Versioned with the build. */
#ifndef RUNNER_PRIVATE_MODEL_H
#define RUNNER_PRIVATE_MODEL_H

#include <runner/network.h>
#include <runner/private/backend.h>
#include <runner/private/comm.h>
#include <runner/private/instances.h>
#include <runner/private/joining.h>

#include <stdio.h>

typedef struct rn_model rn_model;

/* `name = text` in the section [model.SECTION] or [block.SECTION]. */
typedef struct rn_layer_line {
    const char *section, *name, *text;
    const char *origin; /* "file:line" */
} rn_layer_line;

typedef struct rn_layer_lines {
    const rn_layer_line *items;
    int64_t count;
} rn_layer_lines;

/* It and all it points at outlive the model. */
typedef struct rn_model_spec {
    rn_layer_lines layers, blocks;
    int64_t classes; /* 0 for a model with no head, whose "logits" are its last row */
    int64_t seed;
    bool trains;
    const rn_instances *instances;
    const rn_run_info *info; /* for the task and the samples */
    const rn_layout *layout; /* from `build` on */
    /* If the job answers with a stored int8 model: its tensor of that name, or NULL. */
    const rn_tensor *(*stored)(const void *store, const char *name);
    const void *store;
} rn_model_spec;

enum { RN_PARAMETER, RN_BUFFER, RN_OPTIMIZER_STATE };

/* Which part of a tensor this rank holds. All zeros is the only copy of all of it. */
typedef struct rn_placement {
    bool elsewhere;             /* none: it is another stage's, and has no data */
    bool is_copy;               /* a lower rank holds the same */
    int64_t whole[2], first[2]; /* of a sharded matrix: its shape, and where the block starts */
} rn_placement;

/* The shape of the tensor that `part` is placed in. */
static inline rn_tensor rn_whole_of(const rn_tensor *part, const rn_placement *placement)
{
    return placement->whole[0] ? rn_array(NULL, part->dtype, 2, placement->whole) : *part;
}

typedef struct rn_named_tensor {
    const char *name;
    int32_t role;
    bool per_class;   /* its shape follows the number of classes */
    bool in_head;     /* it turns features into scores, so a new task may start it afresh */
    bool per_channel; /* its second axis is the input's channels */
    bool is_optional; /* a count that checkpoints leave out while it is zero */
    rn_tensor value;
    rn_tensor gradient; /* without data unless it is being trained */
    rn_placement placement;
} rn_named_tensor;

/* One unit of work in the current plan: a layer, or several fused. */
typedef struct rn_layer_report {
    const char *name, *type;
    rn_tensor output; /* the shape alone */
    int64_t parameters;
    double forward_flops, backward_flops;
    double forward_seconds, backward_seconds; /* totals since `profile` was switched on */
} rn_layer_report;

typedef struct rn_footprint {
    double weights, training_state, activations; /* bytes */
} rn_footprint;

/* A rehearsal runs as training does, and leaves that batch's own statistics in the buffers. */
enum { RN_EVALUATE, RN_LEARN, RN_REHEARSE };

/* What a forward pass is for. All zeros is an evaluation. */
typedef struct rn_pass {
    int32_t purpose;
    int64_t step;         /* from 1 */
    int64_t splits;       /* of the batch, for batch norm */
    bool restart_splits;  /* their running statistics start from the aggregate */
    int64_t first, total; /* this rank's samples start at `first` of the `total` of all ranks */

    bool is_settled; /* the weights have not changed since the last pass that said so */

    /* A hook's pass leaves the statistics and the step's loss as they are. Its purpose is RN_LEARN,
     * and `aims` has RN_AS_TRAINING and its fellows. */
    bool is_further;
    uint32_t aims;
    bool has_added_loss;
    /* If not 0, the layers before number `start` are skipped, and the output of the last of them is
     * `start_values`, in host memory; and those from number `stop` on are left out. */
    int64_t start, stop;
    const float *start_values;
} rn_pass;

/* Its arrays are in host memory. */
typedef struct rn_loss_request {
    const int32_t *labels; /* NULL for no loss but the added one */
    const float *targets;  /* or NULL */
    double gradient_scale;
    /* With pass.has_added_loss or pass.is_further: */
    double share;                /* of the config's loss */
    double added;                /* this rank's part */
    const float *added_gradient; /* of the logits, to add as it is; or NULL */
} rn_loss_request;

#define RN_MAX_ONNX_BYTES ((size_t)INT32_MAX) /* protobuf's limit */

typedef struct rn_onnx_request {
    const rn_tensor *input;   /* the shape alone; the batch axis is left free */
    const double *mean, *std; /* by channel */
    rn_texts keys, values;    /* the file's metadata */
    /* A parameter or buffer as a checkpoint holds it, or NULL. */
    const rn_tensor *(*weight)(const void *context, const char *name);
    const void *context;
} rn_onnx_request;

typedef struct rn_int8_request {
    const rn_tensor *samples; /* one large batch, in host memory */
    int64_t batch;            /* how many to run at once */
    /* The most that the outputs may move: their mean squared change, over their variance between
     * samples. Layers stay in float until that holds. */
    double noise;
} rn_int8_request;

/* All of it lasts as long as the model. */
typedef struct rn_int8_result {
    const rn_named_tensor *tensors; /* to store beside the others, or in place of their namesakes */
    int64_t tensor_count;
    int64_t layers;
    rn_texts in_float; /* the layers that were too sensitive */
} rn_int8_result;

typedef rn_status rn_module_hook(void *context, rn_module_call *);

/* Keys with their values as text, and where they were written. */
typedef struct rn_pairs {
    const char *section, *origin; /* for messages */
    const char *const *keys, *const *values;
    int64_t count;
} rn_pairs;

typedef struct rn_model_host {
    char *(*reason_buffer)(void); /* for share_reasons */
    /* Fills `state` as the schema says. Its texts and lists last as long as the model. */
    rn_status (*bind)(rn_model *, const rn_option *, const rn_pairs *, void *state);
    void (*tell)(rn_model *, int32_t level, const char *text);
} rn_model_host;

struct rn_model {
    const rn_model_host *host;
    void *state;
    rn_backend *backend;
};

typedef struct rn_model_descriptor {
    RN_DESCRIPTOR_FIELDS;
    rn_joining joining;
    /* Reads the definition. Needs no back end, and is enough to check a config. */
    rn_status (*define)(rn_model *, const rn_model_spec *);
    /* Fixes the parameters' shapes for batches like `input`, which has no data. */
    rn_status (*build)(rn_model *, const rn_tensor *input);
    /* Lays out memory for such batches, taking none. */
    rn_status (*plan)(rn_model *, const rn_tensor *input, rn_pass, rn_footprint *);
    /* After `plan`: refuses training batches like `input`, which is that of all ranks, if the
     * model cannot learn from them. */
    rn_status (*check_batch)(rn_model *, const rn_tensor *input, rn_pass);
    /* After `build`: refuses a new run that could not learn as its config means it to. */
    rn_status (*check_start)(rn_model *, bool loads_weights);
    /* Refuses to leave a weight at its first values if it is frozen. `why` no file gives it. */
    rn_status (*check_unloaded)(rn_model *, const rn_named_tensor *, const char *why);
    /* Takes memory for the weights, which are zero, and for the largest plan so far. */
    rn_status (*allocate)(rn_model *);
    /* Gives the parameter or buffer at that position of `tensor` its first values. */
    rn_status (*initialize)(rn_model *, int64_t position);
    /* Safe at any time. */
    void (*destroy)(rn_model *);

    /* Every rank makes these calls together, each with its own samples, which may be none.
     * `batch` is channels-last, in host memory. Only a pipeline's last stage gets logits. */
    rn_status (*forward)(rn_model *, const rn_tensor *batch, rn_pass, rn_tensor *logits);
    /* After an evaluation: the rows that the head read, or with no classes, the last layer's. */
    rn_status (*features)(rn_model *, rn_tensor *features);
    /* Of the logits as they now stand. In training it is that of all ranks, and is ready after
     * `backward`. */
    rn_status (*loss)(rn_model *, const rn_loss_request *, rn_tensor *loss);
    /* `batch_gradient` is set under RN_TO_INPUT. */
    rn_status (*backward)(rn_model *, rn_tensor *batch_gradient);
    /* `momentum` is NaN for the optimizer's own. */
    rn_status (*update)(rn_model *, double rate, double momentum, int64_t number);
    /* The first step whose loss or gradient was not finite, or 0. Waits for the device. */
    rn_status (*bad_step)(rn_model *, int64_t *step);

    /* The loss's link and its inverse, for one sample in host memory, as in <runner/scores.h>. */
    void (*log_scores)(rn_model *, const float *logits, double *log_scores);
    rn_status (*logits_for)(rn_model *, const double *log_scores, float *logits);

    /* Layers go by their numbers, from 0. A name may stand for several. */
    const rn_layer_info *(*layer)(rn_model *, int64_t number); /* NULL past the last */
    rn_status (*find_layers)(rn_model *, const char *name, rn_span *numbers);
    void (*freeze)(rn_model *, int64_t number, bool frozen);
    void (*restart_optimizer)(rn_model *, int64_t updates_so_far);
    /* Refuses a pass.start that cannot be, or gives the view of its values for such a batch. */
    rn_status (*plan_start)(rn_model *, int64_t start, const rn_tensor *batch, rn_tensor *values);

    /* These two return NULL and false past the last position. */
    const rn_named_tensor *(*tensor)(rn_model *, int64_t position);
    bool (*report)(rn_model *, int64_t position, rn_layer_report *);
    void (*profile)(rn_model *, bool on);

    rn_status (*attach)(rn_model *, const char *module, int32_t position, rn_module_hook *,
                        void *context, int64_t *handle);
    void (*detach)(rn_model *, int64_t handle);
    /* From now on batches are bytes, which must reach this attachment and nothing else. */
    void (*send_bytes_to)(rn_model *, int64_t handle);

    /* rn_blend and rn_normalize of <runner/hook.h>, on tensors that have been checked. */
    rn_status (*blend)(rn_model *, const rn_tensor *y, double a, const rn_tensor *x, double b);
    rn_status (*standardize)(rn_model *, const rn_tensor *to, const rn_tensor *bytes, int64_t axis,
                             const rn_tensor *mean, const rn_tensor *std);

    /* The model as it evaluates. The caller looks for errors on the stream. */
    rn_status (*write_onnx)(rn_model *, const rn_onnx_request *, FILE *);

    /* Once, after the weights are loaded. From then on the model evaluates in int8. */
    rn_status (*quantize)(rn_model *, const rn_int8_request *, rn_int8_result *);

    /* For reference docs: each layer type in turn, then NULL. The options last until the next call.
     */
    const char *(*layer_type)(int64_t position, const char **summary, const rn_option **);
} rn_model_descriptor;

#define RN_MODEL(name, state_size, ...) \
    RN_DESCRIBE(rn_model_descriptor, RN_KIND_MODEL, #name, state_size, __VA_ARGS__)

#endif

/* The engine. A config's lines become layers; layers and module hooks are compiled into nodes,
 * which are fused; and for each shape of input the nodes' memory is planned in one arena. */
#ifndef RUNNER_GRAPH_H
#define RUNNER_GRAPH_H

#include "core/base/text.h"
#include "settings.h"

#include <runner/private/model.h>

#define BACKEND(graph, operation, ...) \
    (graph)->backend->ops.operation((graph)->backend, __VA_ARGS__)

enum { MAX_LAYERS = 4096, MAX_ATTACHMENTS = 1024, MAX_INPUTS = 2, MAX_PARAMETERS = 4 };
enum { ARENA_ALIGNMENT = 64 };
enum { FROM_INPUT = -1, FROM_NOWHERE = -2 };

typedef struct graph graph;
typedef struct layer layer;
typedef struct node node;

/* ---- Layers: the model as defined ---- */

typedef enum filling { CONSTANT, UNIFORM, NORMAL } filling;

typedef struct parameter {
    rn_named_tensor shown;
    filling filling;
    double scale;  /* the constant, the bound, or the standard deviation */
    int64_t first; /* its place among the weights */
    bool trained, frozen, never_changes;
} parameter;

/* The parts of the block of weights, in order. The first two are trained. */
typedef enum region { WHOLE, SHARDED, MOVING, FIXED, ELSEWHERE } region;

/* What a node asks of the memory plan. */
typedef struct needs {
    bool input_for_backward, output_for_backward;
    bool can_replay; /* `forward` is cheap, and can run again during the backward pass */
    size_t saved, forward_scratch, backward_scratch;
    double flops; /* of the forward pass */
} needs;

typedef struct layer_type {
    const char *name, *summary;
    const rn_option *options; /* their struct starts with `const char *from` */
    size_t options_size;
    /* A block has only this: it adds the layers that it stands for. */
    rn_status (*expand)(graph *, const layer *);

    /* Optional: checks the options, and finds a second input. */
    rn_status (*check)(graph *, layer *);
    /* Optional: changes the output's shape, which starts as the input's. */
    rn_status (*shape)(graph *, node *);
    /* Optional: adds parameters, once the shapes are known. */
    rn_status (*declare)(graph *, layer *, const node *);
    needs (*needs)(const graph *, const node *); /* optional */
    rn_status (*forward)(graph *, node *);
    rn_status (*backward)(graph *, node *);
    /* Optional: whether other ranks wait for it, so that it must run even with no samples. */
    bool (*is_collective)(const graph *, const node *);
    bool can_add_to_gradient; /* honours `adds` for its first input */
} layer_type;

struct layer {
    const layer_type *type;
    const char *name;
    const rn_layer_line *line;
    void *options;
    int inputs[MAX_INPUTS]; /* earlier layers, FROM_INPUT or FROM_NOWHERE */
    parameter *parameters[MAX_PARAMETERS];
    int parameter_count;
    bool frozen;
    double rate_factor;
    int stage;
    float *split_statistics; /* of a batch norm: the splits' means, then their variances */
};

/* Consecutive layers. */
typedef struct module {
    int first, last;
} module;

typedef struct attachment {
    int64_t handle;
    const char *name;
    module module;
    int32_t position;
    rn_tap *call;
    void *context;
    bool detached;
} attachment;

/* ---- Nodes: the model as run ---- */

/* A part of the arena, in use from one moment to another. Node i runs forward at moment i, and
 * backward at the mirror image of that. */
typedef struct buffer {
    size_t bytes, offset;
    int first, last;
} buffer;

typedef struct value {
    rn_extent extent;
    int rank;
    int32_t dtype;
    bool needs_gradient;
    buffer data, gradient;
    buffer replayed; /* the data again, if it was not kept for the backward pass */
} value;

struct node {
    const layer_type *type;
    layer *layer;
    node *in[MAX_INPUTS];
    value out;
    int stage;

    /* Layers fused into a batch norm. A second input is a residual. */
    bool relu;
    const layer *pool;
    char label[40];

    /* A module hook's nodes, at the module's entry and exit. */
    const attachment *attachment;
    node *partner;
    bool is_exit;

    buffer saved, forward_scratch, backward_scratch;
    bool adds[MAX_INPUTS];    /* a later node has already written that input's gradient */
    buffer spare[MAX_INPUTS]; /* where the gradient goes first, if the layer cannot add */
    needs needs;
    double forward_seconds, backward_seconds;
};

/* Ranks that do something together. */
typedef struct team {
    graph *graph;
    rn_group group;
    void *link; /* the back end's own way between them, if it has one */
} team;

struct graph {
    settings settings;
    pool pool;
    rn_model *model;
    rn_backend *backend;
    const rn_model_spec *spec;
    layer *layers;
    int layer_count;

    parameter **parameters;
    int parameter_count;
    int64_t ends[ELSEWHERE]; /* of each region, in floats */
    float *weights, *gradients, *moments[2];
    rn_named_tensor *optimizer_state;
    int state_count;
    rn_segment *segments;
    int segment_count;
    float *split_statistics;
    int64_t split_count; /* floats */
    float *class_weights;
    rn_health *health;

    attachment *attachments;
    int attachment_count;
    int64_t last_handle, bytes_handle;

    node *nodes; /* the input, then the rest in order, ending with the logits */
    int node_count;
    node *first_own, *last_own; /* those of this rank's stage */
    bool stale;                 /* the nodes must be compiled again */
    bool planned, training, going_backward;
    rn_pass pass; /* of the current plan */
    int64_t most_splits;
    buffer labels, targets, loss_scratch;
    bool has_targets;
    rn_tensor batch;
    int micro_batch;                   /* the one that the nodes are laid out for */
    int64_t grid_rows;                 /* its samples on the whole grid */
    size_t laid_out_bytes, slot_bytes; /* the arena has a slot for each micro-batch */
    size_t planned_bytes, largest_plan, arena_bytes;
    char *arena;
    int64_t step; /* the latest in training */
    bool profiling;

    team world, data;              /* all ranks, and those of this stage */
    team replicas, block_replicas; /* that hold the same whole weights, and the same blocks */
    team grid, rows;               /* that share linear layers, and rows of their scores */
    int64_t *grid_samples;         /* in the batch, by place on the grid */
    int64_t unsummed;              /* the gradients before this have yet to be sent */
    float *staging;                /* three strips of host memory */
    bool staging_failed;
};

/* define.c */
rn_status define(graph *);
const layer_type *layer_type_at(int64_t position);
/* Adds a layer from text such as "conv out=8". */
rn_status append_layer(graph *, const rn_layer_line *, const char *name, const char *text);
rn_status find_module(graph *, const char *name, module *);
rn_status find_source(graph *, const char *name, int *source);
char *format(graph *, const char *format, ...) RN_PRINTF(2); /* lasts as long as the model */
/* Puts the layer's place and name before a reason. */
rn_status blame(const layer *, rn_status);

/* compile.c, fuse.c, shapes.c and plan.c */
rn_status compile(graph *, bool with_fusion);
void fuse(graph *);
bool is_too_large(rn_extent);
rn_status infer_shapes(graph *, const rn_tensor *input, bool declare);
rn_status plan(graph *, const rn_tensor *batch, rn_pass);
rn_status select_micro_batch(graph *, int part);

/* arena.c */
rn_status place_buffers(graph *);
rn_status fit_arena(graph *);

/* parameters.c, initialize.c and optimizer.c */
rn_status add_parameter(graph *, layer *, const char *suffix, int32_t role, rn_tensor shape,
                        filling, double scale);
region region_of(const parameter *);
rn_status lay_out_parameters(graph *);
/* Zeroed. `pointer` is the address of the pointer to set, which is NULL after a failure. */
rn_status take_backend_memory(graph *, size_t bytes, void *pointer);
rn_status allocate_parameters(graph *);
void initialize(graph *, const parameter *); /* its memory is zero */
int moment_count(const graph *);
rn_status allocate_optimizer(graph *);
void update(graph *, double rate, int64_t number);

/* layers/batchnorm.c */
rn_status allocate_splits(graph *);
rn_status check_norms(graph *, const rn_tensor *input, int64_t splits);

/* execute.c */
rn_status forward(graph *, const rn_tensor *batch, rn_pass, rn_tensor *logits);
rn_status backward(graph *);

/* loss.c */
rn_status check_class_weights(graph *);
rn_status upload_class_weights(graph *);
rn_status measure_loss(graph *, const int32_t *labels, const float *targets, double gradient_scale);

/* Zeroed, and as lasting as the model; or NULL, with the reason recorded. */
static inline void *host_memory(graph *self, size_t bytes)
{
    void *memory = pool_alloc(&self->pool, 1, bytes);

    if (!memory)
        explain("out of memory");
    return memory;
}

static inline node *last_node(const graph *self)
{
    return &self->nodes[self->node_count - 1];
}

static inline int forward_moment(const graph *self, const node *node)
{
    return (int)(node - self->nodes);
}

static inline int backward_moment(const graph *self, const node *node)
{
    return 2 * self->node_count - forward_moment(self, node);
}

/* Taps and handovers name a layer too, but do not do its work. */
static inline int parameters_in(const node *node)
{
    return node->type == node->layer->type ? node->layer->parameter_count : 0;
}

static inline bool is_trained(const node *node)
{
    return parameters_in(node) && node->layer->parameters[0]->trained;
}

static inline bool has_logits(const graph *self)
{
    return self->last_own == last_node(self);
}

static inline bool is_own(const graph *self, const node *node)
{
    return node->stage == self->spec->layout->stage;
}

/* Whether it has anything to do for the current micro-batch. */
static inline bool is_busy(const graph *self, const node *node)
{
    return node->out.extent.n > 0 ||
           (node->type->is_collective && node->type->is_collective(self, node));
}

static inline int micro_batch_count(const graph *self)
{
    return self->spec->layout->micro_batches;
}

/* The current micro-batch's samples, among those of one place on the grid. */
static inline rn_span micro_batch_of(const graph *self, int place)
{
    return rn_part_of(self->grid_samples[place], self->pass.splits, self->micro_batch,
                      micro_batch_count(self));
}

static inline rn_span own_micro_batch(const graph *self)
{
    return micro_batch_of(self, self->spec->layout->place);
}

/* Where those start in the batch of all ranks. */
static inline int64_t first_sample(const graph *self)
{
    return self->pass.first + own_micro_batch(self).first;
}

static inline void *address(const graph *self, const buffer *buffer)
{
    const size_t slot = (size_t)self->micro_batch * self->slot_bytes;

    return buffer->bytes ? self->arena + slot + buffer->offset : NULL;
}

static inline void *input_on_host(const graph *self)
{
    return rn_slice(&self->batch, own_micro_batch(self).first, 0).data;
}

static inline void *data_of(const graph *self, const node *node)
{
    if (self->going_backward && node->out.replayed.bytes)
        return address(self, &node->out.replayed);
    return node == self->nodes && !node->out.data.bytes ? input_on_host(self)
                                                        : address(self, &node->out.data);
}

/* Of the whole batch. Those of several micro-batches are joined after the last slot. */
static inline float *logits_of(const graph *self)
{
    const size_t slots = (size_t)micro_batch_count(self);

    return slots == 1 ? data_of(self, last_node(self))
                      : (void *)(self->arena + slots * self->slot_bytes);
}

static inline float *gradient_of(const graph *self, const node *node)
{
    return address(self, &node->out.gradient);
}

/* Where a node puts the gradient of one of its inputs; NULL if that is not wanted. */
static inline float *input_gradient(const graph *self, const node *node, int input)
{
    if (node->spare[input].bytes)
        return address(self, &node->spare[input]);
    return node->in[input] ? gradient_of(self, node->in[input]) : NULL;
}

static inline rn_tensor view_of(const graph *self, const node *node, void *data, int32_t dtype)
{
    return rn_view_of(data, dtype, self->backend->device, node->out.extent, node->out.rank);
}

static inline size_t float_bytes(const node *node)
{
    return (size_t)rn_volume(node->out.extent) * sizeof(float);
}

#endif

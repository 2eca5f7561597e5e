/* For hooks that work with the network itself: its layers, freezing, further passes, and further
 * terms of the loss. From ABI 1.1 on. None of this is for use inside a module callback. */
#ifndef RUNNER_NETWORK_EXTENSION_H
#define RUNNER_NETWORK_EXTENSION_H

#include <runner/hook.h>

#define RN_NETWORK "runner.network/1"

typedef struct rn_layer_info {
    uint64_t size;
    const char *name; /* as rn_attach and rn_freeze take it */
    const char *type;
    const char *section; /* NAME in [model.NAME] */
    rn_tensor output;    /* the shape for one sample of the configured size, in PyTorch's order */
    int64_t grid[2];     /* of a map, or of tokens that were cut from one: its height and width */
    int64_t grid_start;  /* of such tokens: how many come first that are no part of it */
    int64_t depth;       /* 0 before the first block, then the block's number, as for layer_decay */
    int32_t has_weights;
    int32_t is_frozen; /* by model.freeze, and so for the whole run */
    int32_t is_scorer; /* its weight is the last matrix: it turns the features into logits */
    int32_t is_cut;    /* nothing but its output passes from here to the later layers */
    int32_t is_random; /* it draws in training, as a dropout does */
    int32_t is_hooked; /* just now, some hook is attached to a module that starts with it */
    int64_t is_paused; /* just now, by some hook's rn_freeze */
    int64_t input_count;
    int64_t inputs[8]; /* the positions of the layers that it reads; -1 is the batch */
} rn_layer_info;

/* What a further pass is for. With none of these it evaluates, and only hooks see gradients. */
enum {
    /* Dropout and batch norm act as in this training step. Running statistics stay as they are. */
    RN_AS_TRAINING = 1,
    RN_TO_WEIGHTS = 2, /* it adds to the weights' gradients, in a step and before its update */
    RN_TO_INPUT = 4,   /* the backward pass finds the batch's gradient; not in a pipeline */
    RN_NEW_DRAWS = 8,  /* with RN_AS_TRAINING, during a step: dropout draws other masks each time */
};

/* A further term of the training loss, for this rank's samples. All is in host memory. */
typedef struct rn_loss_term {
    uint64_t size;
    const float *logits; /* step->count x classes */
    /* Add the sum of the samples' terms, and its gradient for each logit. The host averages. */
    double value;
    float *gradient;
    int64_t is_further; /* the pass is some hook's, and step->batch shows that pass's batch */
} rn_loss_term;

typedef rn_status rn_term_callback(rn_hook *, const rn_step *, rn_loss_term *);

/* Described below, under the same names with "rn_" in front. */
typedef struct rn_network {
    const rn_layer_info *(*layer_at)(rn_hook *, int64_t position);
    rn_status (*freeze)(rn_hook *, const char *module, int32_t frozen);
    rn_status (*begin_pass)(rn_hook *, const rn_tensor *batch, uint32_t purpose,
                            const rn_tensor **logits);
    rn_status (*end_pass)(rn_hook *, const rn_tensor *logit_gradient, double *loss,
                          const rn_tensor **batch_gradient);
    rn_status (*add_loss_term)(rn_hook *, double share, rn_term_callback *);
    rn_status (*forward_to)(rn_hook *, const rn_tensor *batch, const char *layer,
                            const rn_tensor **output);
    rn_status (*start_after)(rn_hook *, const char *layer, const rn_tensor **output);
    rn_status (*visit)(rn_hook *, int32_t phase, int64_t batch, rn_callback *, int32_t *finished);
    rn_status (*sample_input)(rn_hook *, int32_t phase, int64_t sample, rn_tensor *batch);
    rn_status (*restart_optimizer)(rn_hook *);
} rn_network;

/* Every layer in turn, from position 0 and with blocks written out; then NULL. Good for the whole
 * run, from `create` on. */
static inline const rn_layer_info *rn_layer_at(rn_hook *hook, int64_t position)
{
    const rn_network *network = (const rn_network *)rn_extension(hook, RN_NETWORK);

    return network ? network->layer_at(hook, position) : NULL;
}

/* Stops or resumes the training of a [model.NAME] section, a layer, or the layers under a dotted
 * prefix, as model.freeze would: weights, statistics and the optimizer's state stay as they are.
 * Call it on all ranks, from before_run on, but not between a step's forward pass and its update.
 * The gradients stay at zero. Under train.accumulate, what is unfrozen between two updates gets the
 * gradient of the remaining batches only. Checkpoints remember it. Outside training it does
 * nothing. */
static inline rn_status rn_freeze(rn_hook *hook, const char *module, bool frozen)
{
    RN_NEED_EXTENSION(hook, rn_network, network, RN_NETWORK);
    return network->freeze(hook, module, frozen);
}

/* Between steps, on all ranks: the optimizer forgets its state, as if no update had been made. */
static inline rn_status rn_restart_optimizer(rn_hook *hook)
{
    RN_NEED_EXTENSION(hook, rn_network, network, RN_NETWORK);
    return network->restart_optimizer(hook);
}

/* A forward pass that rn_end_pass can follow, in any job. `batch` is step->batch, or a tensor like
 * it. `logits` are good until the next pass. The step's own logits and loss stay as they are. With
 * RN_AS_TRAINING or RN_TO_WEIGHTS, or on a split model, every rank must make both calls. */
static inline rn_status rn_begin_pass(rn_hook *hook, const rn_tensor *batch, uint32_t purpose,
                                      const rn_tensor **logits)
{
    RN_NEED_EXTENSION(hook, rn_network, network, RN_NETWORK);
    return network->begin_pass(hook, batch, purpose, logits);
}

/* The backward pass of the latest rn_begin_pass, from this gradient of its logits, taken as it is:
 * to weigh as much as the run's loss, divide by step->total and by train.accumulate.
 *
 * If that is NULL, it is the gradient of the run's loss on the step's labels, which a prediction
 * lacks, and `loss` gets that loss; otherwise NaN. With RN_AS_TRAINING or RN_TO_WEIGHTS it is the
 * training loss. Without, it is the mean over this rank's samples, with no class weights.
 *
 * Hooks at RN_BACKWARD are called, and weights' gradients are summed over the ranks.
 * `batch_gradient` is for RN_TO_INPUT, and is good until the next pass. Either may be NULL. */
static inline rn_status rn_end_pass(rn_hook *hook, const rn_tensor *logit_gradient, double *loss,
                                    const rn_tensor **batch_gradient)
{
    RN_NEED_EXTENSION(hook, rn_network, network, RN_NETWORK);
    return network->end_pass(hook, logit_gradient, loss, batch_gradient);
}

/* In `create`, on all ranks: the training loss becomes (1 - share) times the config's loss, plus
 * what the callback adds. It is called between each training pass's forward and backward halves,
 * where this rank has logits. A share of 0 simply adds a term. */
static inline rn_status rn_add_loss_term(rn_hook *hook, double share, rn_term_callback *callback)
{
    RN_NEED_EXTENSION(hook, rn_network, network, RN_NETWORK);
    return network->add_loss_term(hook, share, callback);
}

/* As rn_forward, but it stops at that layer and gives its output. Not in a pipeline. */
static inline rn_status rn_forward_to(rn_hook *hook, const rn_tensor *batch, const char *layer,
                                      const rn_tensor **output)
{
    RN_NEED_EXTENSION(hook, rn_network, network, RN_NETWORK);
    return network->forward_to(hook, batch, layer, output);
}

/* At before_train_iter or before_val_iter: this step skips the layers up to a frozen one that
 * `is_cut`. The hook fills `output`, in host memory, with what that layer would have given. It is
 * laid out as rn_forward_to lays it out, one sample after another. Not in a pipeline. */
static inline rn_status rn_start_after(rn_hook *hook, const char *layer, const rn_tensor **output)
{
    RN_NEED_EXTENSION(hook, rn_network, network, RN_NETWORK);
    return network->start_after(hook, layer, output);
}

/* Between steps, on all ranks: loads every sample of RN_TRAIN or RN_VAL as evaluation would, in
 * order and `batch` at a time, and calls back with this rank's part of each batch. The model does
 * not run unless the callback runs it. If a signal cuts it short, `finished` is 0: return RN_OK,
 * and the run is saved and stops. At a new run's before_train, nothing is saved. */
static inline rn_status rn_visit(rn_hook *hook, int32_t phase, int64_t batch, rn_callback *callback,
                                 int32_t *finished)
{
    RN_NEED_EXTENSION(hook, rn_network, network, RN_NETWORK);
    return network->visit(hook, phase, batch, callback, finished);
}

/* One sample as evaluation prepares it: a tensor like step->batch, in memory that the host frees
 * when the callback returns. Any rank may call it alone. */
static inline rn_status rn_sample_input(rn_hook *hook, int32_t phase, int64_t sample,
                                        rn_tensor *batch)
{
    RN_NEED_EXTENSION(hook, rn_network, network, RN_NETWORK);
    return network->sample_input(hook, phase, sample, batch);
}

#endif

/* A loss: what training makes smaller, and how logits become scores.
 *
 *     [train]
 *     loss = focal
 *
 *     [loss.focal]
 *     gamma = 2
 *
 * It sees one sample at a time. The host takes the mean over the batch on all ranks, weighted as
 * PyTorch weights its cross entropy, and scales the gradient for accumulation. */
#ifndef RUNNER_LOSS_H
#define RUNNER_LOSS_H

#include <runner/instance.h>

typedef struct rn_loss_call {
    uint64_t size;
    int64_t classes; /* each array has so many values */
    const float *logits;
    /* Probabilities: one-hot for the label, unless train.label_smoothing or a hook such as mixup
     * has spread them. A loss that reads these, and not the label, works with both.
     * For tags, each one's own probability; for numbers, the standardised ones. */
    const float *targets;
    const float *class_weights; /* of train.class_weights; all 1 without it, and in evaluation */
    int32_t label;
    int32_t training;
    /* The loss sets these, which start at zero. */
    double value;
    float *gradient; /* of the value, for each logit */
} rn_loss_call;

enum { RN_CROSS_ENTROPY_KERNEL = 1 };

struct rn_onnx; /* in <runner/onnx.h> */

typedef struct rn_loss_descriptor {
    RN_INSTANCE_FIELDS;
    rn_status (*measure)(rn_instance *, rn_loss_call *);
    /* The link: the logarithm of each class's score. Without it, scores are the logits' softmax, or
     * for tags each one's sigmoid. A regression has none. With it, the loss and its options are
     * part of the model, and `predict` loads them. */
    void (*log_scores)(rn_instance *, const float *logits, double *log_scores);
    /* Optional, beside a link: logits that have these scores. TTA needs it to average scores. */
    void (*logits_for)(rn_instance *, const double *log_scores, float *logits);
    /* Optional, beside a link: writes it. The input is the logits; it returns the scores' name. */
    const char *(*to_onnx)(rn_instance *, struct rn_onnx *);
    /* 0; or a kernel of the back ends that computes the same as `measure`, for the host to use
     * where it can. */
    int64_t kernel;
    uint64_t tasks; /* as a hook's; 0 is RN_SINGLE_LABEL alone */
} rn_loss_descriptor;

/* Exports a loss. `state_size` is that of the struct its options fill, or 0. */
#define RN_LOSS(name, state_size, ...) \
    RN_DESCRIBE(rn_loss_descriptor, RN_KIND_LOSS, #name, state_size, __VA_ARGS__)

/* The logarithm of the sum of the logits' exponentials. Each logit less this is its log-softmax. */
static inline double rn_log_sum_exp(const float *logits, int64_t count)
{
    double highest = logits[0], total = 0;

    for (int64_t i = 1; i < count; i++)
        highest = logits[i] > highest ? logits[i] : highest;
    for (int64_t i = 0; i < count; i++)
        total += exp(logits[i] - highest);
    return highest + log(total);
}

/* The logarithm of a tag's score. That of its absence is rn_log_sigmoid(-logit). */
static inline double rn_log_sigmoid(double logit)
{
    return (logit < 0 ? logit : 0) - log1p(exp(-fabs(logit)));
}

#endif

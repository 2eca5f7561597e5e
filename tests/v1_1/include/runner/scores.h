/* From the model's logits to the scores of the classes. The model's loss decides how one becomes
 * the other, so a hook that reads scores here, and takes no softmax of its own, suits every loss.
 */
#ifndef RUNNER_SCORES_H
#define RUNNER_SCORES_H

#include <runner/hook.h>

#define RN_SCORES "runner.scores/1"

/* What a model that had not learnt from a training sample said of it. This struct never grows. */
typedef struct rn_held_out {
    int32_t predicted; /* -1 if there is no such answer */
    float score;       /* of that class */
    float label_score; /* of the sample's own */
} rn_held_out;

typedef struct rn_scores {
    /* The natural logarithm of each class's score, from one sample's logits in host memory. They
     * are NaN if the logits give no scores. The host owns them until any hook's next call of this.
     * From before_run on. */
    const double *(*log_scores)(rn_hook *, const float *logits);
    /* The way back: logits that have these scores. It refuses if the loss does not know it. */
    rn_status (*logits_for)(rn_hook *, const double *log_scores, float *logits);
    /* For a hook that cross-validates: one for each training sample, on all ranks, for the metrics
     * and the report to use at the next save. They must last until the hook's `destroy`. */
    void (*offer_held_out)(rn_hook *, const rn_held_out *);
    const rn_held_out *(*held_out)(rn_hook *); /* NULL until some are offered */
    /* The same two for tags and numbers: samples x classes, as `values` would give them. A sample
     * with no answer has NaNs. */
    void (*offer_held_out_values)(rn_hook *, const float *);
    const float *(*held_out_values)(rn_hook *);
    /* What a user is told, for any task: the score of each class or tag, or each number in the
     * user's units. Owned as log_scores are, which in a regression are just the logits. */
    const double *(*values)(rn_hook *, const float *logits);
    /* On all ranks: replaces run->thresholds, which start at 0.5. Checkpoints and the model hold
     * them. */
    void (*set_thresholds)(rn_hook *, const double *);
} rn_scores;

/* NULL on a host of ABI 1.0: compile with -DRN_ABI_NEEDED=1 to rule that out. */
static inline const rn_scores *rn_model_scores(rn_hook *hook)
{
    return (const rn_scores *)rn_extension(hook, RN_SCORES);
}

#endif

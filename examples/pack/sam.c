/* A hook with a second pass: Foret's sharpness-aware minimisation. It moves the weights a short way
 * uphill, and the update uses the gradient that it finds there. Under train.accumulate each batch
 * climbs by its own gradient. The loss and batch norm's statistics are those of the first pass. */
#include <runner/config.h>
#include <runner/network.h>

#include <math.h>

enum { MAX_WEIGHTS = 8192 };

typedef struct {
    double rho;
    bool is_due;
    /* For each weight: its value before the climb, and the gradient of this update's earlier
     * batches. */
    const rn_tensor *homes[MAX_WEIGHTS], *earlier[MAX_WEIGHTS];
} sam;

static const rn_option options[] = {
    RN_REAL(sam, rho, "0.05", "The length of the step uphill.", .range = "[0, inf)"),
    RN_OPTIONS_END,
};

/* Sets the gradient so far aside, so that this batch's is seen alone. */
static rn_status before_train_iter(rn_hook *hook, const rn_step *step)
{
    sam *self = rn_state(hook);
    const rn_config *config = rn_config_of(hook);
    const bool continues = step->iter % (int64_t)config->number(config, "train.accumulate", 0) > 0;
    const rn_weight *weight;

    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++) {
        if (!weight->gradient)
            continue;
        if (i >= MAX_WEIGHTS)
            return rn_fail(hook, "the model has more than %d weights", MAX_WEIGHTS);
        if (!self->homes[i]) {
            RN_TRY(rn_new_tensor(hook, weight->value, &self->homes[i]));
            RN_TRY(rn_new_tensor(hook, weight->gradient, &self->earlier[i]));
        }
        if (continues)
            RN_TRY(rn_swap(hook, weight->gradient, self->earlier[i]));
    }
    self->is_due = true;
    return RN_OK;
}

static rn_status add_squares(rn_hook *hook, double *squares)
{
    const rn_tensor total = rn_vector(squares, RN_F64, 1);
    const rn_weight *weight;
    rn_tensor copy;

    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++)
        if (weight->gradient && !weight->is_copy) {
            RN_TRY(rn_fetch(hook, weight->gradient, RN_F32, &copy));
            for (const float *value = copy.data, *end = value + rn_elements(&copy); value < end;
                 value++)
                *squares += (double)*value * *value;
        }
    return rn_sum_over(hook, "world", &total);
}

/* At after_backward, or at after_train_iter for a batch that no update follows. */
static rn_status climb(rn_hook *hook, const rn_step *step)
{
    sam *self = rn_state(hook);
    const rn_weight *weight;
    const rn_tensor *logits;
    double squares = 0;

    if (!self->is_due)
        return RN_OK;
    self->is_due = false;
    RN_TRY(add_squares(hook, &squares));
    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++)
        if (weight->gradient) {
            RN_TRY(rn_copy(hook, self->homes[i], weight->value));
            RN_TRY(rn_blend(hook, weight->value, 1, weight->gradient,
                            self->rho / (sqrt(squares) + 1e-12)));
            RN_TRY(rn_copy(hook, weight->gradient, self->earlier[i]));
            RN_TRY(rn_blend(hook, self->earlier[i], 0, self->homes[i], 0));
        }
    RN_TRY(rn_begin_pass(hook, step->batch, RN_AS_TRAINING | RN_TO_WEIGHTS, &logits));
    RN_TRY(rn_end_pass(hook, NULL, NULL, NULL));
    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++)
        if (weight->gradient)
            RN_TRY(rn_copy(hook, weight->value, self->homes[i]));
    return RN_OK;
}

RN_HOOK(sam, .summary = "Seek flat minima, at the cost of a second pass.", .options = options,
        .priority = "very_high", .before_train_iter = before_train_iter, .after_backward = climb,
        .after_train_iter = climb, .tasks = RN_ANY_TASK);

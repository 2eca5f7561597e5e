/* PyTorch's clip_grad_norm_, followed by its SGD or AdamW. */
#include "kernels.h"

#include <math.h>

static double squared_norm(const rn_update *op)
{
    double squares = 0;

    for (const rn_segment *s = op->segments; s < op->segments + op->segment_count; s++)
        for (int64_t i = s->first; !s->is_copy && i < s->first + s->count; i++)
            squares += (double)op->gradients[i] * op->gradients[i];
    return squares;
}

bool reference_judge_gradient(const rn_update *op, double squares, double *clip)
{
    rn_combine(op->across, &squares, 1, RN_SUM);
    if (op->health->bad_step != 0)
        return false;
    const double norm = sqrt(squares);

    op->health->gradient_norm = (float)norm;
    if (!isfinite(op->health->gradient_norm)) {
        op->health->bad_step = op->step;
        return false;
    }
    *clip = op->clip_norm > 0 ? fmin(1, op->clip_norm / (norm + 1e-6)) : 1;
    return true;
}

static void step_sgd(const rn_update *op, int64_t i, double gradient, double rate, double decay)
{
    double direction = gradient + decay * op->weights[i];

    if (op->momentum != 0) {
        const double velocity = op->momentum * op->first_moment[i] + direction;

        op->first_moment[i] = (float)velocity;
        direction = op->nesterov ? direction + op->momentum * velocity : velocity;
    }
    op->weights[i] = (float)(op->weights[i] - rate * direction);
}

static void step_adamw(const rn_update *op, int64_t i, double gradient, double rate, double decay)
{
    const double first = op->beta1 * op->first_moment[i] + (1 - op->beta1) * gradient;
    const double second = op->beta2 * op->second_moment[i] + (1 - op->beta2) * gradient * gradient;
    const double mean = first / (1 - pow(op->beta1, (double)op->number));
    const double spread = sqrt(second / (1 - pow(op->beta2, (double)op->number)));

    op->first_moment[i] = (float)first;
    op->second_moment[i] = (float)second;
    op->weights[i] =
        (float)(op->weights[i] * (1 - rate * decay) - rate * mean / (spread + op->eps));
}

void reference_update(rn_backend *backend, const rn_update *op)
{
    double clip;

    (void)backend;
    if (!reference_judge_gradient(op, squared_norm(op), &clip))
        return;
    for (const rn_segment *s = op->segments; s < op->segments + op->segment_count; s++)
        for (int64_t i = s->first; i < s->first + s->count; i++) {
            const double gradient = clip * op->gradients[i], rate = op->rate * s->rate_factor;

            if (op->optimizer == RN_ADAMW)
                step_adamw(op, i, gradient, rate, s->weight_decay);
            else
                step_sgd(op, i, gradient, rate, s->weight_decay);
            op->gradients[i] = 0;
        }
}

/* RMSprop: each value's step is divided by the recent size of its gradient. */
#include <runner/optimizer.h>

typedef struct {
    double alpha, eps;
} state;

static const rn_option options[] = {
    RN_REAL(state, alpha, "0.99", "How much of the average is kept.", .range = "[0, 1)"),
    RN_REAL(state, eps, "1e-8", "Added to the divisor.", .range = "(0, inf)"),
    RN_OPTIONS_END,
};

static rn_status step(rn_instance *optimizer, const rn_optimizer_call *call)
{
    const state *self = rn_state(optimizer);
    float *average = call->states[0];

    for (int64_t i = 0; i < call->count; i++) {
        const double gradient = call->gradient[i] + call->weight_decay * call->weights[i];

        average[i] = (float)(self->alpha * average[i] + (1 - self->alpha) * gradient * gradient);
        call->weights[i] -= (float)(call->rate * gradient / (sqrtf(average[i]) + self->eps));
    }
    return RN_OK;
}

RN_OPTIMIZER(THE_NAME, sizeof(state), .summary = "RMSprop.", .options = options,
             .states = "square_avg", .is_elementwise = 1, .step = step);

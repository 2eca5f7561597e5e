/* An optimizer: Chen's Lion, which moves every weight by the same distance, in the direction of its
 * momentum. Give it a tenth to a third of AdamW's rate, and that much more weight decay. */
#include <runner/optimizer.h>

typedef struct {
    rn_reals betas;
} lion;

static const rn_option options[] = {
    RN_REALS(lion, betas, "0.9, 0.99",
             "The average's share in the direction, and in the next average.", .range = "[0, 1)"),
    RN_OPTIONS_END,
};

static rn_status create(rn_instance *optimizer)
{
    const lion *self = rn_state(optimizer);

    return self->betas.count == 2 ? RN_OK : rn_refuse(optimizer, "betas takes two numbers");
}

static rn_status step(rn_instance *optimizer, const rn_optimizer_call *call)
{
    const lion *self = rn_state(optimizer);
    const float beta1 = (float)rn_momentum(call, self->betas.items[0]);
    const float beta2 = (float)self->betas.items[1], rate = (float)call->rate;
    const float kept = (float)(1 - call->rate * call->weight_decay);
    float *average = call->states[0];

    for (int64_t i = 0; i < call->count; i++) {
        const float direction = beta1 * average[i] + (1 - beta1) * call->gradient[i];

        call->weights[i] =
            kept * call->weights[i] - rate * (float)((direction > 0) - (direction < 0));
        average[i] = beta2 * average[i] + (1 - beta2) * call->gradient[i];
    }
    return RN_OK;
}

RN_OPTIMIZER(lion, sizeof(lion), .summary = "Step by the sign of the momentum.", .options = options,
             .states = "exp_avg", .is_elementwise = true, .create = create, .step = step);

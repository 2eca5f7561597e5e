/* PyTorch's SGD. Its keys are among the others of [train]. */
#include <runner/optimizer.h>

typedef struct {
    double momentum;
    bool nesterov;
} sgd;

static rn_status create(rn_instance *optimizer)
{
    const rn_config *config = rn_config_of(optimizer);

    *(sgd *)rn_state(optimizer) = (sgd){config->number(config, "train.momentum", 0),
                                        config->number(config, "train.nesterov", 0) == 1};
    return RN_OK;
}

static rn_status step(rn_instance *optimizer, const rn_optimizer_call *call)
{
    const sgd *self = rn_state(optimizer);
    const double momentum = rn_momentum(call, self->momentum);
    float *weights = call->weights, *velocities = call->states[0];

    for (int64_t i = 0; i < call->count; i++) {
        double direction = call->gradient[i] + call->weight_decay * weights[i];

        if (momentum != 0) {
            const double velocity = momentum * velocities[i] + direction;

            velocities[i] = (float)velocity;
            direction = self->nesterov ? direction + momentum * velocity : velocity;
        }
        weights[i] = (float)(weights[i] - call->rate * direction);
    }
    return RN_OK;
}

static void name_kernel(rn_instance *optimizer, rn_optimizer_kernel *kernel)
{
    const sgd *self = rn_state(optimizer);

    kernel->kernel = RN_SGD_KERNEL;
    kernel->momentum = self->momentum;
    kernel->nesterov = self->nesterov;
}

RN_OPTIMIZER(sgd, sizeof(sgd),
             .summary = "Gradient descent with train.momentum and train.nesterov.",
             .states = "momentum_buffer", .is_elementwise = 1, .rate_follows_batch = 1,
             .create = create, .step = step, .name_kernel = name_kernel);

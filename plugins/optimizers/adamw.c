/* PyTorch's AdamW. Its keys are among the others of [train]. */
#include <runner/optimizer.h>

typedef struct {
    double beta1, beta2, eps;
} adamw;

static rn_status create(rn_instance *optimizer)
{
    const rn_config *config = rn_config_of(optimizer);

    *(adamw *)rn_state(optimizer) =
        (adamw){config->number(config, "train.betas", 0), config->number(config, "train.betas", 1),
                config->number(config, "train.eps", 0)};
    return RN_OK;
}

static rn_status step(rn_instance *optimizer, const rn_optimizer_call *call)
{
    const adamw *self = rn_state(optimizer);
    const double beta1 = rn_momentum(call, self->beta1), beta2 = self->beta2;
    const double rate = call->rate / (1 - pow(beta1, (double)call->number));
    const double correction = 1 / (1 - pow(beta2, (double)call->number));
    const double kept = 1 - call->rate * call->weight_decay;
    float *weights = call->weights, *means = call->states[0], *squares = call->states[1];

    for (int64_t i = 0; i < call->count; i++) {
        const double gradient = call->gradient[i];
        const double mean = beta1 * means[i] + (1 - beta1) * gradient;
        const double square = beta2 * squares[i] + (1 - beta2) * gradient * gradient;

        means[i] = (float)mean;
        squares[i] = (float)square;
        weights[i] =
            (float)(kept * weights[i] - rate * mean / (sqrt(square * correction) + self->eps));
    }
    return RN_OK;
}

static void name_kernel(rn_instance *optimizer, rn_optimizer_kernel *kernel)
{
    const adamw *self = rn_state(optimizer);

    kernel->kernel = RN_ADAMW_KERNEL;
    kernel->momentum = self->beta1;
    kernel->beta2 = self->beta2;
    kernel->eps = self->eps;
}

RN_OPTIMIZER(adamw, sizeof(adamw),
             .summary = "Adam with decoupled weight decay, train.betas and train.eps.",
             .states = "exp_avg, exp_avg_sq", .is_elementwise = 1, .create = create, .step = step,
             .name_kernel = name_kernel);

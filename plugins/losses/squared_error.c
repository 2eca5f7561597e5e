/* PyTorch's MSELoss on the standardised numbers; with `delta`, twice its HuberLoss. */
#include <runner/loss.h>

typedef struct {
    double delta;
} squared_error;

static const rn_option options[] = {
    RN_REAL(squared_error, delta, "",
            "An error of more standard deviations than this counts linearly, as in Huber's loss.",
            .range = "(0, inf)"),
    RN_OPTIONS_END,
};

static rn_status measure(rn_instance *loss, rn_loss_call *call)
{
    const double delta = ((const squared_error *)rn_state(loss))->delta;

    for (int64_t c = 0; c < call->classes; c++) {
        const double weight = call->class_weights[c] / (double)call->classes;
        const double error = (double)call->logits[c] - call->targets[c];
        const double bounded = fabs(error) > delta ? copysign(delta, error) : error;

        call->value += weight * bounded * (2 * error - bounded);
        call->gradient[c] = (float)(2 * weight * bounded);
    }
    return RN_OK;
}

RN_LOSS(squared_error, sizeof(squared_error),
        .summary = "The mean squared error of the standardised numbers.", .options = options,
        .measure = measure, .tasks = RN_TASK(RN_REGRESSION));

#include <runner/hook.h>

#include <math.h>

typedef struct {
    int64_t interval;
} gradient_stats;

static const rn_option options[] = {
    RN_INT(gradient_stats, interval, "10", "Iterations between measurements.", .range = "[1, inf)"),
    RN_OPTIONS_END,
};

typedef struct {
    double squares, largest;
} figures;

static rn_status measure(rn_hook *hook, const rn_tensor *gradient, figures *own)
{
    rn_tensor copy;

    RN_TRY(rn_fetch(hook, gradient, RN_F32, &copy));
    const float *values = copy.data;

    for (int64_t i = rn_elements(&copy); i-- > 0;) {
        own->squares += (double)values[i] * values[i];
        own->largest = fmax(own->largest, fabsf(values[i]));
    }
    return RN_OK;
}

static rn_status after_backward(rn_hook *hook, const rn_step *step)
{
    const gradient_stats *self = rn_state(hook);
    figures own = {0}, total = {0};
    const rn_weight *weight;
    uint64_t size;
    void *all;

    if ((step->iter + 1) % self->interval != 0)
        return RN_OK;
    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++)
        if (weight->gradient && !weight->is_copy)
            RN_TRY(measure(hook, weight->gradient, &own));
    /* The model may be spread over several ranks. */
    RN_TRY(rn_gather(hook, "world", &own, sizeof own, &all, &size));
    for (const figures *one = all; size > 0; one++, size -= sizeof *one)
        total = (figures){total.squares + one->squares, fmax(total.largest, one->largest)};
    RN_TRY(rn_publish(hook, RN_TRAIN, "grad_norm", sqrt(total.squares)));
    return rn_publish(hook, RN_TRAIN, "grad_max", total.largest);
}

RN_HOOK(gradient_stats, .summary = "Log the gradient's norm and its largest value.",
        .options = options, .after_backward = after_backward);

/* An update that no kernel makes: the gradient is measured and clipped here, and the plugin gets
 * each weight in turn. */
#include "../loans.h"
#include "optimizer.h"

/* Several sums, so that no addition waits for the one before. */
static double sum_of_squares(const float *values, int64_t count)
{
    double sums[4] = {0};

    for (int64_t i = 0; i < count; i++)
        sums[i % 4] += (double)values[i] * values[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

static rn_status step_weight(const optimizer *self, loans *loans, const learner *learner,
                             const rn_update *update, const float *gradient)
{
    const rn_optimizer_descriptor *calls = self->plugin->calls;
    const rn_named_tensor *weight = &learner->parameter->tensor;
    const rn_segment *segment = &learner->segment;
    const size_t bytes = (size_t)segment->count * sizeof(float);
    rn_tensor like = weight->value;
    rn_optimizer_call call = {.size = sizeof call,
                              .name = weight->name,
                              .like = &like,
                              .count = segment->count,
                              .gradient = gradient,
                              .scalars = learner->scalars,
                              .number = update->number - segment_of(learner, update).missed,
                              .rate = update->rate * segment->rate_factor,
                              .weight_decay = segment->weight_decay,
                              .momentum = update->momentum};

    TRY(borrow(loans, weight->value.data, bytes, TO_CHANGE, &call.weights));
    for (size_t i = 0; i < self->state_names.count; i++)
        TRY(borrow(loans, self->states[i] + segment->first, bytes, TO_CHANGE, &call.states[i]));
    like.data = call.weights;
    like.device = RN_HOST;
    const activity outer = enter_instance(self->plugin, "step");

    return leave_plugin(outer, calls->step(&self->plugin->handle, &call));
}

static rn_status step_all(const optimizer *self, loans *loans, rn_update update)
{
    const size_t bytes = (size_t)self->weights->ends[SHARDED] * sizeof(float);
    double squares = 0, clip;
    float *gradients;

    TRY(borrow(loans, self->weights->gradients, bytes, TO_READ, &gradients));
    TRY(borrow(loans, update.health, sizeof *update.health, TO_CHANGE, &update.health));
    EACH(learner, self->learners)
        if (!learner->segment.is_copy && !learner->parameter->layer->is_paused)
            squares += sum_of_squares(gradients + learner->segment.first, learner->segment.count);
    if (shares_norm(self))
        rn_reduce(&self->groups->world.ranks, &squares, 1, RN_F64, RN_SUM);
    if (!rn_judge_gradient(&update, squares, &clip))
        return RN_OK;
    EACH(learner, self->learners) {
        float *gradient = gradients + learner->segment.first;
        struct loans own = {.device = loans->device};

        if (learner->parameter->layer->is_paused)
            continue;
        for (int64_t i = 0; clip < 1 && i < learner->segment.count; i++)
            gradient[i] *= (float)clip;
        TRY(end_loans(&own, step_weight(self, &own, learner, &update, gradient)));
    }
    if (bytes)
        BACKEND(loans->device, zero, self->weights->gradients, bytes);
    return RN_OK;
}

rn_status step_on_host(const optimizer *self, device *device, const rn_update *update)
{
    loans loans = {.device = device};

    return end_loans(&loans, step_all(self, &loans, *update));
}

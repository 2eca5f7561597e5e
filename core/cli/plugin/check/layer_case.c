#include "core/cli/plugin/check/layer_case.h"

#include <inttypes.h>

#define MAX_VALUES 4e6

rn_status plan_layer(rig *rig, rn_shape input, rn_layer_plan *plan)
{
    *plan = (rn_layer_plan){
        .size = sizeof *plan, .input_count = 1 + rig->further_inputs, .output = input};
    for (int64_t i = 0; i < plan->input_count; i++)
        plan->inputs[i] = input;
    return CALLS(rig, layer)->plan ? CALL(rig, layer, plan, plan) : RN_OK;
}

static rn_status count_values(const char *name, const int64_t *sizes, int rank, int64_t *count)
{
    double product = 1;

    for (int axis = 0; axis < rank; axis++)
        product *= sizes[axis] > 0 ? (double)sizes[axis] : NAN;
    if (!(product <= MAX_VALUES))
        return fail("its plan gives %s a size below 1, or more values than can be tried", name);
    *count = (int64_t)product;
    return RN_OK;
}

static rn_status add_operand(layer_case *self, const char *name, int64_t count,
                             rn_operand_data *data)
{
    NEED(name);
    const char *of_gradient = pool_format(&self->fences.pool, "the gradient of %s", name);

    NEED((data->values = FLOATS(&self->fences, name, count)) &&
         (data->gradient = FLOATS(&self->fences, of_gradient, count)));
    self->operands[self->operand_count++] = (operand){name, *data, count, NULL};
    return RN_OK;
}

/* Weights that start at 0 or at 1 would hide most faults, so each moves, away from 0. */
static rn_status add_weight(layer_case *self, int64_t number, rn_random *random)
{
    const rn_layer_weight *weight = &self->plan.weights[number];
    const char *name = pool_format(&self->fences.pool, "the weight '%s'", weight->name);
    int64_t count;
    int rank = 0;

    NEED(name);
    while (rank < (int)COUNT(weight->shape) && weight->shape[rank])
        rank++;
    TRY(count_values(name, weight->shape, rank, &count));
    TRY(add_operand(self, name, count, &self->call.weights[number]));
    operand *added = &self->operands[self->operand_count - 1];
    float *values = added->data.values;

    for (int64_t i = 0; i < count; i++)
        values[i] =
            (float)(weight->scale * (weight->fill == RN_FILL_UNIFORM  ? rn_uniform(random, -1, 1)
                                     : weight->fill == RN_FILL_NORMAL ? rn_normal(random)
                                                                      : 1));
    if (CALLS(self->rig, layer)->initialize) {
        const activity outer = enter_instance(self->rig->live, "initialize");

        CALLS(self->rig, layer)
            ->initialize(&self->rig->live->handle, &self->plan, number, values, random);
        TRY(leave_plugin(outer, check_fences(&self->fences)));
    }
    if (weight->is_buffer) {
        NEED(added->first_values = NEW(&self->fences.pool, count, float));
        memcpy(added->first_values, values, (size_t)count * sizeof *values);
    }
    for (int64_t i = 0; i < count && !weight->is_buffer; i++)
        values[i] += (float)copysign(rn_uniform(random, 0.05, 0.3),
                                     values[i] != 0 ? values[i] : rn_normal(random));
    return RN_OK;
}

static rn_status add_output(layer_case *self, rn_random *random)
{
    const rn_shape shape = self->plan.output;
    const int64_t sizes[] = {CASE_SAMPLES, shape.frames, shape.height, shape.width, shape.channels};
    rn_layer_call *call = &self->call;
    int64_t saved = 0;

    TRY(count_values("the output", sizes, COUNT(sizes), &self->output_count));
    if (self->plan.saved)
        TRY(count_values("`saved`", (int64_t[]){CASE_SAMPLES, self->plan.saved}, 2, &saved));
    NEED((call->output.values = FLOATS(&self->fences, "the output", self->output_count)) &&
         (call->output.gradient =
              FLOATS(&self->fences, "the output's gradient", self->output_count)) &&
         (call->saved = FLOATS(&self->fences, "`saved`", saved)));
    fill_normal(call->output.gradient, self->output_count, random, 1);
    return RN_OK;
}

rn_status open_case(layer_case *self, rig *rig, const rn_layer_plan *plan, bool training, int seed)
{
    rn_random random = rn_random_for(seed, "layer", rn_value_count(plan->inputs[0]), training);

    *self = (layer_case){.rig = rig, .plan = *plan};
    self->call = (rn_layer_call){.size = sizeof self->call,
                                 .plan = &self->plan,
                                 .samples = CASE_SAMPLES,
                                 .training = training,
                                 .threads = 1,
                                 .step = 5 + seed,
                                 .first = 2};
    for (int64_t i = 0; i < plan->input_count; i++) {
        const int64_t count = CASE_SAMPLES * rn_value_count(plan->inputs[i]);

        TRY(add_operand(self, pool_format(&self->fences.pool, "input %" PRId64, i), count,
                        &self->call.inputs[i]));
        fill_normal(self->call.inputs[i].values, count, &random, 1);
    }
    for (int64_t i = 0; i < RN_MAX_WEIGHTS && plan->weights[i].name; i++)
        TRY(add_weight(self, i, &random));
    TRY(add_output(self, &random));
    TRY(run_forward(self, &self->call));
    /* A logarithm or a root is meant to follow a layer such as ReLU. */
    if (!are_finite(self->call.output.values, self->output_count))
        for (operand *input = self->operands; input < self->operands + plan->input_count; input++)
            for (int64_t i = 0; i < input->count; i++)
                input->data.values[i] = (float)rn_uniform(&random, 0.1, 0.9);
    return RN_OK;
}

rn_status run_forward(layer_case *self, const rn_layer_call *call)
{
    rn_layer_call without_gradients = *call;

    without_gradients.output.gradient = NULL;
    for (int i = 0; i < RN_MAX_INPUTS; i++)
        without_gradients.inputs[i].gradient = NULL;
    for (int i = 0; i < RN_MAX_WEIGHTS; i++)
        without_gradients.weights[i].gradient = NULL;
    for (const operand *one = self->operands; one < self->operands + self->operand_count; one++)
        if (one->first_values)
            memcpy(one->data.values, one->first_values, (size_t)one->count * sizeof(float));
    TRY(CALL(self->rig, layer, forward, &without_gradients));
    return check_fences(&self->fences);
}

rn_status run_backward(layer_case *self, const rn_layer_call *call)
{
    TRY(CALL(self->rig, layer, backward, call));
    return check_fences(&self->fences);
}

void fill_gradients(layer_case *self, float value)
{
    for (const operand *one = self->operands; one < self->operands + self->operand_count; one++)
        fill_with(one->data.gradient, one->count, value);
}

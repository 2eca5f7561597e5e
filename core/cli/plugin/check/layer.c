/* The contract of <runner/layer.h>. */
#include "core/cli/plugin/check/layer_case.h"

#include <inttypes.h>

#define ROUNDING 1e-4 /* between two ways to the same sum */

/* The later ones are for layers that cut their channels into groups, or their maps into tiles. */
static const rn_shape shapes[] = {
    {RN_ROW, 1, 1, 1, 5},     {RN_TOKENS, 1, 1, 5, 6}, {RN_MAP, 1, 3, 5, 4}, {RN_MAP, 1, 1, 1, 3},
    {RN_MAP, 4, 2, 3, 8},     {RN_TOKENS, 2, 1, 3, 4}, {RN_ROW, 2, 1, 1, 8}, {RN_ROW, 1, 1, 1, 96},
    {RN_TOKENS, 1, 1, 4, 32}, {RN_MAP, 1, 4, 4, 32},   {RN_MAP, 1, 8, 8, 3},
};

#define EACH_OPERAND(one, self) \
    for (const operand *one = (self)->operands; one < (self)->operands + (self)->operand_count; \
         one++)

static rn_status explain_case(rn_status status, rn_shape shape, bool training)
{
    static const char *const forms[] = {"rows", "tokens", "maps"};

    explain_context("%s, on %s of %" PRId64 " x %" PRId64 " x %" PRId64 " x %" PRId64
                    " (frames, height, width, channels)",
                    training ? "in training" : "in evaluation", forms[shape.form], shape.frames,
                    shape.height, shape.width, shape.channels);
    return status;
}

static rn_status in_every_case(rig *rig, rn_status (*check)(layer_case *))
{
    static layer_case one;
    const char *refusal = NULL;
    bool is_tried = false;
    rn_layer_plan plan;

    for (const rn_shape *shape = shapes; shape < shapes + COUNT(shapes); shape++) {
        if (plan_layer(rig, *shape, &plan) != RN_OK) {
            NEED(refusal =
                     pool_format(&rig->config.pool, ", as it declines every shape: %s", reason()));
            continue;
        }
        for (int training = 1; training >= 0; training--) {
            rn_status status = open_case(&one, rig, &plan, training, 0);

            if (status != RN_OK || (status = check(&one)) != RN_OK)
                return explain_case(status, *shape, training);
        }
        is_tried = true;
    }
    rig->untried = is_tried ? NULL : refusal;
    return RN_OK;
}

static rn_status ask_for_plan(const questions *self, int64_t shape, int round, uint64_t *digest)
{
    rn_layer_plan plan;

    (void)round;
    *digest = 0;
    if (plan_layer(self->rig, shapes[shape], &plan) != RN_OK)
        return RN_OK;
    for (rn_layer_weight *weight = plan.weights; weight < plan.weights + RN_MAX_WEIGHTS; weight++) {
        if (weight->name)
            *digest = digest_of(*digest, weight->name, strlen(weight->name));
        weight->name = NULL;
    }
    *digest = digest_of(*digest, &plan, sizeof plan);
    return RN_OK;
}

static rn_status check_plan(rig *rig)
{
    return check_alike_again(&(questions){rig, NULL, COUNT(shapes), ask_for_plan});
}

/* Of all that the layer must leave alone. */
static uint64_t digest_values(const layer_case *self)
{
    uint64_t digest =
        digest_of(0, self->call.output.gradient, (size_t)self->output_count * sizeof(float));

    EACH_OPERAND(one, self)
        if (!one->first_values || !self->call.training)
            digest = digest_of(digest, one->data.values, (size_t)one->count * sizeof(float));
    return digest;
}

static float *copy_of(layer_case *self, const float *values, int64_t count)
{
    float *copy = NEW(&self->fences.pool, count, float);

    return copy ? memcpy(copy, values, (size_t)count * sizeof *copy) : NULL;
}

static rn_status forward_over(layer_case *self, float litter, const float **output)
{
    fill_with(self->call.output.values, self->output_count, litter);
    fill_with(self->call.saved, CASE_SAMPLES * self->plan.saved, litter);
    TRY(run_forward(self, &self->call));
    NEED(*output = copy_of(self, self->call.output.values, self->output_count));
    return RN_OK;
}

static rn_status check_forward_of(layer_case *self)
{
    const uint64_t before = digest_values(self);
    const float *first, *again, *littered;

    TRY(forward_over(self, 0, &first));
    if (digest_values(self) != before)
        return fail("it changed an input or a weight");
    if (!are_finite(first, self->output_count))
        return fail("its output is not finite");
    TRY(forward_over(self, 0, &again));
    if (!are_near(first, again, self->output_count, 0, 0))
        return fail("a second call gave another output; draw with rn_layer_random");
    TRY(forward_over(self, 1e9f, &littered));
    return are_near(first, littered, self->output_count, 0, 0)
               ? RN_OK
               : fail("it left some of the output unwritten, or counted on finding zeros");
}

/* A whole pass, which leaves a copy of each operand's gradient. */
static rn_status find_gradients(layer_case *self, float **gradients)
{
    fill_gradients(self, 0);
    TRY(run_forward(self, &self->call));
    TRY(run_backward(self, &self->call));
    EACH_OPERAND(one, self)
        NEED(*gradients++ = copy_of(self, one->data.gradient, one->count));
    return RN_OK;
}

static rn_status require_gradients(const layer_case *self, float **expected, const char *fault)
{
    EACH_OPERAND(one, self)
        if (!one->first_values &&
            !are_near(expected[one - self->operands], one->data.gradient, one->count, ROUNDING, 1))
            return fail("the gradient of %s %s", one->name, fault);
    return RN_OK;
}

static rn_status check_backward_of(layer_case *self)
{
    const uint64_t before = digest_values(self);
    float *gradients[COUNT(self->operands)];

    TRY(find_gradients(self, gradients));
    if (digest_values(self) != before)
        return fail("it changed an input, a weight or the output's gradient");
    TRY(require_gradients(self, gradients, "is not finite"));
    fill_gradients(self, 2);
    TRY(run_forward(self, &self->call));
    TRY(run_backward(self, &self->call));
    EACH_OPERAND(one, self)
        for (int64_t i = 0; i < one->count; i++)
            one->data.gradient[i] -= 2;
    return require_gradients(self, gradients, "was overwritten, where it should be added to (+=)");
}

static rn_operand_data part_of(rn_operand_data whole, rn_shape shape, int64_t sample)
{
    const int64_t start = sample * rn_value_count(shape);

    return (rn_operand_data){whole.values + start, whole.gradient + start};
}

static rn_status check_independence_of(layer_case *self)
{
    float *gradients[COUNT(self->operands)];

    TRY(find_gradients(self, gradients));
    const float *together = copy_of(self, self->call.output.values, self->output_count);

    NEED(together);
    fill_gradients(self, 0);
    for (int64_t sample = 0; sample < CASE_SAMPLES; sample++) {
        rn_layer_call alone = self->call;

        alone.samples = 1;
        alone.first += sample;
        alone.saved += sample * self->plan.saved;
        alone.output = part_of(alone.output, self->plan.output, sample);
        for (int64_t i = 0; i < self->plan.input_count; i++)
            alone.inputs[i] = part_of(alone.inputs[i], self->plan.inputs[i], sample);
        TRY(run_forward(self, &alone));
        TRY(run_backward(self, &alone));
    }
    if (!are_near(together, self->call.output.values, self->output_count, ROUNDING, 1))
        return fail("the output changes if the samples come one at a time");
    return require_gradients(self, gradients, "changes if the samples come one at a time");
}

static rn_status check_memory_of(layer_case *self)
{
    static layer_case other;
    float *gradients[COUNT(self->operands)];

    TRY(find_gradients(self, gradients));
    fill_gradients(self, 0);
    TRY(run_forward(self, &self->call));
    TRY(open_case(&other, self->rig, &self->plan, self->call.training, 1));
    TRY(run_backward(self, &self->call));
    return require_gradients(self, gradients,
                             "changes if another forward pass comes in between; use `saved`");
}

static rn_status evaluate_layer(void *context, double *outputs)
{
    layer_case *self = context;

    TRY(run_forward(self, &self->call));
    for (int64_t i = 0; i < self->output_count; i++)
        outputs[i] = self->call.output.values[i];
    return RN_OK;
}

static rn_status check_gradients_of(layer_case *self)
{
    const function layer = {evaluate_layer, self, self->output_count, self->call.output.gradient};
    float *gradients[COUNT(self->operands)];

    TRY(find_gradients(self, gradients));
    EACH_OPERAND(one, self)
        if (!one->first_values)
            TRY_IN(check_gradient(&self->fences.pool, &layer, one->data.values, one->data.gradient,
                                  one->count),
                   "for %s", one->name);
    return RN_OK;
}

#define IN_EVERY_CASE(check) \
    static rn_status check(rig *rig) \
    { \
        return in_every_case(rig, check##_of); \
    }

IN_EVERY_CASE(check_forward)
IN_EVERY_CASE(check_backward)
IN_EVERY_CASE(check_independence)
IN_EVERY_CASE(check_memory)
IN_EVERY_CASE(check_gradients)

const rule layer_rules[] = {
    {"its plan depends only on its options and its inputs' shapes", check_plan},
    {"forward writes every value of the output, and nothing else", check_forward},
    {"backward adds to the gradients, and changes nothing else", check_backward},
    {"it treats each sample by itself", check_independence},
    {"it keeps nothing of its own between forward and backward", check_memory},
    {"its gradients match finite differences", check_gradients},
    {0},
};

/* A layer, a loss and optimizers of ABI 1.1 that have every callback. */
#include "plugins.h"

#include <runner/loss.h>
#include <runner/onnx.h>
#include <runner/optimizer.h>

#include <string.h>

/* ---- The layer: input * weight * noise + second input ---- */

typedef struct {
    const char *with;
    double noise;
} gate;

static const rn_option gate_options[] = {
    RN_TEXT(gate, with, NULL, "The layer to add."),
    RN_REAL(gate, noise, "0.1", "How far a sample's factor strays from 1 in training."),
    RN_OPTIONS_END,
};

static rn_status plan(rn_instance *layer, rn_layer_plan *plan)
{
    EXPECT(layer, plan->size >= sizeof *plan && plan->input_count == 2);
    if (rn_value_count(plan->inputs[1]) != rn_value_count(plan->output))
        return rn_refuse(layer, "its inputs differ in size");
    plan->saved = 1;
    plan->weights[0] = (rn_layer_weight){.name = "weight",
                                         .shape = {plan->output.channels},
                                         .scale = 0.25,
                                         .fill = RN_FILL_UNIFORM,
                                         .flags = RN_NO_MATRIX};
    plan->weights[1] = (rn_layer_weight){.name = "last_step", .shape = {1}, .is_buffer = true};
    return RN_OK;
}

static void initialize(rn_instance *layer, const rn_layer_plan *plan, int64_t weight, float *values,
                       rn_random *random)
{
    (void)layer;
    for (int64_t c = 0; weight == 0 && c < plan->output.channels; c++)
        values[c] += (float)rn_uniform(random, 0.5, 1);
}

static rn_status forward(rn_instance *layer, const rn_layer_call *call)
{
    const gate *self = rn_state(layer);
    const int64_t count = rn_value_count(call->plan->output);

    EXPECT(layer, call->size >= sizeof *call && call->threads >= 1);
    for (int64_t n = 0; n < call->samples; n++) {
        rn_random random = rn_layer_random(layer, call, n);

        call->saved[n] = (float)(1 + (call->training ? self->noise * rn_normal(&random) : 0));
        for (int64_t i = n * count; i < (n + 1) * count; i++) {
            const float weight = call->weights[0].values[i % call->plan->output.channels];

            call->output.values[i] =
                call->inputs[0].values[i] * weight * call->saved[n] + call->inputs[1].values[i];
        }
    }
    if (call->training)
        call->weights[1].values[0] = (float)call->step;
    return RN_OK;
}

static rn_status backward(rn_instance *layer, const rn_layer_call *call)
{
    const int64_t count = rn_value_count(call->plan->output);

    (void)layer;
    for (int64_t i = 0; i < call->samples * count; i++) {
        const int64_t c = i % call->plan->output.channels;
        const float scaled = call->output.gradient[i] * call->saved[i / count];

        call->inputs[0].gradient[i] += scaled * call->weights[0].values[c];
        call->inputs[1].gradient[i] += call->output.gradient[i];
        call->weights[0].gradient[c] += scaled * call->inputs[0].values[i];
    }
    return RN_OK;
}

static const char *layer_to_onnx(rn_instance *layer, const rn_layer_plan *plan, rn_onnx *onnx)
{
    const char *weight = rn_onnx_by_channel(onnx, onnx->weights[0], plan->output);

    (void)layer;
    return RN_ONNX(onnx, "Sum", {RN_ONNX(onnx, "Mul", {onnx->inputs[0], weight}), onnx->inputs[1]});
}

RN_LAYER(gate, sizeof(gate), .summary = "Scale each channel, and add another layer.",
         .options = gate_options, .plan = plan, .initialize = initialize, .forward = forward,
         .backward = backward, .to_onnx = layer_to_onnx, .is_random = true);

/* ---- The loss: cross entropy, with the softmax of half the logits as its link ---- */

static double log_score(const float *logits, int64_t classes, int64_t which)
{
    double total = 0;

    for (int64_t c = 0; c < classes; c++)
        total += exp((logits[c] - (double)logits[which]) / 2);
    return -log(total);
}

static rn_status measure(rn_instance *loss, rn_loss_call *call)
{
    double weight = 0;

    EXPECT(loss, call->size >= sizeof *call && call->value == 0 && call->label < call->classes);
    for (int64_t c = 0; c < call->classes; c++)
        weight += call->targets[c] * call->class_weights[c];
    for (int64_t c = 0; c < call->classes; c++) {
        const double wanted = call->targets[c] * call->class_weights[c];
        const double score = log_score(call->logits, call->classes, c);

        call->value -= wanted * score;
        call->gradient[c] = (float)((weight * exp(score) - wanted) / 2);
    }
    return RN_OK;
}

static void log_scores(rn_instance *loss, const float *logits, double *scores)
{
    for (int64_t c = 0; c < loss->run->classes; c++)
        scores[c] = log_score(logits, loss->run->classes, c);
}

static void logits_for(rn_instance *loss, const double *scores, float *logits)
{
    for (int64_t c = 0; c < loss->run->classes; c++)
        logits[c] = (float)(2 * scores[c]);
}

static const char *link_to_onnx(rn_instance *loss, rn_onnx *onnx)
{
    const char *half = RN_ONNX(onnx, "Div", {onnx->inputs[0], rn_onnx_number(onnx, 2)});

    (void)loss;
    return RN_ONNX(onnx, "Softmax", {half}, .attributes = {RN_ONNX_INT("axis", 1)});
}

RN_LOSS(softened, 0, .summary = "Cross entropy at a temperature of 2.", .measure = measure,
        .log_scores = log_scores, .logits_for = logits_for, .to_onnx = link_to_onnx,
        .tasks = RN_TASK(RN_SINGLE_LABEL));

/* ---- The optimizers: SGD with momentum, in C and as the back end's kernel ---- */

#define MOMENTUM 0.5

static rn_status create(rn_instance *optimizer)
{
    const rn_config *config = rn_config_of(optimizer);

    EXPECT(optimizer, optimizer->host->size >= sizeof *optimizer->host);
    EXPECT(optimizer, strstr(config->text(config, "train.optimizer"), optimizer->name));
    rn_log(optimizer, RN_INFO, "%s is created", optimizer->name);
    return RN_OK;
}

static void destroy(rn_instance *optimizer)
{
    rn_log(optimizer, RN_INFO, "%s is destroyed", optimizer->name);
}

static rn_status step(rn_instance *optimizer, const rn_optimizer_call *call)
{
    float *velocity = call->states[0];

    EXPECT(optimizer, call->size >= sizeof *call && rn_elements(call->like) == call->count);
    for (int64_t i = 0; i < call->count; i++) {
        velocity[i] = (float)(rn_momentum(call, MOMENTUM) * velocity[i] + call->gradient[i] +
                              call->weight_decay * call->weights[i]);
        call->weights[i] -= (float)(call->rate * velocity[i]);
    }
    return RN_OK;
}

static rn_status count_and_step(rn_instance *optimizer, const rn_optimizer_call *call)
{
    EXPECT(optimizer, *call->name && ++call->scalars[0] == (double)call->number);
    return step(optimizer, call);
}

static void name_kernel(rn_instance *optimizer, rn_optimizer_kernel *kernel)
{
    (void)optimizer;
    kernel->kernel = RN_SGD_KERNEL;
    kernel->momentum = MOMENTUM;
}

RN_OPTIMIZER(counting, 0, .summary = "SGD that counts its updates.", .create = create,
             .destroy = destroy, .states = "velocity", .scalar_count = 1, .is_elementwise = true,
             .rate_follows_batch = true, .step = count_and_step);
RN_OPTIMIZER(delegating, 0, .summary = "SGD that names a kernel.", .states = "momentum_buffer",
             .is_elementwise = true, .step = step, .name_kernel = name_kernel);

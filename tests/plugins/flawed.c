/* For check-plugin: a sound plugin of each kind, and the flaw that its option `flaw` asks for. */
#define RN_MANY_PLUGINS
#include <runner/answers.h>
#include <runner/augment.h>
#include <runner/dataset.h>
#include <runner/layer.h>
#include <runner/loss.h>
#include <runner/optimizer.h>
#include <runner/sampler.h>

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *flaw;
    rn_texts with;
    int64_t calls;
    float first_input;
} flawed;

#define FLAW RN_TEXT(flawed, flaw, "", "What it does wrong.")

static const rn_option options[] = {FLAW, RN_OPTIONS_END};
static const rn_option layer_options[] = {FLAW, RN_TEXTS(flawed, with, "", "Factors."),
                                          RN_OPTIONS_END};

static bool has(const rn_instance *plugin, const char *flaw)
{
    return strcmp(((const flawed *)rn_state(plugin))->flaw, flaw) == 0;
}

/* 0, unless it has that flaw. */
static int64_t calls_if(rn_instance *plugin, const char *flaw)
{
    return has(plugin, flaw) ? ((flawed *)rn_state(plugin))->calls++ : 0;
}

/* 1 on any thread but the first, if it has that flaw. */
static int64_t is_stranger(const rn_instance *plugin)
{
    static _Thread_local bool is_first;
    static bool has_first;

    if (!has(plugin, "threads"))
        return 0;
    if (!has_first)
        has_first = is_first = true;
    return !is_first;
}

/* The layer is ReLU(x + shift) x gain x any further input, with dropout. The one shift meets a kink
 * for every value. */

static rn_status plan(rn_instance *layer, rn_layer_plan *plan)
{
    const rn_shape shape = plan->inputs[0];

    if (has(layer, "declines") || (has(layer, "tokens_only") && shape.form != RN_TOKENS))
        return rn_refuse(layer, "not this shape");
    plan->saved = rn_value_count(shape) + calls_if(layer, "plan");
    plan->weights[0] = (rn_layer_weight){"shift", {1}, .scale = 0};
    plan->weights[1] = (rn_layer_weight){"gain", {shape.channels}, .scale = 1};
    return RN_OK;
}

static rn_status forward(rn_instance *layer, const rn_layer_call *call)
{
    const rn_shape shape = call->plan->inputs[0];
    const int64_t size = rn_value_count(shape), count = call->samples * size;
    const float *gains = call->weights[1].values, drift = (float)calls_if(layer, "random");
    float *x = call->inputs[0].values;
    rn_random random = {0};

    for (int64_t i = 0; i < count - has(layer, "unwritten"); i++) {
        if (i % size == 0)
            random = rn_layer_random(layer, call, has(layer, "shared_draws") ? 0 : i / size);
        call->saved[i] = !call->training || rn_below(&random, 4) ? 1 : 0;
        call->output.values[i] = fmaxf(0, x[i] + call->weights[0].values[0]) * call->saved[i] *
                                     gains[i % shape.channels] *
                                     (call->plan->input_count > 1 ? call->inputs[1].values[i] : 1) +
                                 drift;
    }
    if (has(layer, "overrun"))
        call->saved[count] = 0;
    if (has(layer, "scribbles"))
        x[0] += 1;
    ((flawed *)rn_state(layer))->first_input = x[0];
    return RN_OK;
}

static rn_status backward(rn_instance *layer, const rn_layer_call *call)
{
    const rn_shape shape = call->plan->inputs[0];
    const int64_t count = call->samples * rn_value_count(shape);
    const rn_operand_data x = call->inputs[0], shift = call->weights[0], gains = call->weights[1];
    const bool has_factor = call->plan->input_count > 1;
    const bool errs = has(layer, "one_percent") || (has(layer, "clips") && shape.frames > 1) ||
                      (has(layer, "evaluation") && !call->training);

    if (has(layer, "overwrites"))
        memset(gains.gradient, 0, (size_t)shape.channels * sizeof(float));
    if (has(layer, "remembers"))
        x.gradient[0] += ((flawed *)rn_state(layer))->first_input - x.values[0];
    for (int64_t i = 0; i < count; i++) {
        const float active = fmaxf(0, x.values[i] + shift.values[0]);
        const float gain = gains.values[i % shape.channels];
        const float kept = call->output.gradient[i] * call->saved[i];
        const float above = kept * (has_factor ? call->inputs[1].values[i] : 1);
        const float below = active > 0 || has(layer, "no_kink") ? above * gain : 0;

        x.gradient[i] += errs ? 1.01f * below : has(layer, "no_gain") && active > 0 ? above : below;
        shift.gradient[0] += has(layer, "shift") ? 1.05f * below : below;
        gains.gradient[i % shape.channels] += above * active;
        if (has_factor && !has(layer, "factor"))
            call->inputs[1].gradient[i] += kept * active * gain;
    }
    return RN_OK;
}

RN_LAYER(flawed_layer, sizeof(flawed), .summary = "Flawed.", .options = layer_options, .plan = plan,
         .forward = forward, .backward = backward);

static rn_status measure(rn_instance *loss, rn_loss_call *call)
{
    const double normalizer = rn_log_sum_exp(call->logits, call->classes);
    const double scale = has(loss, "kernel") ? 1.01 : 1;
    double total = 0;

    for (int64_t i = 0; i < call->classes; i++) {
        total += call->class_weights[i] * call->targets[i];
        call->value -=
            scale * call->class_weights[i] * call->targets[i] * (call->logits[i] - normalizer);
    }
    for (int64_t i = 0; i < call->classes; i++) {
        const double target = has(loss, "label") ? i == call->label : call->targets[i];

        call->gradient[i] = (float)(scale * ((has(loss, "weights") ? 1 : total) *
                                                 exp(call->logits[i] - normalizer) -
                                             call->class_weights[i] * target));
    }
    call->value += (double)calls_if(loss, "random");
    if (has(loss, "overrun"))
        call->gradient[call->classes] = 0;
    return RN_OK;
}

static void log_scores(rn_instance *loss, const float *logits, double *log_scores)
{
    for (int64_t i = has(loss, "unwritten"); i < loss->run->classes; i++)
        log_scores[i] = logits[i] - rn_log_sum_exp(logits, loss->run->classes);
}

static void logits_for(rn_instance *loss, const double *log_scores, float *logits)
{
    for (int64_t i = 0; i < loss->run->classes; i++)
        logits[i] = (float)(has(loss, "inverse") ? exp(log_scores[i]) : log_scores[i]);
}

RN_LOSS(flawed_loss, sizeof(flawed), .summary = "Flawed.", .options = options, .measure = measure,
        .log_scores = log_scores, .logits_for = logits_for, .kernel = RN_CROSS_ENTROPY_KERNEL);

static rn_status step(rn_instance *optimizer, const rn_optimizer_call *call)
{
    const float momentum = has(optimizer, "momentum") ? (float)call->momentum : 0.5f;
    const double rate = call->rate / (1 + 0.01 * (double)calls_if(optimizer, "remembers")) /
                        (has(optimizer, "norm") ? (double)call->count : 1);
    const double decay = has(optimizer, "kernel") ? 0 : call->weight_decay;

    for (int64_t i = 0; i < call->count; i++) {
        call->states[0][i] =
            (float)(momentum * call->states[0][i] + call->gradient[i] + decay * call->weights[i]);
        call->weights[i] -= (float)(rate * call->states[0][i]);
    }
    if (has(optimizer, "overrun"))
        call->scalars[1] = 1;
    return RN_OK;
}

static void name_kernel(rn_instance *optimizer, rn_optimizer_kernel *kernel)
{
    if (!has(optimizer, "remembers"))
        *kernel = (rn_optimizer_kernel){kernel->size, RN_SGD_KERNEL, .momentum = 0.5};
}

RN_OPTIMIZER(flawed_optimizer, sizeof(flawed), .summary = "Flawed.", .options = options,
             .states = "momentum_buffer", .scalar_count = 1, .is_elementwise = 1, .step = step,
             .name_kernel = name_kernel);

static rn_status apply(rn_instance *augment, const rn_augment_call *call)
{
    const rn_pixels pixels = call->pixels;
    const int64_t frames =
        has(augment, "clips") && pixels.frames > 1 ? pixels.frames + 1 : pixels.frames;
    const int64_t size =
        frames * pixels.height * pixels.width * (has(augment, "grey") ? 3 : pixels.channels);

    pixels.data[size - 1] +=
        (uint8_t)(1 + rn_below(call->random, 9) + calls_if(augment, "random") +
                  is_stranger(augment) + has(augment, "scratch") * call->scratch[0]);
    return RN_OK;
}

RN_AUGMENT(flawed_augment, sizeof(flawed), .summary = "Flawed.", .options = options,
           .apply = apply);

static int64_t sample_at(rn_instance *sampler, int64_t epoch, int64_t position)
{
    return (position + epoch + calls_if(sampler, "random") + is_stranger(sampler)) %
           (sampler->run->samples[RN_TRAIN] + has(sampler, "range"));
}

RN_SAMPLER(flawed_sampler, sizeof(flawed), .summary = "Flawed.", .options = options,
           .sample_at = sample_at);

static rn_status open_set(rn_instance *dataset, rn_dataset *set)
{
    const int64_t start = calls_if(dataset, "order");
    char name[32];

    for (int64_t i = 0; i < 6; i++) {
        snprintf(name, sizeof name, "%d", (int)((start + i) % 6));
        RN_TRY(rn_add_sample(set, name, i % 2 ? "odd" : "even"));
    }
    return RN_OK;
}

static rn_status read_sample(rn_instance *dataset, const rn_dataset *set, int64_t sample,
                             rn_dataset_bytes *bytes)
{
    /* A BMP file of one pixel. */
    uint8_t file[58] = {
        'B', 'M', 58, [10] = 54, [14] = 40, [18] = 1, [22] = 1, [26] = 1, [28] = 24};
    uint8_t *room;
    const rn_status made = bytes->make(bytes, sizeof file - has(dataset, "overrun"), &room);

    (void)set;
    if (made != RN_OK)
        return has(dataset, "refusal") ? RN_OK : made;
    file[0] += has(dataset, "garbage");
    file[54] = (uint8_t)(40 * sample + is_stranger(dataset));
    memcpy(room, file, sizeof file - has(dataset, "unwritten"));
    return RN_OK;
}

RN_DATASET(flawed_dataset, sizeof(flawed), .summary = "Flawed.", .options = options,
           .open = open_set, .read = read_sample);

static rn_status join(rn_hook *hook)
{
    return rn_join_model(hook, RN_ADDS_FIELDS);
}

/* It reads the labels, which a prediction has none of. */
static rn_status after_test_iter(rn_hook *hook, const rn_step *step)
{
    (void)step;
    return hook->run->labels[RN_TEST] ? RN_OK : rn_fail(hook, "there are no labels");
}

RN_HOOK_NAMED("flawed_hook", flawed, .summary = "Flawed.", .create = join,
              .after_test_iter = after_test_iter);

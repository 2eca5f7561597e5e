#include "loss.h"

#include "../parallel/sharded_linear.h"

#include <inttypes.h>

/* As scikit-learn's: each class counts alike. */
static void balance_classes(loss *self, const int64_t *counts)
{
    double samples = 0, present = 0;

    for (int64_t c = 0; c < self->classes; c++) {
        samples += (double)counts[c];
        present += counts[c] > 0;
    }
    for (int64_t c = 0; c < self->classes; c++)
        self->class_weights[c] = counts[c] ? samples / present / (double)counts[c] : 1;
}

/* The samples with a tag count as much as those without. */
static void balance_tags(loss *self, const float *targets, int64_t samples)
{
    for (int64_t c = 0; c < self->classes; c++) {
        double with = 0;

        for (int64_t i = 0; i < samples; i++)
            with += targets[i * self->classes + c];
        self->class_weights[c] =
            with > 0 && with < (double)samples ? ((double)samples - with) / with : 1;
    }
}

static rn_status weigh_classes(loss *self, pool *pool, const rn_run_info *info)
{
    const rn_reals given = self->recipe->class_weights;
    const bool balances = isnan(given.items[0]);

    if (!balances && given.count != self->classes)
        return refuse("train.class_weights has %" PRId64 " values for %" PRId64 " classes",
                      given.count, self->classes);
    NEED(self->class_weights = NEW(pool, self->classes, double));
    for (int64_t c = 0; c < self->classes; c++)
        self->class_weights[c] = balances ? 1 : given.items[c];
    if (balances && info->samples[RN_TRAIN] && self->task == RN_SINGLE_LABEL)
        balance_classes(self, info->class_counts);
    if (balances && info->samples[RN_TRAIN] && self->task == RN_MULTI_LABEL)
        balance_tags(self, info->targets[RN_TRAIN], info->samples[RN_TRAIN]);
    return RN_OK;
}

rn_status open_loss(loss *self, pool *pool, const rn_model_spec *spec)
{
    static const char *const usual[] = {[RN_SINGLE_LABEL] = "runner/cross_entropy",
                                        [RN_MULTI_LABEL] = "runner/binary_cross_entropy",
                                        [RN_REGRESSION] = "runner/squared_error"};
    const char *name = *self->recipe->loss ? self->recipe->loss : usual[spec->info->task];

    self->task = spec->info->task;
    TRY(spec->instances->open(spec->instances, RN_KIND_LOSS, name, &self->plugin));
    if (self->task == RN_REGRESSION &&
        ((const rn_loss_descriptor *)self->plugin->calls)->log_scores)
        return refuse("the loss '%s' has a link to scores, and a regression has no scores", name);
    return self->recipe->class_weights.count ? weigh_classes(self, pool, spec->info) : RN_OK;
}

static const rn_loss_descriptor *calls_of(const loss *self)
{
    return self->plugin->calls;
}

bool has_loss_kernel(const loss *self, const device *device)
{
    return calls_of(self)->kernel == RN_CROSS_ENTROPY_KERNEL && self->task == RN_SINGLE_LABEL &&
           has_kernels(device);
}

rn_status allocate_loss(loss *self, device *device)
{
    if (self->class_weights)
        TRY(take_memory(device, (size_t)self->classes * sizeof(float), &self->weights_there));
    for (int64_t c = 0; self->class_weights && c < self->classes; c++)
        BACKEND(device, upload, self->weights_there + c, &(float){(float)self->class_weights[c]},
                sizeof(float));
    return take_memory(device, 2 * sizeof *self->health, &self->health);
}

/* With labels the mean is weighted by their classes; with probabilities it is not. */
static double divisor_of(const loss *self, const pass *pass, const rn_loss_request *request)
{
    double divisor = 0;

    if (!self->class_weights || request->targets || !request->labels)
        return (double)pass->request.total;
    for (int64_t i = 0; i < pass->batch.shape[0]; i++)
        divisor += self->class_weights[request->labels[i]];
    rn_reduce(&pass->groups->data.ranks, &divisor, 1, RN_F64, RN_SUM);
    return divisor;
}

static rn_status add_micro_batch(const schedule *schedule, rn_cross_entropy op,
                                 const int32_t *labels, const float *targets)
{
    const pass *pass = &schedule->pass;
    const memory_plan *memory = &schedule->memory;
    const node *last = last_node(&schedule->graph);
    const rn_span samples = own_micro_batch(pass);
    int32_t *labels_there = address(pass, &memory->labels);
    float *targets_there = targets ? address(pass, &memory->targets) : NULL;

    op.labels = labels_there;
    op.targets = targets_there;
    op.scratch = address(pass, &memory->loss_scratch);
    if (targets_there)
        BACKEND(pass->device, upload, targets_there, targets + samples.first * op.classes,
                memory->targets.bytes);
    if (keeps_logits_split(last, pass))
        TRY(split_loss(last, pass, &op, labels + samples.first, targets != NULL));
    else if ((op.rows = samples.count)) {
        op.logits = logits_of(schedule) + samples.first * op.classes;
        op.dlogits = gradient_of(pass, last);
        BACKEND(pass->device, upload, labels_there, labels + samples.first,
                (size_t)op.rows * sizeof *labels);
    }
    return op.rows ? run_operation(pass->device, &rn_cross_entropy_operation, &op) : RN_OK;
}

static rn_status measure_by_kernel(const loss *self, schedule *schedule, const loss_terms *terms)
{
    const rn_cross_entropy op = {
        .classes = self->classes,
        .all_classes = self->classes,
        .divisor = terms->divisor,
        .class_weights = terms->training ? self->weights_there : NULL,
        .smoothing = terms->training ? (float)self->recipe->label_smoothing : 0,
        .gradient_scale = (float)terms->request->gradient_scale,
        .step = terms->training ? self->step : 0,
        .health = terms->health,
        .add_to_loss = true,
    };

    for (int part = 0; part < layout_of(&schedule->pass)->micro_batches; part++) {
        TRY(select_micro_batch(schedule, part));
        TRY(add_micro_batch(schedule, op, terms->request->labels, terms->request->targets));
    }
    return RN_OK;
}

rn_status measure_loss(loss *self, schedule *schedule, const rn_loss_request *request,
                       float **value)
{
    const pass *pass = &schedule->pass;
    const bool by_kernel =
        schedule->loss_has_kernel && !pass->request.is_further && !pass->request.has_added_loss;
    loss_terms terms = {request, pass->training || pass->learns, (double)pass->batch.shape[0],
                        self->health + pass->request.is_further};

    BACKEND(pass->device, zero, *value = &terms.health->loss, sizeof **value);
    if (has_logits(&schedule->graph)) {
        if (terms.training)
            terms.divisor = divisor_of(self, pass, request);
        TRY((by_kernel ? measure_by_kernel : measure_on_host)(self, schedule, &terms));
    }
    if (terms.training)
        start_sum(&pass->groups->world, *value, 1);
    return RN_OK;
}

static void log_softmax(const float *logits, int64_t classes, double *log_scores)
{
    double highest = logits[0], total = 0;

    for (int64_t c = 1; c < classes; c++)
        highest = MAX(highest, logits[c]);
    for (int64_t c = 0; c < classes; c++)
        total += exp(logits[c] - highest);
    total = log(total);
    for (int64_t c = 0; c < classes; c++)
        log_scores[c] = logits[c] - highest - total;
}

void find_log_scores(const loss *self, const float *logits, double *log_scores)
{
    if (calls_of(self)->log_scores) {
        const activity outer = enter_instance(self->plugin, "log_scores");

        calls_of(self)->log_scores(&self->plugin->handle, logits, log_scores);
        leave_plugin(outer, RN_OK);
    } else if (self->task == RN_SINGLE_LABEL)
        log_softmax(logits, self->classes, log_scores);
    else
        for (int64_t c = 0; c < self->classes; c++)
            log_scores[c] = self->task == RN_MULTI_LABEL ? rn_log_sigmoid(logits[c]) : logits[c];
}

rn_status find_logits(const loss *self, const double *log_scores, float *logits)
{
    const rn_loss_descriptor *calls = calls_of(self);

    if (calls->log_scores && !calls->logits_for)
        return refuse("the loss '%s' cannot turn scores back into logits", calls->name);
    if (calls->logits_for)
        calls->logits_for(&self->plugin->handle, log_scores, logits);
    for (int64_t c = 0; !calls->logits_for && c < self->classes; c++)
        logits[c] = (float)(self->task == RN_MULTI_LABEL
                                ? log_scores[c] - log(fmax(1e-300, -expm1(log_scores[c])))
                                : log_scores[c]);
    return RN_OK;
}

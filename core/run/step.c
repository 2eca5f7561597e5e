/* The parts of a step that training, evaluation and the benchmark share. */
#include "core/run/run.h"

#include "core/base/machine.h"

#include <inttypes.h>

step step_for(run *run, int32_t phase)
{
    return (step){.shown = {.size = sizeof(rn_step), .phase = phase, .host = &hook_host},
                  .run = run};
}

void show_progress(step *self)
{
    self->shown.resumed = self->run->resumed;
    self->shown.epoch = self->run->epoch;
    self->shown.iter = self->run->progress.at.iter;
    self->shown.work_done = self->run->progress.work / fmax(1, self->run->timeline.work);
}

rn_status fire(step *self, point point)
{
    show_progress(self);
    /* Files change between one point and the next. */
    if (json_object_size(self->run->folder.records))
        json_object_clear(self->run->folder.records);
    return hooks_fire(&self->run->hooks, point, &self->shown);
}

rn_status publish(run *run, int32_t phase, const char *name, double value)
{
    return set_scalar(
        &run->config.pool, &run->scalars, (publisher){0},
        (rn_scalar){.name = name, .phase = phase, .value = value, .iter = run->progress.at.iter});
}

batch_spec own_share(const run *run, batch_spec spec, int64_t splits)
{
    const rn_group *data = &run->ranks.layout.data;
    const rn_span part = rn_part_of(spec.count, splits, data->rank, data->size);

    spec.first += part.first;
    spec.count = part.count;
    return spec;
}

int64_t stage_check(const run *run, uint64_t value)
{
    const rn_layout *layout = &run->ranks.layout;
    const int64_t hash =
        (int64_t)(rn_scramble(rn_scramble(value) + (uint64_t)layout->data.rank) >> 34);

    return run->info.scores ? hash * (layout->stages - 1) : -hash;
}

/* Every stage reads the batch, and the last one counts it. */
static rn_status count_batch(step *self, rn_status status)
{
    enum { FAILURES, SAMPLES, SKIPPED, DISAGREEMENT, TOTALS };
    const run *run = self->run;
    const batch *batch = &self->batch;
    uint64_t samples = 0;

    for (int64_t i = 0; i < batch->count; i++)
        samples = rn_scramble(samples + (uint64_t)batch->samples[i]);
    int64_t totals[TOTALS] = {status != RN_OK, run->info.scores ? batch->count : 0,
                              run->info.scores ? batch->skipped : 0, stage_check(run, samples)};

    rn_reduce(&run->ranks.layout.world, totals, TOTALS, RN_I64, RN_SUM);
    self->shown.total = totals[SAMPLES];
    self->skipped = totals[SKIPPED];
    if (totals[FAILURES])
        return agree(&run->ranks, status);
    return totals[DISAGREEMENT]
               ? fail("one stage of the pipeline could read a file that another could not")
               : RN_OK;
}

rn_status take_batch(step *self, loader *loader, rn_status status)
{
    const bool is_first = self->run->ranks.layout.data.rank == 0;

    TRY(count_batch(self, status == RN_OK ? loader_take(loader, &self->batch) : status));
    if (self->shown.total || self->shown.phase != RN_TRAIN)
        return RN_OK;
    /* A training step cannot be empty. */
    return count_batch(self, is_first ? loader_stand_in(loader, &self->batch) : RN_OK);
}

static void show_samples(step *self, int64_t count)
{
    self->input = rn_slice(&self->batch.input, 0, count);
    self->labels = rn_vector(self->batch.labels, RN_I32, count);
    self->shown.count = count;
}

void show_batch(step *self)
{
    show_samples(self, self->batch.count);
    self->shown.samples = self->batch.samples;
    self->shown.batch = &self->input;
    self->shown.labels = &self->labels;
    self->run->step = self;
}

rn_status make_soft_labels(step *self)
{
    const int64_t classes = self->run->source.classes.count;

    if (self->soft_labels)
        return RN_OK;
    NEED(self->soft_labels = NEW(&self->memory, self->batch.count * classes, float));
    for (int64_t i = 0; i < self->batch.count * classes; i++)
        self->soft_labels[i] = self->batch.labels[i / classes] == i % classes ? 1 : 0;
    return RN_OK;
}

void end_batch(step *self)
{
    const rn_step was = self->shown;

    pool_free(&self->memory);
    self->run->step = NULL;
    *self = step_for(self->run, was.phase);
    self->shown.index = was.index;
    self->shown.batches = was.batches;
    self->shown.lr = was.lr;
}

static uint64_t enter_model(run *run)
{
    run->inside_model = true;
    return ticks_now();
}

static rn_status leave_model(run *run, uint64_t entered, rn_status status)
{
    run->inside_model = false;
    run->clocks[CLOCK_COMPUTE] += ticks_now() - entered;
    return status;
}

rn_status forward(run *run, const rn_tensor *input, rn_pass pass, rn_tensor *logits)
{
    network *network = &run->network;
    const uint64_t entered = enter_model(run);

    return leave_model(run, entered, network->calls->forward(&network->model, input, pass, logits));
}

rn_status measure_loss(step *self, double gradient_scale)
{
    network *network = &self->run->network;

    for (int64_t i = 0; i < self->batch.count; i++)
        if (self->batch.labels[i] < 0 || self->batch.labels[i] >= self->run->source.classes.count)
            return fail("a hook wrote the label %d, and there are %" PRId64 " classes",
                        self->batch.labels[i], self->run->source.classes.count);
    TRY(network->calls->loss(&network->model, self->batch.labels, self->soft_labels, gradient_scale,
                             &self->loss));
    /* From here on, the samples of an earlier stage are the last stage's business. */
    if (!self->run->info.scores)
        show_samples(self, 0);
    self->shown.logits = &self->logits;
    self->shown.loss = &self->loss;
    return RN_OK;
}

/* The loss is one sum over all ranks, so if one has soft labels, all must. */
static rn_status agree_on_soft_labels(step *self)
{
    int32_t any = self->soft_labels != NULL;

    rn_reduce(&self->run->ranks.layout.world, &any, 1, RN_I32, RN_MAX);
    return any ? make_soft_labels(self) : RN_OK;
}

rn_status compute_gradients(step *self)
{
    run *run = self->run;
    progress *progress = &run->progress;
    /* The run may end before the last group of batches is full. */
    const int64_t left = run->info.iters - (progress->at.iter - progress->accumulated);
    const int64_t group = MAX(1, MIN(run->config.train.accumulate, left));
    rn_pass pass = pass_at(&run->timeline, progress->at);

    pass.accumulates = progress->accumulated > 0;
    pass.first = self->shown.first;
    pass.total = self->shown.total;
    TRY(agree_on_soft_labels(self));
    TRY(forward(run, &self->batch.input, pass, &self->logits));
    TRY(measure_loss(self, 1 / (double)group));
    progress->accumulated++;
    const uint64_t entered = enter_model(run);

    return leave_model(run, entered, run->network.calls->backward(&run->network.model));
}

void apply_update(run *run, double rate)
{
    const uint64_t entered = enter_model(run);

    run->network.calls->update(&run->network.model, rate, ++run->progress.updates);
    run->progress.accumulated = 0;
    leave_model(run, entered, RN_OK);
}

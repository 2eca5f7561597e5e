#include "core/run/step.h"

#include "core/run/targets.h"

#include <inttypes.h>
#include <math.h>

step step_for(run *run, int32_t phase)
{
    return (step){.public = {.size = sizeof(rn_step), .phase = phase, .host = &hook_host},
                  .run = run,
                  .gradient_scale = 1};
}

void show_progress(step *self)
{
    self->public.resumed = self->run->resumed;
    self->public.epoch = self->run->epoch;
    self->public.iter = self->run->progress.at.iter;
    self->public.work_done = self->run->work / fmax(1, self->run->timeline.work);
}

rn_status fire(step *self, point point)
{
    show_progress(self);
    self->run->store.hook_points++;
    return hooks_fire(&self->run->hooks, point, &self->public);
}

/* Watching takes a hash of the batch after each hook, so it is done once in each pass. */
rn_status fire_before_batch(step *self, point point)
{
    if (self->public.index > 0 || (self->public.phase == RN_TEST && !self->run->job.parent))
        return fire(self, point);
    show_progress(self);
    self->run->store.hook_points++;
    return hooks_fire_watching(&self->run->hooks, point, &self->public, &self->batch.input);
}

rn_status publish(run *run, int32_t phase, const char *name, double value)
{
    return set_scalar(
        &run->scalars, (publisher){0},
        (rn_scalar){.name = name, .phase = phase, .value = value, .iter = run->progress.at.iter});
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
                              run->info.scores ? batch->skipped : 0,
                              stage_check(&run->ranks, samples)};

    rn_reduce(&run->ranks.layout.world, totals, TOTALS, RN_I64, RN_SUM);
    self->public.total = totals[SAMPLES];
    self->skipped = totals[SKIPPED];
    if (totals[FAILURES])
        return agree(&run->ranks, status);
    return totals[DISAGREEMENT]
               ? fail("one stage of the pipeline could read a file that another could not")
               : RN_OK;
}

rn_status take_batch(step *self, loader *loader, rn_status status)
{
    return count_batch(self, status == RN_OK ? loader_take(loader, &self->batch) : status);
}

rn_status take_filled_batch(step *self, loader *loader)
{
    const bool is_first = self->run->ranks.layout.data.rank == 0;

    TRY(take_batch(self, loader, RN_OK));
    if (self->public.total)
        return RN_OK;
    return count_batch(self, is_first ? loader_stand_in(loader, &self->batch) : RN_OK);
}

static void show_samples(step *self, int64_t count)
{
    self->input = rn_slice(&self->batch.input, 0, count);
    self->labels = rn_vector(self->batch.labels, RN_I32, count);
    self->targets.shape[0] = count;
    self->public.count = count;
}

rn_status show_batch(step *self)
{
    const rn_run_info *info = &self->run->info;

    if (info->task != RN_SINGLE_LABEL) {
        TRY(make_soft_labels(self));
        self->targets =
            rn_array(self->soft_labels, RN_F32, 2, (int64_t[]){self->batch.count, info->classes});
        self->public.targets = &self->targets;
    }
    show_samples(self, self->batch.count);
    self->public.samples = self->batch.samples;
    self->public.batch = &self->input;
    self->public.labels = &self->labels;
    self->run->step = self;
    return RN_OK;
}

rn_status make_soft_labels(step *self)
{
    const int64_t classes = self->run->source.classes.count;

    if (self->soft_labels)
        return RN_OK;
    NEED(self->soft_labels = NEW(&self->memory, self->batch.count * classes, float));
    for (int64_t i = 0; i < self->batch.count; i++)
        write_targets(&self->run->info, self->public.phase,
                      self->batch.samples ? self->batch.samples[i] : 0, self->batch.labels[i],
                      self->soft_labels + i * classes);
    return RN_OK;
}

void end_batch(step *self)
{
    const rn_step was = self->public;

    json_decref(self->fields);
    pool_free(&self->memory);
    self->run->step = NULL;
    *self = step_for(self->run, was.phase);
    self->public.index = was.index;
    self->public.batches = was.batches;
    self->public.lr = was.lr;
}

rn_status forward_step(step *self, rn_pass pass)
{
    pass.start = self->start;
    pass.start_values = self->start_values.data;
    return network_forward(&self->run->network, &self->batch.input, pass, &self->logits);
}

static rn_status add_terms(step *self, const rn_tensor *logits, rn_loss_request *request)
{
    run *run = self->run;
    rn_tensor fetched;

    TRY(fetch_tensor(&run->network.backend, &self->memory, logits, &fetched));
    rn_loss_term sum = {sizeof sum, fetched.data, 0, NEW(&self->memory, rn_elements(logits), float),
                        run->network.pass.is_further};
    const pool lent = run->hooks.lent;
    const rn_tensor *own_batch = self->public.batch;

    NEED(request->added_gradient = sum.gradient);
    run->network.is_running = true; /* no other pass may come between the two halves */
    self->public.batch = sum.is_further ? &run->holdings.pass_batch : own_batch;
    EACH(term, run->holdings.terms) {
        const activity outer = enter_hook(term->hook, "its loss term");

        TRY(leave_plugin(outer, rn_elements(logits)
                                    ? term->callback(&term->hook->handle, &self->public, &sum)
                                    : RN_OK));
        pool_rewind(&run->hooks.lent, lent);
        request->share *= 1 - term->share;
    }
    self->public.batch = own_batch;
    run->network.is_running = false;
    request->added = sum.value / (double)self->public.total;
    for (int64_t i = 0; i < rn_elements(logits); i++)
        sum.gradient[i] *= (float)(self->gradient_scale / (double)self->public.total);
    return RN_OK;
}

rn_status find_loss(step *self, const rn_tensor *logits, rn_tensor *loss)
{
    network *network = &self->run->network;
    const int64_t classes = self->run->info.classes;
    rn_loss_request request = {self->batch.labels, self->soft_labels, self->gradient_scale,
                               .share = 1};

    for (int64_t i = 0; i < self->batch.count; i++)
        if (self->batch.labels[i] < 0 || self->batch.labels[i] >= classes)
            return fail("a hook wrote the label %d, and there are %" PRId64 " classes",
                        self->batch.labels[i], classes);
    if (network->pass.has_added_loss)
        TRY(add_terms(self, logits, &request));
    return network->calls->loss(&network->model, &request, loss);
}

rn_status measure_loss(step *self)
{
    TRY(find_loss(self, &self->logits, &self->loss));
    /* From here on, the samples of an earlier stage are the last stage's business. */
    if (!self->run->info.scores)
        show_samples(self, 0);
    self->public.logits = &self->logits;
    self->public.loss = &self->loss;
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
    rn_pass pass = pass_at(&run->timeline, run->progress.at);

    pass.first = self->public.first;
    pass.total = self->public.total;
    pass.has_added_loss = run->holdings.terms.count;
    TRY(agree_on_soft_labels(self));
    TRY(forward_step(self, pass));
    TRY(measure_loss(self));
    run->progress.accumulated++;
    return network_backward(&run->network, NULL);
}

rn_status apply_update(run *run, double rate)
{
    run->progress.accumulated = 0;
    return network_update(&run->network, rate, plan_at(&run->timeline, run->progress.at).momentum,
                          ++run->progress.updates);
}

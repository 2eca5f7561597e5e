#include "core/run/timeline.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_SIDE = 16384, MAX_NORM_GROUPS = 4096, MAX_EPOCHS = 1000000 };

#define MAX_ITERS INT64_C(1000000000000)
#define MAX_PLANNED_ITERS INT64_C(100000000)

rn_step_plan plan_at(const timeline *self, rn_cursor at)
{
    rn_step_plan plan = self->standard;

    EACH(planner, self->planners) {
        const activity outer = enter_hook(*planner, "plan_step");

        plan.epoch = at.pass;
        plan.index = at.index;
        plan.iter = at.iter;
        plan.iters = self->standard.iters;
        (*planner)->calls->plan_step(&(*planner)->handle, &plan);
        leave_plugin(outer, RN_OK);
    }
    return plan;
}

/* The count is 0 once the pass is over. */
batch_spec spec_at(const timeline *self, rn_cursor at)
{
    const rn_step_plan plan = plan_at(self, at);
    const int64_t left = self->samples - at.offset;
    const int64_t count = plan.batch <= left ? plan.batch : plan.drop_last ? 0 : left;

    return (batch_spec){
        at.pass, at.offset, count, {plan.frames, plan.height, plan.width, plan.frame_interval}};
}

rn_cursor cursor_after(const timeline *self, rn_cursor at)
{
    const rn_cursor next = {at.iter + 1, at.pass, at.index + 1,
                            at.offset + spec_at(self, at).count};

    return spec_at(self, next).count > 0 ? next : (rn_cursor){next.iter, at.pass + 1, 0, 0};
}

int64_t batches_in(const timeline *self, rn_cursor at)
{
    const int64_t batch = self->standard.batch, pass = at.pass, first = at.iter - at.index;

    if (!self->planners.count)
        return (self->samples + (self->settings->drop_last ? 0 : batch - 1)) / batch;
    while (at.pass == pass)
        at = cursor_after(self, at);
    return at.iter - first;
}

/* Where no hook plans, all passes are alike, and whole ones need no walk. */
static rn_cursor walk(const timeline *self, int64_t iters, double *work)
{
    rn_cursor at = {0};

    *work = 0;
    if (!self->planners.count) {
        batch_spec pass = spec_at(self, at);
        const int64_t batches = batches_in(self, at);

        at = (rn_cursor){iters - iters % batches, iters / batches, 0, 0};
        pass.count = MIN(self->samples, batches * pass.count);
        *work = (double)at.pass * work_in(pass);
    }
    for (; at.iter < iters; at = cursor_after(self, at))
        *work += work_in(spec_at(self, at));
    return at;
}

bool is_on_timeline(const timeline *self, rn_cursor wanted, double *work)
{
    if (wanted.iter < 0)
        return false;
    const rn_cursor at = walk(self, wanted.iter, work);

    return memcmp(&at, &wanted, sizeof at) == 0;
}

rn_pass pass_at(const timeline *self, rn_cursor at)
{
    const int64_t norm_groups = plan_at(self, at).splits;
    const rn_cursor before = {.iter = at.iter - 1, .pass = at.pass, .index = at.index - 1};

    return (rn_pass){.purpose = RN_LEARN,
                     .step = at.iter + 1,
                     .splits = norm_groups,
                     .restart_splits =
                         at.index == 0 || plan_at(self, before).splits != norm_groups};
}

double rate_at(const timeline *self, rn_cursor at)
{
    const train_settings *train = self->settings;
    const rn_length *length = &self->length;
    double rate = train->lr;

    if (train->schedule == SCHEDULE_COSINE) {
        const double angle = M_PI * (double)at.iter / (double)length->iters;

        rate = train->lr_end + (train->lr - train->lr_end) * (1 + cos(angle)) / 2;
    } else if (train->schedule == SCHEDULE_STEP) {
        for (int64_t i = 0; i < length->milestone_count; i++)
            rate *=
                (length->epochs ? at.pass : at.iter) >= length->milestones[i] ? train->gamma : 1;
        rate = fmax(rate, train->lr_end);
    }
    if (at.iter < train->warmup)
        rate *= train->warmup_factor +
                (1 - train->warmup_factor) * (double)at.iter / (double)train->warmup;
    return rate * plan_at(self, at).lr_factor;
}

static bool is_possible(const timeline *self, rn_step_plan plan)
{
    return plan.batch >= 1 && MIN(plan.frames, MIN(plan.height, plan.width)) >= 1 &&
           MAX(plan.frames, MAX(plan.height, plan.width)) <= MAX_SIDE &&
           (self->clips || plan.frames == 1) && plan.frame_interval >= 0 &&
           plan.frame_interval <= 1e9 && plan.splits >= 1 && plan.splits <= MAX_NORM_GROUPS &&
           plan.lr_factor >= 0 && isfinite(plan.lr_factor) &&
           !(plan.momentum < 0 || plan.momentum >= 1);
}

static rn_status add_shape(timeline *self, pool *pool, rn_cursor at)
{
    const rn_step_plan plan = plan_at(self, at);
    const batch_spec spec = spec_at(self, at);

    if (!is_possible(self, plan))
        return refuse(
            "a hook planned an impossible batch, size, rate or momentum for step %" PRId64,
            at.iter + 1);
    if (spec.count == 0)
        return refuse("a batch of %" PRId64 " cannot be filled from %" PRId64 " samples, and %s",
                      plan.batch, self->samples,
                      self->standard.drop_last ? "train.drop_last is on"
                                               : "a hook's plan takes only full ones");
    EACH(known, self->shapes)
        if (known->spec.shape.frames == spec.shape.frames &&
            known->spec.shape.height == spec.shape.height &&
            known->spec.shape.width == spec.shape.width && known->norm_groups == plan.splits) {
            known->spec.count = MAX(known->spec.count, spec.count);
            return RN_OK;
        }
    APPEND(pool, self->shapes, (step_shape){spec, plan.splits});
    return RN_OK;
}

/* Counts the steps and gathers their shapes; only a hook's plans need a walk through them all. */
static rn_status survey(timeline *self, pool *pool)
{
    rn_length *length = &self->length;
    rn_cursor at = {0};

    self->standard.iters = length->epochs
                               ? length->epochs * MAX(1, self->samples / self->standard.batch)
                               : length->iters;
    TRY(add_shape(self, pool, at));
    const int64_t if_all_alike =
        length->epochs ? length->epochs * batches_in(self, at) : length->iters;

    self->standard.iters = if_all_alike;
    if (!self->planners.count)
        at = walk(self, if_all_alike, &self->work);
    else if (if_all_alike > MAX_PLANNED_ITERS)
        return refuse("hook '%s' plans each step, and a run of %" PRId64
                      " is past the limit of %" PRId64 " for that",
                      self->planners.items[0]->handle.name, if_all_alike, MAX_PLANNED_ITERS);
    for (; length->epochs ? at.pass < length->epochs : at.iter < length->iters;
         at = cursor_after(self, at)) {
        TRY(add_shape(self, pool, at));
        self->work += work_in(spec_at(self, at));
    }
    self->standard.iters = length->iters = at.iter;
    return RN_OK;
}

/* A length that is not set stays so. */
static bool is_length(int64_t planned, int64_t before, int64_t most)
{
    return before ? planned >= 1 && planned <= most : planned == 0;
}

static rn_status let_plan_length(hook *hook, rn_length *length)
{
    const rn_length before = *length;
    const activity outer = enter_hook(hook, "plan_length");
    rn_status status = hook->calls->plan_length(&hook->handle, length);

    if (status == RN_OK && (length->milestones != before.milestones ||
                            length->milestone_count != before.milestone_count))
        status = refuse("the milestones may only be changed in place");
    /* A run that has no length at all may be given one in epochs. */
    const int64_t had_epochs = before.epochs || before.iters ? before.epochs : length->epochs;

    if (status == RN_OK && !(is_length(length->epochs, had_epochs, MAX_EPOCHS) &&
                             is_length(length->iters, before.iters, MAX_ITERS)))
        status = refuse("it planned an impossible length for the run");
    return leave_plugin(outer, status);
}

rn_status timeline_build(timeline *self, config *config, hook_table *hooks, const rn_source *source,
                         rn_run_info *info)
{
    const train_settings *train = &config->train;
    int64_t *milestones = NEW(&config->pool, train->steps.count, int64_t);

    NEED(milestones);
    memcpy(milestones, train->steps.items, (size_t)train->steps.count * sizeof *milestones);
    *self = (timeline){
        .settings = train,
        .samples = info->epoch_samples ? info->epoch_samples : train->batch,
        .clips = info->batch_axes == 5,
        .standard = {.size = sizeof(rn_step_plan),
                     .batch = train->batch,
                     .frames = source->shape.frames,
                     .height = source->shape.height,
                     .width = source->shape.width,
                     .frame_interval = source->shape.frame_interval,
                     .lr_factor = 1,
                     .splits = 1,
                     .drop_last = train->drop_last,
                     .momentum = NAN},
        .length = {sizeof(rn_length), train->epochs, train->iters,
                   train->schedule == SCHEDULE_STEP ? train->steps.count : 0, milestones, 0},
    };
    EACH(hook, hooks->all) {
        if (hook->calls->plan_length)
            TRY(let_plan_length(hook, &self->length));
        if (hook->calls->plan_step)
            APPEND(&config->pool, self->planners, hook);
    }
    info->epochs = self->length.epochs;
    info->iters = self->length.iters;
    if (info->epochs || info->iters || !self->length.may_be_empty || info->job == RN_JOB_BENCH)
        TRY(survey(self, &config->pool));
    info->iters = self->length.iters;
    return RN_OK;
}

/* These are only said, because a short trial of a long recipe has them by design. */
void remark_on_schedule(const timeline *self, const listener *listener)
{
    const train_settings *train = self->settings;
    const rn_length *length = &self->length;
    const int64_t end = length->epochs ? length->epochs : length->iters;

    if (train->warmup >= length->iters)
        tell(listener, RN_WARNING,
             "train.warmup is %" PRId64 " iterations, and the run ends after %" PRId64
             ", so it never reaches its rate",
             train->warmup, length->iters);
    for (int64_t i = 0; i < length->milestone_count; i++)
        if (length->milestones[i] >= end) {
            tell(listener, RN_WARNING,
                 "train.steps has %" PRId64 ", and the run ends after %" PRId64
                 " %s, so the rate never falls there",
                 length->milestones[i], end, length->epochs ? "epochs" : "iterations");
            break;
        }
    if (train->lr_end > train->lr)
        tell(listener, RN_WARNING, "train.lr_end is above train.lr, so the run ends at %g, not %g",
             train->lr_end, train->lr);
}

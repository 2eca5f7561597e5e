#include "core/loop/timeline.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_SIDE = 16384 };

rn_step_plan plan_at(const timeline *self, cursor at)
{
    rn_step_plan plan = self->standard;

    EACH(planner, self->planners) {
        const activity outer = enter_hook(*planner, "plan_step");

        plan.epoch = at.pass;
        plan.index = at.index;
        (*planner)->calls->plan_step(&(*planner)->handle, &plan);
        leave_hook(outer, RN_OK);
    }
    return plan;
}

/* The count is 0 once the pass is over. */
batch_order order_at(const timeline *self, cursor at)
{
    const rn_step_plan plan = plan_at(self, at);
    const int64_t left = self->samples - at.offset;
    const int64_t count = plan.batch <= left ? plan.batch : plan.drop_last ? 0 : left;

    return (batch_order){at.pass,    at.offset,          count, plan.frames, plan.height,
                         plan.width, plan.frame_interval};
}

cursor cursor_after(const timeline *self, cursor at)
{
    const cursor next = {at.iter + 1, at.pass, at.index + 1, at.offset + order_at(self, at).count};

    return order_at(self, next).count > 0 ? next : (cursor){next.iter, at.pass + 1, 0, 0};
}

int64_t batches_in(const timeline *self, int64_t pass)
{
    const int64_t batch = self->standard.batch;
    cursor at = {.pass = pass};

    if (!self->planners.count)
        return (self->samples + (self->settings->drop_last ? 0 : batch - 1)) / batch;
    while (at.pass == pass)
        at = cursor_after(self, at);
    return at.iter;
}

bool is_on_timeline(const timeline *self, cursor wanted)
{
    cursor at = {0};

    if (wanted.pass < 0 || wanted.pass > wanted.iter)
        return false;
    if (!self->planners.count)
        at = (cursor){wanted.pass * batches_in(self, 0), wanted.pass, 0, 0};
    while (at.iter < wanted.iter && at.pass <= wanted.pass)
        at = cursor_after(self, at);
    return memcmp(&at, &wanted, sizeof at) == 0;
}

double rate_at(const timeline *self, cursor at)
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

static rn_status note_shape(timeline *self, pool *pool, cursor at)
{
    const rn_step_plan plan = plan_at(self, at);
    const batch_order order = order_at(self, at);

    if (plan.batch < 1 || MIN(plan.height, plan.width) < 1 ||
        MAX(plan.height, plan.width) > MAX_SIDE || !isfinite(plan.lr_factor))
        return refuse("a hook planned an impossible batch, size or rate for step %" PRId64,
                      at.iter + 1);
    if (order.count == 0)
        return refuse("a batch of %" PRId64 " cannot be filled from %" PRId64
                      " samples, and train.drop_last is on",
                      plan.batch, self->samples);
    EACH(known, self->shapes)
        if (known->frames == order.frames && known->height == order.height &&
            known->width == order.width) {
            known->count = MAX(known->count, order.count);
            return RN_OK;
        }
    APPEND(pool, self->shapes, order);
    return RN_OK;
}

/* Counts the steps and gathers their shapes; only a hook's plans need a walk through them all. */
static rn_status survey(timeline *self, pool *pool)
{
    rn_length *length = &self->length;
    cursor at = {0};

    TRY(note_shape(self, pool, at));
    if (!self->planners.count) {
        length->iters = length->epochs ? length->epochs * batches_in(self, 0) : length->iters;
        return RN_OK;
    }
    for (; length->epochs ? at.pass < length->epochs : at.iter < length->iters;
         at = cursor_after(self, at))
        TRY(note_shape(self, pool, at));
    length->iters = at.iter;
    return RN_OK;
}

rn_status timeline_build(timeline *self, config *config, hook_table *hooks, int64_t samples,
                         const preprocessing *how)
{
    const train_settings *train = &config->train;
    int64_t *milestones = NEW(&config->pool, train->steps.count, int64_t);

    NEED(milestones);
    memcpy(milestones, train->steps.items, (size_t)train->steps.count * sizeof *milestones);
    *self = (timeline){
        .settings = train,
        .samples = samples,
        .standard = {.size = sizeof(rn_step_plan),
                     .batch = train->batch,
                     .frames = how->frames,
                     .height = how->height,
                     .width = how->width,
                     .frame_interval = how->frame_interval,
                     .lr_factor = 1,
                     .splits = 1,
                     .drop_last = train->drop_last},
        .length = {sizeof(rn_length), train->epochs, train->iters,
                   train->schedule == SCHEDULE_STEP ? train->steps.count : 0, milestones},
    };
    EACH(hook, hooks->all) {
        if (hook->calls->plan_length) {
            const activity outer = enter_hook(hook, "plan_length");

            TRY(leave_hook(outer, hook->calls->plan_length(&hook->handle, &self->length)));
        }
        if (hook->calls->plan_step)
            APPEND(&config->pool, self->planners, hook);
    }
    if ((self->length.epochs > 0) != (train->epochs > 0) ||
        (self->length.iters > 0) != (train->iters > 0))
        return refuse("a hook planned an impossible length for the run");
    return survey(self, &config->pool);
}

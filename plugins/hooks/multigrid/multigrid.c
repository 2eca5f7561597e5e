/* Multigrid training (Wu et al., 2020): fewer frames and smaller crops, in larger batches.
 *
 * Totals often land on a half, so the order of the arithmetic, and its ties to even, are part of
 * the schedule. They are MMAction2's. */
#include "../precise_bn/statistics.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_SHAPES = 16, MAX_SLOTS = 8, MAX_EPOCHS = 1000000 };

/* A step of the short cycle. */
typedef struct slot {
    int64_t side, batch_factor;
} slot;

/* A phase of the long cycle. */
typedef struct shape {
    double time_factor, side_factor;
    int64_t frames, batch_factor;
    double pace; /* samples in a step, on average, in units of train.batch */
    slot slots[MAX_SLOTS];
} shape;

typedef struct {
    measurement measurement;
    bool long_cycle, short_cycle, measure_bn;
    double epoch_factor;
    rn_texts long_cycle_factors;
    rn_reals short_cycle_factors;
    rn_ints default_s;

    shape shapes[MAX_SHAPES];
    int64_t shape_count, slot_count, epochs;
    uint8_t *shape_of;         /* by epoch */
    double trained_statistics; /* their sum, as the last step left them */
} multigrid;

static const rn_option options[] = {
    RN_BOOL(multigrid, long_cycle, "yes",
            "Change the frames, size, batch and rate between epochs."),
    RN_BOOL(multigrid, short_cycle, "yes", "Change the size and batch between iterations."),
    RN_REAL(multigrid, epoch_factor, "1.5", "Multiplies the number of epochs.",
            .range = "(0, 100]"),
    RN_TEXTS(multigrid, long_cycle_factors, "0.25:0.7071, 0.5:0.7071, 0.5:1, 1:1",
             "The long cycle's shapes, each as parts of data.frames and data.size."),
    RN_REALS(multigrid, short_cycle_factors, "0.5, 0.7071",
             "The short cycle's smaller crops, as parts of default_s.", .range = "[0.01, 1]"),
    RN_INTS(multigrid, default_s, "", "A side, or an equal height and width. Unset, data.size.",
            .range = "[1, 16384]"),
    RN_BOOL(
        multigrid, measure_bn, "yes",
        "At the end, measure batch norm's statistics at the full shape, unless another hook has."),
    RN_OPTIONS_END,
};

static bool parse_factors(const char *text, shape *shape)
{
    char *end;

    shape->time_factor = strtod(text, &end);
    if (*end != ':')
        return false;
    shape->side_factor = strtod(end + 1, &end);
    return !*end && shape->time_factor > 0 && shape->time_factor <= 1 && shape->side_factor > 0 &&
           shape->side_factor <= 1;
}

static rn_status create(rn_hook *hook)
{
    multigrid *self = rn_state(hook);
    const rn_texts pairs = self->long_cycle_factors;
    const rn_ints sides = self->default_s;

    if (!self->long_cycle && !self->short_cycle)
        return rn_refuse(hook, "both cycles are off: turn one on, or set enabled = no");
    self->shape_count = self->long_cycle ? pairs.count : 1;
    self->slot_count = self->short_cycle ? self->short_cycle_factors.count + 1 : 1;
    if (self->shape_count < 1 || self->shape_count > MAX_SHAPES)
        return rn_refuse(hook, "long_cycle_factors: expected 1 to %d pairs", MAX_SHAPES);
    if (self->short_cycle && (self->slot_count < 2 || self->slot_count > MAX_SLOTS))
        return rn_refuse(hook, "short_cycle_factors: expected 1 to %d numbers", MAX_SLOTS - 1);
    if (sides.count > 2 || (sides.count == 2 && sides.items[0] != sides.items[1]))
        return rn_refuse(hook, "default_s: expected a side, or an equal height and width");
    for (int64_t i = 0; i < self->shape_count; i++)
        if (!parse_factors(self->long_cycle ? pairs.items[i] : "1:1", &self->shapes[i]))
            return rn_refuse(hook,
                             "long_cycle_factors: expected FRAMES:SIZE, two numbers above 0 and "
                             "at most 1, not '%s'",
                             pairs.items[i]);
    return RN_OK;
}

/* ---- Shapes ---- */

static int64_t scaled(int64_t whole, double factor)
{
    return llrint((double)whole * factor);
}

/* How many such clips hold as many pixels as a full one. */
static int64_t clips_in_full(const rn_run_info *run, int64_t frames, int64_t side)
{
    return llrint((double)(run->frames * run->height * run->width) /
                  (double)(frames * side * side));
}

/* A crop comes from default_s, but counts towards the pace as if it came from data.size. */
static rn_status fit_slots(rn_hook *hook, shape *shape, int64_t side)
{
    const multigrid *self = rn_state(hook);
    const rn_run_info *run = hook->run;
    const int64_t default_side = self->default_s.count ? self->default_s.items[0] : run->height;
    int64_t total = shape->batch_factor;

    for (int64_t i = 0; i < self->slot_count - 1; i++) {
        const double factor = self->short_cycle_factors.items[i];
        const double ratio = (double)side / (factor * (double)default_side);
        const slot slot = {scaled(default_side, factor), llrint(ratio * ratio)};

        if (slot.side < 1 || scaled(run->height, factor) < 1)
            return rn_refuse(hook, "short_cycle_factors: %g leaves no pixels", factor);
        if (slot.batch_factor < 1)
            return rn_refuse(hook,
                             "short_cycle_factors: %g gives a crop of %" PRId64 ", too large "
                             "beside the size %" PRId64 "; lower it, or default_s",
                             factor, slot.side, side);
        shape->slots[i] = slot;
        total += clips_in_full(run, shape->frames, scaled(run->height, factor));
    }
    shape->slots[self->slot_count - 1] = (slot){side, 1};
    shape->pace = (double)total / (double)self->slot_count;
    return RN_OK;
}

static rn_status fit_shape(rn_hook *hook, shape *shape)
{
    const rn_run_info *run = hook->run;
    const int64_t side = scaled(run->height, shape->side_factor);

    shape->frames = run->frames == 1 ? 1 : scaled(run->frames, shape->time_factor);
    if (shape->frames < 1 || side < 1)
        return rn_refuse(hook, "long_cycle_factors: %g:%g leaves no %s", shape->time_factor,
                         shape->side_factor, side < 1 ? "pixels" : "frames");
    shape->batch_factor = clips_in_full(run, shape->frames, side);
    return fit_slots(hook, shape, side);
}

/* ---- The long cycle ----
 * Each span between milestones becomes one phase for each shape, all of equally many iterations.
 * What follows the last milestone becomes one phase of fine-tuning. */

static rn_status check_milestones(rn_hook *hook, const rn_length *length)
{
    if (!length->milestone_count)
        return rn_refuse(hook, "the long cycle needs milestones to move: set train.schedule = step "
                               "and train.steps, or long_cycle = no");
    for (int64_t k = 0; k < length->milestone_count; k++)
        if (length->milestones[k] >=
            (k + 1 < length->milestone_count ? length->milestones[k + 1] : length->epochs))
            return rn_refuse(hook, "the long cycle needs train.steps to rise strictly, and to end "
                                   "before train.epochs");
    return RN_OK;
}

/* Fills in the phases' lengths, in proportion, and returns their sum. */
static double weigh_phases(const multigrid *self, const rn_length *length, double *spans)
{
    double paces = 0, iterations = 0, total = 0;
    int64_t previous = 0;

    for (int64_t i = 0; i < self->shape_count; i++)
        paces += self->shapes[i].pace;
    for (int64_t k = 0; k < length->milestone_count; previous = length->milestones[k++])
        for (int64_t i = 0; i < self->shape_count; i++, spans++) {
            *spans = (double)(length->milestones[k] - previous) * self->shapes[i].pace / paces;
            iterations += *spans / self->shapes[i].pace;
            total += *spans;
        }
    const double saving = (double)previous / iterations;

    *spans =
        (double)(length->epochs - previous) / saving * self->shapes[self->shape_count - 1].pace;
    return total + *spans;
}

/* Milestones move to the ends of whole cycles, but the last to the middle of fine-tuning. */
static rn_status lay_out_phases(rn_hook *hook, rn_length *length)
{
    multigrid *self = rn_state(hook);
    const int64_t shapes = self->shape_count, fine_tuning = length->milestone_count * shapes;
    double *spans = calloc((size_t)fine_tuning + 1, sizeof *spans), reached = 0;

    if (!spans)
        return rn_fail(hook, "out of memory");
    const double stretch =
        (double)length->epochs * self->epoch_factor / weigh_phases(self, length, spans);

    for (int64_t phase = 0, epoch = 0, start = 0; phase <= fine_tuning; phase++) {
        const bool is_last = phase == fine_tuning;
        const int64_t end = llrint(reached += spans[phase] * stretch);

        for (; epoch < self->epochs && (epoch < end || is_last); epoch++)
            self->shape_of[epoch] = (uint8_t)(is_last ? shapes - 1 : phase % shapes);
        if (is_last)
            length->milestones[length->milestone_count - 1] = (start + end) / 2;
        else
            length->milestones[phase / shapes] = end;
        start = end;
    }
    free(spans);
    return RN_OK;
}

/* ---- The run ---- */

static int64_t stretched(const multigrid *self, int64_t epochs)
{
    return (int64_t)((double)epochs * self->epoch_factor);
}

static rn_status check_batches(rn_hook *hook)
{
    const multigrid *self = rn_state(hook);
    const int64_t samples = hook->run->epoch_samples;

    for (int64_t epoch = 0; samples && epoch < self->epochs; epoch++)
        for (int64_t i = 0; i < self->slot_count; i++) {
            const shape *shape = &self->shapes[self->shape_of[epoch]];
            const double batch = (double)hook->run->batch * (double)shape->batch_factor *
                                 (double)shape->slots[i].batch_factor;

            if (batch > (double)samples)
                return rn_refuse(hook,
                                 "a batch of %.0f, in epoch %" PRId64 ", cannot be filled from "
                                 "%" PRId64 " samples: lower train.batch, or raise the factors",
                                 batch, epoch + 1, samples);
        }
    return RN_OK;
}

static rn_status plan_length(rn_hook *hook, rn_length *length)
{
    multigrid *self = rn_state(hook);

    if (!length->epochs)
        return rn_refuse(hook, "it needs a run measured in epochs: set train.epochs");
    if (hook->run->height != hook->run->width)
        return rn_refuse(hook, "it needs a square data.size");
    self->epochs = stretched(self, length->epochs);
    if (self->epochs < 1 || self->epochs > MAX_EPOCHS)
        return rn_refuse(hook, "epoch_factor gives %" PRId64 " epochs: expected 1 to %d",
                         self->epochs, MAX_EPOCHS);
    free(self->shape_of);
    if (!(self->shape_of = calloc((size_t)self->epochs, sizeof *self->shape_of)))
        return rn_fail(hook, "out of memory");
    for (int64_t i = 0; i < self->shape_count; i++)
        RN_TRY(fit_shape(hook, &self->shapes[i]));
    if (self->long_cycle) {
        RN_TRY(check_milestones(hook, length));
        RN_TRY(lay_out_phases(hook, length));
    } else
        for (int64_t k = 0; k < length->milestone_count; k++)
            length->milestones[k] = stretched(self, length->milestones[k]);
    length->epochs = self->epochs;
    return check_batches(hook);
}

static void plan_step(rn_hook *hook, rn_step_plan *plan)
{
    const multigrid *self = rn_state(hook);

    /* `runner plan` and `runner bench` need no data, and then there are no batches to change. */
    if (!hook->run->epoch_samples || plan->epoch >= self->epochs)
        return;
    const shape *shape = &self->shapes[self->shape_of[plan->epoch]];
    const slot slot = shape->slots[plan->index % self->slot_count];

    plan->batch *= shape->batch_factor * slot.batch_factor;
    plan->height = plan->width = slot.side;
    plan->frame_interval = plan->frame_interval * (double)plan->frames / (double)shape->frames;
    plan->frames = shape->frames;
    plan->lr_factor *= (double)shape->batch_factor;
    plan->splits *= shape->batch_factor;
    plan->drop_last |= self->long_cycle;
}

/* ---- Batch norm ----
 * Its running statistics come from smaller crops than the model is used on. */

static rn_status sum_statistics(rn_hook *hook, double *sum)
{
    const rn_tensor total = rn_vector(sum, RN_F64, 1);
    const rn_weight *weight;
    rn_tensor values;

    *sum = 0;
    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++)
        if (weight->is_buffer) {
            RN_TRY(rn_fetch(hook, weight->value, RN_F64, &values));
            for (int64_t k = 0; k < rn_elements(&values); k++)
                *sum += ((const double *)values.data)[k];
        }
    return rn_sum_over(hook, "world", &total);
}

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    multigrid *self = rn_state(hook);

    return step->iter + 1 == hook->run->iters ? sum_statistics(hook, &self->trained_statistics)
                                              : RN_OK;
}

static rn_status after_train_epoch(rn_hook *hook, const rn_step *step)
{
    const multigrid *self = rn_state(hook);
    double sum;

    if (!self->measure_bn || !rn_at_end(hook, step))
        return RN_OK;
    RN_TRY(sum_statistics(hook, &sum));
    return sum != 0 && sum == self->trained_statistics
               ? measure_statistics(hook, few_batches(hook->run))
               : RN_OK;
}

static void destroy(rn_hook *hook)
{
    free(((multigrid *)rn_state(hook))->shape_of);
}

RN_HOOK(multigrid, .summary = "Train faster, on smaller clips or pictures in larger batches.",
        .options = options, .create = create, .destroy = destroy, .plan_length = plan_length,
        .plan_step = plan_step, .after_train_iter = after_train_iter,
        .after_train_epoch = after_train_epoch, .tasks = RN_ANY_TASK);

/* The schedule, as `runner plan` shows it. */
#include "core/cli/cli.h"

enum { MAX_EPOCHS_LISTED = 10000 };

/* The longest round of shapes within an epoch that is looked for, and shown. */
enum { MAX_CYCLE = 12 };

static bool same_batch(const rn_step_plan *a, const rn_step_plan *b)
{
    return a->batch == b->batch && a->frames == b->frames && a->height == b->height &&
           a->width == b->width;
}

static bool repeats_every(const rn_step_plan *plans, int count, int period)
{
    for (int i = period; i < count; i++)
        if (!same_batch(&plans[i], &plans[i - period]))
            return false;
    return true;
}

/* Fills in an epoch's first plans, and returns after how many their shapes repeat. */
static int find_cycle(const timeline *timeline, rn_cursor at, rn_step_plan plans[2 * MAX_CYCLE])
{
    int period = 1;

    for (; at.index < 2 * MAX_CYCLE; at.index++, at.iter++)
        plans[at.index] = plan_at(timeline, at);
    while (period < MAX_CYCLE && !repeats_every(plans, 2 * MAX_CYCLE, period))
        period++;
    return period;
}

static json_t *shape_fields(const rn_step_plan *plan)
{
    const json_int_t height = plan->height, width = plan->width;

    return json_pack("{sI sI so}", "batch", (json_int_t)plan->batch, "frames",
                     (json_int_t)plan->frames, "size",
                     height == width ? json_integer(height) : json_pack("[II]", height, width));
}

/* An epoch's own shape is the last of its cycle, and its rate is that of its first step. */
static json_t *epoch_row(const timeline *timeline, rn_cursor at, json_int_t iters)
{
    rn_step_plan plans[2 * MAX_CYCLE];
    const int period = find_cycle(timeline, at, plans);
    const rn_step_plan *last = &plans[period - 1];
    json_t *row = json_pack("{sI sI}", "epoch", (json_int_t)at.pass + 1, "iters", iters);
    json_t *cycle = json_array();

    for (int i = 0; i < period; i++)
        json_array_append_new(cycle, shape_fields(&plans[i]));
    json_object_update_new(row, shape_fields(last));
    json_object_update_new(row, json_pack("{sf sf sI so}", "lr", rate_at(timeline, at),
                                          "frame_interval", last->frame_interval, "splits",
                                          (json_int_t)last->splits, "cycle", cycle));
    return row;
}

json_t *epoch_rows(const run *run)
{
    json_t *rows = json_array();

    for (rn_cursor at = {0}; run->info.samples[RN_TRAIN] && at.iter < run->info.iters; at.pass++) {
        if (at.pass == MAX_EPOCHS_LISTED) {
            tell(&run->config.listener, RN_WARNING, "only the first %d epochs are listed",
                 MAX_EPOCHS_LISTED);
            break;
        }
        const int64_t iters = MIN(batches_in(&run->timeline, at), run->info.iters - at.iter);

        json_array_append_new(rows, epoch_row(&run->timeline, at, iters));
        at.iter += iters;
    }
    return rows;
}

static bool same_phase(const json_t *a, const json_t *b)
{
    static const char *const keys[] = {"iters", "lr", "splits", "cycle"};

    for (size_t i = 0; i < COUNT(keys); i++)
        if (!json_equal(json_object_get(a, keys[i]), json_object_get(b, keys[i])))
            return false;
    return true;
}

/* Such as "32 x 8x112x112": the batch, then the frames, height and width. */
static json_t *batch_text(const json_t *shape)
{
    const json_t *size = json_object_get(shape, "size");
    json_int_t sides[2];

    for (size_t i = 0; i < COUNT(sides); i++)
        sides[i] = json_integer_value(json_is_array(size) ? json_array_get(size, i) : size);
    return json_sprintf("%lld x %lldx%lldx%lld", integer_at(shape, "batch"),
                        integer_at(shape, "frames"), sides[0], sides[1]);
}

static json_t *phase_row(const json_t *first, json_int_t last)
{
    const json_int_t start = integer_at(first, "epoch");
    const json_t *cycle = json_object_get(first, "cycle");
    json_t *shapes = json_array();

    for (size_t i = 0; i < json_array_size(cycle); i++)
        json_array_append_new(shapes, batch_text(json_array_get(cycle, i)));
    return json_pack(
        "{so sI sO sI so}", "epochs",
        start == last ? json_sprintf("%lld", start) : json_sprintf("%lld-%lld", start, last),
        "iters each", integer_at(first, "iters"), "lr", json_object_get(first, "lr"), "splits",
        integer_at(first, "splits"), "batch x frames, height, width", shapes);
}

json_t *phase_rows(const json_t *epochs)
{
    json_t *rows = json_array();

    for (size_t start = 0, end = 1; start < json_array_size(epochs); start = end++) {
        const json_t *first = json_array_get(epochs, start);

        while (end < json_array_size(epochs) && same_phase(first, json_array_get(epochs, end)))
            end++;
        json_array_append_new(rows, phase_row(first, (json_int_t)end));
    }
    return rows;
}

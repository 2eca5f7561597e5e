/* What `runner plan` makes of a multigrid config, against what MMAction2 and SlowFast compute. */
#include "pictures.h"

#include <stdio.h>
#include <stdlib.h>

SUITE(multigrid_schedules);

enum { SHAPES = 4, SLOTS = 3 };

typedef struct recorded_shape {
    int batch_factor, frames, batches[SLOTS], sides[SLOTS], iters;
} recorded_shape;

typedef struct recording {
    const char *name;
    struct {
        int frames, size, batch, frame_interval, samples, epochs;
        const char *steps;
        double lr, gamma;
    } given;
    int epochs, last_drop, phases, ends[13];
    recorded_shape shapes[SHAPES];
} recording;

/* clang-format off */
static const recording recordings[] = {
    {"t32_s224", {32, 224, 8, 2, 30000, 239, "94,154,196", 0.1, 0.1},
     358, 343, 13, {73, 110, 142, 158, 205, 228, 248, 259, 291, 308, 322, 329, 358},
     {{8, 8, {128, 64, 64}, {112, 158, 158}, 351}, {4, 16, {64, 32, 32}, {112, 158, 158}, 702},
      {2, 16, {64, 32, 16}, {112, 158, 224}, 803}, {1, 32, {32, 16, 8}, {112, 158, 224}, 1606}}},
    {"t8_s224", {8, 224, 8, 2, 5000, 50, "20,40", 0.1, 0.1},
     75, 71, 9, {16, 24, 31, 34, 50, 58, 65, 68, 75},
     {{8, 2, {128, 64, 64}, {112, 158, 158}, 58}, {4, 4, {64, 32, 32}, {112, 158, 158}, 117},
      {2, 4, {64, 32, 16}, {112, 158, 224}, 133}, {1, 8, {32, 16, 8}, {112, 158, 224}, 267}}},
    {"t8_s32", {8, 32, 16, 1, 4000, 12, "6,10", 0.1, 0.1},
     18, 17, 9, {5, 7, 9, 10, 13, 15, 16, 17, 18},
     {{8, 2, {256, 128, 128}, {16, 23, 23}, 23}, {4, 4, {128, 64, 64}, {16, 23, 23}, 46},
      {2, 4, {128, 64, 32}, {16, 23, 32}, 53}, {1, 8, {64, 32, 16}, {16, 23, 32}, 106}}},
    {"t16_s112", {16, 112, 4, 2, 1000, 13, "9", 0.05, 0.5},
     19, 18, 5, {8, 11, 15, 17, 20},
     {{8, 4, {64, 32, 32}, {56, 79, 79}, 23}, {4, 8, {32, 16, 16}, {56, 79, 79}, 46},
      {2, 8, {32, 16, 8}, {56, 79, 112}, 53}, {1, 16, {16, 8, 4}, {56, 79, 112}, 106}}},
    {"t10_s45", {10, 45, 2, 3, 500, 5, "2,3", 0.1, 0.1},
     7, 7, 9, {2, 3, 4, 4, 5, 6, 6, 6, 8},
     {{10, 2, {40, 20, 20}, {22, 32, 32}, 18}, {4, 5, {16, 8, 8}, {22, 32, 32}, 46},
      {2, 5, {16, 8, 4}, {22, 32, 45}, 53}, {1, 10, {8, 4, 2}, {22, 32, 45}, 106}}},
};
/* clang-format on */

/* The arguments of `runner plan`, for a list that names a clip of one frame over and over. */
static const char *job_for(const recording *r)
{
    write_picture("still.png", plain_picture(2, 2, 0, 0, 0));
    succeeds("yes 'still.png 0' | head -n %d >list.txt", r->given.samples);
    return text("tiny.ini model.backbone.pool1=avgpool hook.multigrid.enabled=yes data.val= "
                "data.train=list.txt data.sampling=dense data.frames=%d data.size=%d "
                "data.frame_interval=%d train.batch=%d train.epochs=%d train.steps=%s train.lr=%g "
                "train.gamma=%g",
                r->given.frames, r->given.size, r->given.frame_interval, r->given.batch,
                r->given.epochs, r->given.steps, r->given.lr, r->given.gamma);
}

static const json_t *planned_epochs(const recording *r, const char *overrides)
{
    return json_object_get(
        parse_json(succeeds("runner plan --json %s %s", job_for(r), overrides).out), "epochs");
}

static void assert_epoch(const json_t *epoch, const recording *r, const recorded_shape *shape,
                         double lr_factor)
{
    const json_t *cycle = json_object_get(epoch, "cycle");

    assert_near(number(epoch, "batch"), r->given.batch * shape->batch_factor, 0);
    assert_near(number(epoch, "splits"), shape->batch_factor, 0);
    assert_near(number(epoch, "frames"), shape->frames, 0);
    assert_near(number(epoch, "size"), shape->sides[SLOTS - 1], 0);
    assert_near(number(epoch, "iters"), shape->iters, 0);
    assert_near(number(epoch, "lr"), r->given.lr * lr_factor, 1e-12);
    assert_near(number(epoch, "frame_interval") * shape->frames,
                r->given.frame_interval * r->given.frames, 1e-12);
    cr_assert_eq(json_array_size(cycle), SLOTS);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        assert_near(number(json_array_get(cycle, slot), "batch"), shape->batches[slot], 0);
        assert_near(number(json_array_get(cycle, slot), "size"), shape->sides[slot], 0);
        assert_near(number(json_array_get(cycle, slot), "frames"), shape->frames, 0);
    }
}

Test(multigrid_schedules, the_recorded_ones_are_reproduced)
{
    for (const recording *r = recordings; r < recordings + COUNT(recordings); r++) {
        const json_t *epochs = planned_epochs(r, "");

        cr_assert_eq(json_array_size(epochs), (size_t)r->epochs, "%s", r->name);
        for (int epoch = 0, phase = 0; epoch < r->epochs; epoch++) {
            while (epoch >= r->ends[phase])
                phase++;
            /* Fine-tuning goes on as the phase before it, until the last drop. */
            const int like = phase - (phase == r->phases - 1);
            const int drops = like / SHAPES + (epoch >= r->last_drop);
            const recorded_shape *shape = &r->shapes[like % SHAPES];

            assert_epoch(json_array_get(epochs, (size_t)epoch), r, shape,
                         shape->batch_factor * pow(r->given.gamma, drops));
        }
    }
}

/* A table's rows, without its comments and its heading. */
static char *rows_of(const char *folder, const char *cycle, const recording *r)
{
    return text("%s",
                succeeds("grep '^[0-9]' '%s/multigrid_%s_%s.tsv'", folder, cycle, r->name).out);
}

static double next_number(char **rows)
{
    return strtod(*rows, rows);
}

static void read_shapes(char *rows, recorded_shape *shapes)
{
    for (recorded_shape *shape = shapes; shape < shapes + SHAPES; shape++) {
        double row[13];

        for (size_t i = 0; i < COUNT(row); i++)
            row[i] = next_number(&rows);
        *shape = (recorded_shape){.batch_factor = (int)row[1],
                                  .frames = (int)row[2],
                                  .batches = {(int)row[4], (int)row[5], (int)row[6]},
                                  .sides = {(int)row[7], (int)row[8], (int)row[9]},
                                  .iters = (int)row[10]};
    }
}

Test(multigrid_schedules, the_whole_tables_are_reproduced)
{
    enum { BATCH_FACTOR = 1, FRAMES, SIDE, LR_FACTOR, FRAME_INTERVAL, COLUMNS = 11 };
    const char *data = getenv("RUNNER_TEST_DATA");
    const char *folder = data ? text("%s/../spec/vectors", data) : "";

    if (!exists(folder))
        cr_skip_test("there is no spec/vectors beside RUNNER_TEST_DATA");
    for (const recording *r = recordings; r < recordings + COUNT(recordings); r++) {
        const json_t *epochs = planned_epochs(r, "");
        char *rows = rows_of(folder, "long", r);
        recorded_shape shapes[SHAPES];

        read_shapes(rows_of(folder, "short", r), shapes);
        cr_assert_eq(json_array_size(epochs), (size_t)occurrences(rows, "\n"));
        for (size_t index = 0; index < json_array_size(epochs); index++) {
            const json_t *epoch = json_array_get(epochs, index);
            const recorded_shape *shape = shapes;
            double row[COLUMNS];

            for (size_t i = 0; i < COLUMNS; i++)
                row[i] = next_number(&rows);
            while (shape < shapes + SHAPES - 1 && shape->batch_factor != (int)row[BATCH_FACTOR])
                shape++;
            /* MMAction2's last drop is a double one. */
            assert_epoch(epoch, r, shape,
                         row[LR_FACTOR] / ((int)index >= r->last_drop ? r->given.gamma : 1));
            assert_near(number(epoch, "frames"), row[FRAMES], 0);
            assert_near(number(epoch, "size"), row[SIDE], 0);
            assert_near(number(epoch, "frame_interval"), row[FRAME_INTERVAL], 1e-9);
        }
    }
}

static const char *planned_phases(const recording *r, const char *overrides)
{
    return succeeds("runner plan %s %s | sed '1,/^epochs .*lr/d' | tr -s ' '", job_for(r),
                    overrides)
        .out;
}

Test(multigrid_schedules, people_are_shown_one_line_for_each_phase)
{
    const char *phases = planned_phases(&recordings[0], "");

    cr_assert_eq(occurrences(phases, "\n"), 13, "%s", phases);
    assert_has(phases, "1-73 351 0.8 8 128 x 8x112x112, 64 x 8x158x158, 64 x 8x158x158\n74-110 ");
    assert_has(phases, "344-358 1606 0.0001 1 32 x 32x112x112, 16 x 32x158x158, 8 x 32x224x224\n");
}

/* The phases end at 5.47, 8.20, 9.57, 10.25; 13.90, 15.72, 16.63, 17.09; and 18. */
Test(multigrid_schedules, the_long_cycle_alone_weighs_phases_by_batch)
{
    assert_same(planned_phases(&recordings[2], "hook.multigrid.short_cycle=no"),
                "1-5 31 0.8 8 128 x 2x23x23\n"
                "6-8 62 0.4 4 64 x 4x23x23\n"
                "9-10 125 0.2 2 32 x 4x32x32\n"
                "11-14 31 0.08 8 128 x 2x23x23\n"
                "15-16 62 0.04 4 64 x 4x23x23\n"
                "17 125 0.02 2 32 x 4x32x32\n"
                "18 250 0.001 1 16 x 8x32x32\n");
}

Test(multigrid_schedules, the_short_cycle_alone_stretches_the_run_and_keeps_the_rate)
{
    assert_same(planned_phases(&recordings[2], "hook.multigrid.long_cycle=no train.steps=5,9"),
                "1-7 107 0.1 1 64 x 8x16x16, 32 x 8x23x23, 16 x 8x32x32\n"
                "8-13 107 0.01 1 64 x 8x16x16, 32 x 8x23x23, 16 x 8x32x32\n"
                "14-18 107 0.001 1 64 x 8x16x16, 32 x 8x23x23, 16 x 8x32x32\n");
}

Test(multigrid_schedules, the_factors_can_be_chosen)
{
    assert_same(
        planned_phases(&recordings[2],
                       "'hook.multigrid.long_cycle_factors=0.5:0.5, 1:1' train.steps=10 "
                       "hook.multigrid.short_cycle_factors=0.5 hook.multigrid.epoch_factor=1 "
                       "hook.multigrid.default_s=16x16"),
        "1-8 12 0.8 8 512 x 4x8x8, 128 x 4x16x16\n"
        "9-11 28 0.1 1 256 x 8x8x8, 16 x 8x32x32\n"
        "12 28 0.01 1 256 x 8x8x8, 16 x 8x32x32\n");
}

/* Multigrid runs, sub-batch norm and precise batch norm. */
#include "pictures.h"

#include <runner/random.h>

#include <stdio.h>

SUITE(multigrid);

enum { SIDE = 8, FRAMES = 4, PIXELS = SIDE * SIDE };

#define PICTURES \
    "tiny.ini model.backbone.pool1=avgpool train.batch=2 train.epochs=8 train.steps=4,7 " \
    "hook.checkpoint.enabled=no hook.evaluation.interval=0 hook.multigrid.enabled=yes "
#define CLIPS PICTURES "data.train=clips data.val=clips data.size=8 data.frames=4 data.channels=1 "
#define TSM \
    CLIPS "'model.backbone.conv1=conv out=8 kernel=3 pad=1' model.backbone.relu1=shift " \
          "'model.backbone.pool1=avgpool per_frame=yes' " \
          "'model.cls_head.flat=flatten per_frame=yes' model.cls_head.mean=consensus "
#define IN_3D CLIPS "data.sampling=dense 'model.backbone.conv1=conv out=4 kernel=3x3x3 pad=1' "

/* A bright bar crosses noise to the right, and the same frames in reverse take it to the left. */
static void write_pairs(const char *folder, int pairs, int seed)
{
    rn_random random = rn_random_for(seed, "pairs", 0, 0);

    for (int pair = 0; pair < pairs; pair++) {
        const int start = (int)rn_below(&random, SIDE);

        for (int time = 0; time < FRAMES; time++) {
            const picture frame = blank_picture(SIDE, SIDE, 1);

            for (int at = 0; at < PIXELS; at++)
                frame.bytes[at] =
                    (uint8_t)(rn_below(&random, 100) + 155 * (at % SIDE == (start + time) % SIDE));
            write_picture(text("%s/right/%d/img_%05d.png", folder, pair, time + 1), frame);
            write_picture(text("%s/left/%d/img_%05d.png", folder, pair, FRAMES - time), frame);
        }
    }
}

static double values_in(const json_t *batch)
{
    return number(batch, "batch") * number(batch, "frames") * number(batch, "height") *
           number(batch, "width");
}

/* Returns how many different shapes there were. */
static int assert_delivers_its_plan(const char *job, int frames)
{
    const json_t *epochs =
        json_object_get(parse_json(succeeds("runner plan --json %s", job).out), "epochs");
    size_t step = 0;

    succeeds("rm -f shapes.jsonl; runner train %s hook.shapes.enabled=yes", job);
    const json_t *delivered = records("shapes.jsonl", "train");

    for (size_t e = 0; e < json_array_size(epochs); e++) {
        const json_t *epoch = json_array_get(epochs, e), *cycle = json_object_get(epoch, "cycle");

        for (size_t i = 0; i < (size_t)number(epoch, "iters"); i++) {
            const json_t *batch = json_array_get(delivered, step++);
            const json_t *slot = json_array_get(cycle, i % json_array_size(cycle));

            assert_near(number(batch, "epoch"), number(epoch, "epoch"), 0);
            assert_near(number(batch, "lr"), number(epoch, "lr"), 0);
            assert_near(number(batch, "batch"), number(slot, "batch"), 0);
            assert_near(number(batch, "frames"), number(slot, "frames"), 0);
            assert_near(number(batch, "height"), number(slot, "size"), 0);
            assert_near(number(batch, "width"), number(slot, "size"), 0);
            assert_near(values_in(batch) / (2 * frames * PIXELS), 1, 0.3);
        }
    }
    cr_assert_eq(step, json_array_size(delivered));
    assert_near(values_in(json_array_get(records("shapes.jsonl", "val"), 0)), 2 * frames * PIXELS,
                0);
    return (int)number_after(
        succeeds("grep train shapes.jsonl | sed 's/.*batch//' | sort -u | wc -l").out, "");
}

Test(multigrid, pictures_arrive_as_planned)
{
    cr_assert_eq(assert_delivers_its_plan(PICTURES, 1), 3);
}

Test(multigrid, tsm_gets_its_plan_from_each_cycle_and_from_both)
{
    write_pairs("clips", 32, 1);
    cr_assert_eq(assert_delivers_its_plan(TSM, FRAMES), 8);
    cr_assert_eq(assert_delivers_its_plan(TSM "hook.multigrid.short_cycle=no", FRAMES), 4);
    cr_assert_eq(assert_delivers_its_plan(TSM "hook.multigrid.long_cycle=no train.drop_last=yes "
                                              "train.epochs=2",
                                          FRAMES),
                 3);
}

Test(multigrid, a_3d_network_gets_its_plan)
{
    write_pairs("clips", 32, 1);
    cr_assert_eq(assert_delivers_its_plan(IN_3D, FRAMES), 8);
}

Test(multigrid, fewer_frames_span_the_same_time)
{
    for (int time = 0; time < 8; time++)
        for (int clip = 0; clip < 8; clip++)
            write_picture(text("clips/%d/%d/img_%05d.png", clip % 2, clip, time + 1),
                          plain_picture(1, 1, (uint8_t)time, (uint8_t)time, (uint8_t)time));
    succeeds("runner train " IN_3D "data.frame_interval=2 data.mean=0 data.std=1 train.batch=4 "
             "hook.multigrid.short_cycle=no hook.multigrid.long_cycle_factors=0.5:1,1:1 "
             "hook.dump.enabled=yes");
    const floats seen = read_floats("batch.f32");
    const float *last = seen.values + seen.count - 1;

    assert_near(seen.values[PIXELS] - seen.values[0], 4, 0);
    assert_near(last[0] - last[-PIXELS], 2, 0);
}

Test(multigrid, the_users_warm_up_is_kept)
{
    succeeds("runner train " PICTURES "train.warmup=4 train.warmup_factor=0.2 "
             "hook.shapes.enabled=yes");
    const json_t *steps = records("shapes.jsonl", "train");

    for (size_t i = 0; i < 6; i++)
        assert_near(number(json_array_get(steps, i), "lr"),
                    2 * 0.02 * fmin(1, 0.2 + 0.2 * (double)i), 1e-12);
}

Test(multigrid, what_cannot_be_scheduled_is_refused_before_step_1)
{
    const char *cases[][2] = {
        {"data.train= data.val=", "data.train"},
        {"train.schedule=cosine", "needs milestones to move"},
        {"train.steps=", "needs milestones to move"},
        {"train.steps=4,4", "to rise strictly"},
        {"train.steps=4,8", "to end before train.epochs"},
        {"train.iters=100", "measured in epochs"},
        {"data.size=8x6", "square data.size"},
        {"train.batch=13", "a batch of 52, in epoch 1, cannot be filled from 50 samples"},
        {"train.batch=13 hook.multigrid.long_cycle=no", "a batch of 52"},
        {"model.backbone.pool1=none", "global pooling"},
        {"hook.multigrid.long_cycle=no hook.multigrid.short_cycle=no", "both cycles are off"},
        {"hook.multigrid.epoch_factor=0.1", "gives 0 epochs"},
        {"hook.multigrid.long_cycle_factors=", "expected 1 to 16 pairs"},
        {"hook.multigrid.long_cycle_factors=0.5,1", "not '0.5'"},
        {"hook.multigrid.long_cycle_factors=1:1x", "not '1:1x'"},
        {"hook.multigrid.long_cycle_factors=nan:1", "not 'nan:1'"},
        {"hook.multigrid.long_cycle_factors=1:2", "not '1:2'"},
        {"hook.multigrid.long_cycle_factors=1:0.01", "leaves no pixels"},
        {"hook.multigrid.short_cycle_factors=", "expected 1 to 7 numbers"},
        {"hook.multigrid.short_cycle_factors=0.01", "leaves no pixels"},
        {"hook.multigrid.default_s=8x9", "an equal height and width"},
        {"hook.multigrid.default_s=224", "a crop of 112, too large"},
        {"hook.precise_bn.num_iters=26", "fills only 25 batches"},
        {"hook.multigrid.enabled=no train.iters=9 hook.precise_bn.num_iters=1", "in epochs"},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        fails(2, cases[i][1], "runner train " PICTURES "run.dir=run %s", cases[i][0]);
    write_pairs("clips", 1, 1);
    fails(2, "0.25:0.7071 leaves no frames", "runner train " TSM "run.dir=run data.frames=2");
    cr_assert(!exists("run"));
}

Test(multigrid, a_resume_inside_any_phase_is_exact)
{
    const char *job = TSM "data.crop_scale=0.5,1 train.warmup=3 hook.precise_bn.num_iters=3 "
                          "hook.precise_bn.interval=5 hook.shapes.enabled=yes";
    int step = 0, phases = 0;
    double previous_lr = 0;

    write_pairs("clips", 40, 1);
    succeeds("runner train %s run.dir=a && mv shapes.jsonl unbroken.jsonl", job);
    const json_t *epochs = json_object_get(
        parse_json(succeeds("runner plan --json %s train.warmup=0", job).out), "epochs");

    /* Each phase has a rate of its own. The stops fall on each slot of the short cycle in turn. */
    for (size_t e = 0; e < json_array_size(epochs); e++) {
        const json_t *epoch = json_array_get(epochs, e);

        if (number(epoch, "lr") != previous_lr)
            exits(75,
                  "runner train %s run.dir=b --resume hook.sabotage.action=term "
                  "hook.sabotage.at=%d",
                  job, step + 1 + phases++ % 3);
        previous_lr = number(epoch, "lr");
        step += (int)number(epoch, "iters");
    }
    cr_assert_geq(phases, 7);
    succeeds("runner train %s run.dir=b --resume && cmp shapes.jsonl unbroken.jsonl", job);
    assert_near(checkpoint_difference("b/last.safetensors", "a/last.safetensors", false), 0, 0);
}

/* The arithmetic is checked on the times that the run itself reports, whatever they are. */
Test(multigrid, the_eta_follows_the_work_that_is_left)
{
    enum { RESUMED_AT = 30, SETTLED = 20 };
    const char *job = PICTURES "run.dir=run --resume hook.logger.interval=1 hook.logger.window=1 "
                               "hook.shapes.enabled=yes hook.multigrid.short_cycle=no "
                               "hook.multigrid.long_cycle_factors=1:0.875,1:1";
    double left = 0, done = 0, seconds = 0;

    exits(75, "runner train %s hook.sabotage.action=term hook.sabotage.at=%d", job, RESUMED_AT);
    succeeds("runner train %s", job);
    const json_t *steps = records("shapes.jsonl", "train");
    const json_t *logged = records("run/metrics.jsonl", "train");

    cr_assert_eq(json_array_size(logged), json_array_size(steps));
    for (size_t i = RESUMED_AT; i < json_array_size(steps); i++)
        left += values_in(json_array_get(steps, i));
    for (size_t i = RESUMED_AT; i < json_array_size(steps); i++) {
        done += values_in(json_array_get(steps, i));
        left -= values_in(json_array_get(steps, i));
        seconds += number(json_array_get(logged, i), "time");
        if (i >= RESUMED_AT + SETTLED)
            assert_near(number(json_array_get(logged, i), "eta"), seconds * left / done,
                        0.02 * seconds * left / done);
    }
}

/* ---- Batch norm, put first so that its statistics are those of the dumped batches ---- */

#define NORM_FIRST \
    PICTURES "model.backbone.conv1=batchnorm model.backbone.bn1=none run.dir=run " \
             "hook.multigrid.measure_bn=no "

typedef struct moments {
    double mean, variance;
} moments;

/* The unbiased moments of every `splits`th sample. */
static moments moments_of(const float *samples, int count, int size, int split, int splits)
{
    double sum = 0, squares = 0, n = 0;

    for (int sample = split; sample < count; sample += splits)
        for (int i = sample * size; i < (sample + 1) * size; i++, n++) {
            sum += samples[i];
            squares += (double)samples[i] * samples[i];
        }
    return (moments){sum / n, (squares - sum * sum / n) / (n - 1)};
}

static moments aggregate(const moments *splits, int count)
{
    moments all = {0};

    for (int i = 0; i < count; i++)
        all.mean += splits[i].mean / count;
    for (int i = 0; i < count; i++)
        all.variance += (splits[i].variance + pow(splits[i].mean - all.mean, 2)) / count;
    return all;
}

static moments saved_moments(const char *name)
{
    const char *path = text("run/%s.safetensors", name);

    return (moments){read_tensor(path, "conv1.running_mean").values[0],
                     read_tensor(path, "conv1.running_var").values[0]};
}

static void assert_moments(moments actual, moments expected)
{
    assert_near(actual.mean, expected.mean, 1e-5);
    assert_near(actual.variance, expected.variance, 1e-5);
}

Test(multigrid, each_split_has_statistics_of_its_own_and_checkpoints_hold_their_aggregate)
{
    enum { MOST_SPLITS = 4 };
    const char *job = NORM_FIRST "hook.multigrid.long_cycle_factors=1:0.5,1:0.7071,1:1 "
                                 "hook.multigrid.short_cycle_factors=0.5 hook.dump.enabled=yes "
                                 "hook.checkpoint.enabled=yes hook.checkpoint.keep=99";
    const json_t *epochs =
        json_object_get(parse_json(succeeds("runner plan --json %s", job).out), "epochs");
    moments running = {0, 1};

    succeeds("runner train %s", job);
    const float *values = read_floats("batch.f32").values;

    assert_near(number(json_array_get(epochs, 0), "splits"), MOST_SPLITS, 0);
    for (size_t e = 0; e < json_array_size(epochs); e++) {
        const json_t *epoch = json_array_get(epochs, e), *cycle = json_object_get(epoch, "cycle");
        const int count = (int)number(epoch, "splits");
        moments splits[MOST_SPLITS] = {running, running, running, running};

        for (size_t i = 0; i < (size_t)number(epoch, "iters"); i++) {
            const json_t *slot = json_array_get(cycle, i % json_array_size(cycle));
            const int batch = (int)number(slot, "batch"), size = (int)pow(number(slot, "size"), 2);

            for (int split = 0; split < count; split++) {
                const moments seen = moments_of(values, batch, size, split, count);

                splits[split].mean += 0.1 * (seen.mean - splits[split].mean);
                splits[split].variance += 0.1 * (seen.variance - splits[split].variance);
            }
            values += batch * size;
        }
        running = aggregate(splits, count);
        assert_moments(saved_moments(text("epoch_%zu", e + 1)), running);
    }
}

/* With every sample a batch, the means do not depend on the shuffle. */
Test(multigrid, precise_bn_averages_full_sized_batches_and_changes_no_weight)
{
    enum { SAMPLES = 50 };
    const char *job = NORM_FIRST "train.batch=1 data.mean=0 data.std=128 "
                                 "hook.checkpoint.enabled=yes hook.checkpoint.keep=99";
    const uint8_t *bytes = (const uint8_t *)read_file("train-images-idx3-ubyte") + 16;
    float values[SAMPLES * PIXELS];
    moments expected = {0};

    for (size_t i = 0; i < COUNT(values); i++)
        values[i] = (float)bytes[i] / 128;
    for (int sample = 0; sample < SAMPLES; sample++) {
        const moments seen = moments_of(values, SAMPLES, PIXELS, sample, SAMPLES);

        expected.mean += seen.mean / SAMPLES;
        expected.variance += seen.variance / SAMPLES;
    }
    succeeds("runner train %s hook.precise_bn.num_iters=50 hook.precise_bn.interval=5", job);
    assert_moments(saved_moments("epoch_5"), expected);
    assert_moments(saved_moments("epoch_10"), expected);
    assert_moments(saved_moments("last"), expected);
    cr_assert_gt(fabs(saved_moments("epoch_4").variance - expected.variance), 0.01);
    succeeds("runner train %s run.dir=plain", job);
    assert_near(largest_difference(read_tensor("run/last.safetensors", "fc.weight"),
                                   read_tensor("plain/last.safetensors", "fc.weight")),
                0, 0);
}

static floats final_variance(const char *options)
{
    succeeds("rm -rf run; runner train " PICTURES "run.dir=run %s", options);
    return read_tensor("run/last.safetensors", "bn1.running_var");
}

Test(multigrid, the_final_statistics_are_those_of_the_full_shape)
{
    const floats by_default = final_variance("");
    const char *on_three = "hook.precise_bn.num_iters=3";

    assert_near(largest_difference(by_default, final_variance("hook.multigrid.measure_bn=no "
                                                              "hook.precise_bn.num_iters=20")),
                0, 0);
    cr_assert_gt(largest_difference(by_default, final_variance("hook.multigrid.measure_bn=no")), 0);
    assert_near(
        largest_difference(final_variance(on_three),
                           final_variance(text("%s hook.multigrid.measure_bn=no", on_three))),
        0, 0);
}

/* ---- Time ---- */

static double top1_on_pairs(const char *layers)
{
    succeeds("rm -rf run; runner train pairs.ini run.dir=run %s", layers);
    return number(json_array_get(records("run/metrics.jsonl", "val"), 0), "top1");
}

Test(multigrid, only_a_network_that_looks_across_frames_tells_a_clip_from_its_reverse)
{
    write_pairs("clips", 32, 1);
    write_pairs("unseen", 20, 2);
    write_file("pairs.ini", "[config]\nbase = tiny.ini\n"
                            "[data]\ntrain = clips\nval = unseen\nframes = 4\nsize = 8\n"
                            "channels = 1\n"
                            "[model.backbone]\nconv1 = conv out=8 kernel=3 pad=1\n"
                            "pool1 = shift div=4\nconv2 = conv out=8 kernel=3 pad=1\n"
                            "bn2 = batchnorm\nrelu2 = relu\npool2 = avgpool\n"
                            "[train]\nepochs = 8\nlr = 0.1\nschedule = cosine\n"
                            "[hook.evaluation]\ninterval = 0\n"
                            "[hook.checkpoint]\nenabled = no\n");
    cr_assert_gt(top1_on_pairs(""), 0.95);
    cr_assert_gt(top1_on_pairs("model.backbone.pool1=none "
                               "'model.backbone.conv2=conv out=8 kernel=3x3x3 pad=1'"),
                 0.95);
    assert_near(top1_on_pairs("model.backbone.pool1=none"), 0.5, 0.05);
}

/* What [hook.ema] does unless it is told otherwise. */
#include "pictures.h"
#include "ranks.h"
#include "runs.h"

SUITE(averaging);

#define TINY "runner train tiny.ini hook.report.enabled=no "
#define EMA "hook.ema.enabled=yes "

static double final(const char *folder, const char *metric)
{
    const json_t *validations = records(text("%s/metrics.jsonl", folder), "val");

    return number(json_array_get(validations, json_array_size(validations) - 1), metric);
}

static void train_with_and_without(const char *recipe)
{
    const char *job = TINY "hook.evaluation.interval=0 hook.checkpoint.enabled=no";

    succeeds("rm -rf raw mean; %s %s run.dir=raw && %s %s run.dir=mean " EMA, job, recipe, job,
             recipe);
}

static double distance(const char *name, const char *folder, const char *other)
{
    return largest_difference(read_tensor(text("%s/last.safetensors", folder), name),
                              read_tensor(text("%s/last.safetensors", other), name));
}

Test(averaging, ends_within_a_point_of_the_raw_weights_at_any_length)
{
    const char *starts[] = {"", "model.init=old/last.safetensors model.freeze=backbone"};
    const int lengths[] = {20, 150, 2000};

    write_idx("train", 400, 8, 1);
    write_idx("val", 1000, 8, 2);
    succeeds(TINY "run.dir=old data.classes=a,b,c,d,e,f,g,h");
    for (size_t i = 0; i < COUNT(starts) * COUNT(lengths); i++) {
        const int steps = lengths[i / COUNT(starts)];
        const char *schedules[] = {"schedule=constant", "schedule=cosine",
                                   text("steps=%d", steps * 9 / 10)};

        for (size_t k = 0; k < COUNT(schedules); k++) {
            const char *recipe = text("%s train.lr=0.01 train.iters=%d train.%s",
                                      starts[i % COUNT(starts)], steps, schedules[k]);

            train_with_and_without(recipe);
            cr_assert_geq(final("mean", "top1"), final("raw", "top1") - 0.01, "%s", recipe);
            cr_assert_gt(distance("fc.weight", "mean", "raw"), 0, "%s", recipe);
        }
    }
}

Test(averaging, beats_the_raw_weights_of_a_noisy_run)
{
    write_idx("train", 1000, 8, 1);
    write_idx("val", 1000, 8, 2);
    train_with_and_without("train.iters=1000 train.lr=0.01 train.batch=2 data.erase=1");
    cr_assert_lt(final("mean", "loss"), 0.9 * final("raw", "loss"));
}

/* With a rate of 0 the weights never move, and in one step the running statistics go a tenth of
 * the way to the batch's. The batch is all of the data. */
Test(averaging, measures_the_statistics_that_it_presents)
{
    const char *variants[] = {"", "data.val=", "train.batch=64"};
    const char *job = TINY "train.lr=0 train.batch=50 train.iters=1";

    succeeds("%s run.dir=exact 'model.backbone.bn1=batchnorm momentum=1'", job);
    succeeds("%s run.dir=raw", job);
    cr_assert_gt(distance("bn1.running_var", "raw", "exact"), 0.1);
    for (size_t i = 0; i < COUNT(variants); i++) {
        succeeds("rm -rf mean; %s run.dir=mean " EMA "%s", job, variants[i]);
        assert_near(distance("bn1.running_var", "mean", "exact"), 0, 1e-5);
        assert_near(largest_difference(read_tensor("mean/last.safetensors", "live/bn1.running_var"),
                                       read_tensor("raw/last.safetensors", "bn1.running_var")),
                    0, 0);
    }
}

Test(averaging, takes_over_the_statistics_once_the_rate_has_died_away)
{
    train_with_and_without("train.epochs=5 train.schedule=cosine hook.precise_bn.num_iters=6");
    assert_near(distance("bn1.running_var", "mean", "raw"), 0, 0);
    train_with_and_without("train.epochs=5 train.schedule=constant");
    cr_assert_gt(distance("bn1.running_var", "mean", "raw"), 0);
}

Test(averaging, leaves_frozen_statistics_alone)
{
    succeeds(TINY "run.dir=old model.backbone.bn2=batchnorm");
    succeeds(TINY "run.dir=new model.backbone.bn2=batchnorm model.init=old/last.safetensors "
                  "model.freeze=bn1 " EMA);
    assert_near(distance("bn1.running_var", "new", "old"), 0, 0);
    cr_assert_gt(distance("bn2.running_var", "new", "old"), 0);
}

Test(averaging, a_resume_is_exact_and_the_score_is_the_files)
{
    const char *job = TINY EMA "train.epochs=3 data.flip=yes --resume";
    const char *log = succeeds("%s run.dir=whole", job).err;

    cr_assert_eq(occurrences(log, "the average of the weights is the model"), 1);
    exits(75, "%s run.dir=parts hook.sabotage.action=term hook.sabotage.at=3", job);
    exits(75, "%s run.dir=parts hook.sabotage.action=term hook.sabotage.at=14", job);
    succeeds("%s run.dir=parts", job);
    assert_near(checkpoint_difference("parts/last.safetensors", "whole/last.safetensors", false), 0,
                0);
    assert_near(
        number(parse_json(
                   succeeds("runner test tiny.ini --json --weights whole/last.safetensors").out),
               "loss"),
        final("whole", "loss"), 0);
}

Test(averaging, a_bad_file_among_those_it_measures_on_does_not_cost_the_run)
{
    write_photos("set", "a b", 4, 1);
    succeeds("truncate -s 60 set/b/3.png");
    assert_has(succeeds(TINY EMA "run.dir=run data.train=set data.val= data.size=8 train.batch=2 "
                                 "train.shuffle=no train.iters=2")
                   .err,
               "3.png");
    cr_assert(exists("run/last.safetensors"));
}

Test(averaging, several_ranks_measure_together)
{
    const char *job = "runner train tiny.ini parallel.sync_batchnorm=yes " EMA;

    needs_mpi();
    succeeds("%s run.dir=one", job);
    /* The second stage has no batch norm of its own. */
    succeeds(MPIRUN "-n 2 %s run.dir=two parallel.pipeline=2 parallel.micro_batches=1", job);
    assert_near(checkpoint_difference("two/last.safetensors", "one/last.safetensors", true), 0,
                1e-4);
}

Test(averaging, a_chosen_kind_keeps_its_momentum_and_is_warned_of)
{
    assert_has(succeeds(TINY "run.dir=kind hook.ema.kind=constant").err,
               "the average will still be 100% the weights that it began with");
    succeeds(TINY "run.dir=momentum hook.ema.momentum=0.0002");
    assert_near(checkpoint_difference("kind/last.safetensors", "momentum/last.safetensors", true),
                0, 0);
    assert_lacks(succeeds(TINY "hook.ema.momentum=0.2").err, "warning");
}

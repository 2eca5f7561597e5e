/* Runs whose result would mean nothing. */
#include "pictures.h"
#include "ranks.h"

SUITE(sanity);

#define TINY "runner train tiny.ini "
/* The convolution covers the picture, which leaves batch norm one position. */
#define ONE_POSITION \
    TINY "'model.backbone.conv1=conv out=4 kernel=8 bias=no' model.backbone.pool1=none "
#define ONE_VALUE "layer bn1: batch norm would see a single value"

Test(sanity, one_class_is_refused)
{
    write_photos("all/photos", "a b", 3, 1);
    fails(2,
          "only one class, 'photos', so every answer would be right; data.train may be a level too "
          "high",
          TINY "data.train=all data.val= data.size=8 run.dir=run");
    cr_assert(!exists("run"));
}

Test(sanity, a_schedule_past_the_end_is_said)
{
    const char *cases[][3] = {
        {"train.warmup=14", "train.warmup=13",
         "warmup is 14 iterations, and the run ends after 14"},
        {"train.steps=1,2", "train.steps=1", "steps has 2, and the run ends after 2 epochs"},
        {"train.iters=5 train.steps=9", "train.iters=5 train.steps=4", "after 5 iterations"},
        {"train.lr_end=0.03", "train.lr_end=0.02", "so the run ends at 0.03, not 0.02"},
        {"hook.evaluation.interval=3", "hook.evaluation.interval=2", "interval = 3 epochs is past"},
        {"hook.evaluation.unit=iter hook.evaluation.begin=15",
         "hook.evaluation.unit=iter hook.evaluation.begin=14", "begin = 15 iterations is past"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_has(succeeds(TINY "%s", cases[i][0]).err, cases[i][2]);
        assert_lacks(succeeds(TINY "%s", cases[i][1]).err, "warning");
    }
}

Test(sanity, a_mean_and_std_in_the_wrong_units_are_refused)
{
    fails(2, "a std of 0.229 is in 0-1 units", TINY "data.mean=0.485 data.std=0.229");
    fails(2, "a mean of 0.485 is in 0-1 units", TINY "data.mean=0.485");
    fails(2, "a std of 0.5 is", TINY "hook.gpu_normalize.mean=0.5 hook.gpu_normalize.std=0.5");
    succeeds(TINY "data.mean=0.8 data.std=12");
    succeeds(TINY "data.mean=0.5 data.std=0.5 data.faint=yes");
}

Test(sanity, freezing_what_nothing_loaded_is_refused)
{
    const char *refusal = "conv1.weight would never be trained, and model.init names no weights";

    fails(2, refusal, TINY "model.freeze=conv1 run.dir=run");
    fails(2, refusal, TINY "model.lr_factors=backbone:0 run.dir=run");
    fails(2, "names no layer that has weights", TINY "model.freeze=pool1 run.dir=run");
    cr_assert(!exists("run"));
    succeeds("runner plan tiny.ini model.freeze=conv1");
    succeeds("runner bench tiny.ini model.freeze=conv1 --steps 1");
    succeeds(TINY "model.freeze=conv1 model.freeze_random=yes run.dir=run");
}

Test(sanity, a_frozen_run_resumes_without_its_starting_weights)
{
    succeeds(TINY "run.dir=old && " TINY
                  "model.freeze=conv1 model.init=old/last.safetensors run.dir=run");
    assert_has(succeeds(TINY "model.freeze=conv1 run.dir=run train.epochs=3 --resume").err,
               "Epoch(val) [3]");
    fails(2, "would never be trained", TINY "model.freeze=conv1 run.dir=empty --resume");
}

Test(sanity, freezing_a_head_that_was_reset_or_everything_is_refused)
{
    const char *job = TINY "model.init=old/last.safetensors";

    succeeds(TINY "run.dir=old && %s model.freeze=fc", job);
    fails(2, "fc.weight would never be trained, and it is reset for the new classes",
          "%s model.freeze=fc data.classes=x,y,z", job);
    succeeds("%s model.freeze=fc data.classes=x,y,z model.freeze_random=yes", job);
    fails(2, "nothing to train", "%s model.freeze=backbone,cls_head", job);
    fails(2, "nothing to train", "%s model.freeze=backbone model.lr_factors=fc:0", job);
}

Test(sanity, batch_norm_that_always_sees_one_value_is_refused)
{
    fails(2, ONE_VALUE, ONE_POSITION "train.batch=1 run.dir=run");
    fails(2, ONE_VALUE, ONE_POSITION "train.batch=1 train.accumulate=8 run.dir=run");
    cr_assert(!exists("run"));
    succeeds(ONE_POSITION "train.batch=2");
    succeeds(ONE_POSITION "train.batch=1 model.freeze=bn1 model.freeze_random=yes");
    succeeds(ONE_POSITION "train.batch=1 model.guard_batchnorm=no");
    succeeds(TINY "train.batch=1");
}

/* Only the long cycle's small shape leaves one position, in splits of one sample each. */
Test(sanity, so_is_one_value_in_a_split)
{
    const char *job =
        TINY "'model.backbone.conv1=conv out=4 kernel=4' model.backbone.pool1=avgpool "
             "train.epochs=4 train.steps=3 hook.multigrid.short_cycle=no "
             "hook.multigrid.long_cycle_factors=1:0.5,1:1";

    fails(2, "a batch of 4 leaves a sample alone in a split", "%s train.batch=1", job);
    succeeds("%s train.batch=2", job);
}

Test(sanity, so_is_one_value_on_a_rank_or_in_a_micro_batch)
{
    needs_mpi();
    fails(2, "alone on a rank", MPIRUN "-n 2 " ONE_POSITION "train.batch=3");
    succeeds(MPIRUN "-n 2 " ONE_POSITION "train.batch=2 train.iters=3 parallel.sync_batchnorm=yes "
                    "run.dir=run");
    cr_assert_neq(read_tensor("run/last.safetensors", "bn1.running_var").values[0], 1);
    fails(2, "alone in a micro-batch", MPIRUN "-n 2 " ONE_POSITION "parallel.pipeline=2");
}

static double variance_after(const char *options)
{
    succeeds("rm -rf run; " ONE_POSITION "run.dir=run train.batch=49 %s", options);
    return read_tensor("run/last.safetensors", "bn1.running_var").values[0];
}

Test(sanity, a_last_batch_of_one_sample_leaves_the_statistics_alone)
{
    const double before = variance_after("train.iters=1");

    assert_near(variance_after("train.iters=2"), before, 0);
    assert_near(variance_after("train.iters=2 model.guard_batchnorm=no"), 0.9 * before, 1e-6);
    cr_assert_neq(variance_after("train.iters=3"), before);
}

Test(sanity, r3d18_normalises_as_its_published_weights_expect)
{
    const double kinetics[][3] = {{0.43216, 0.394666, 0.37645}, {0.22803, 0.22145, 0.216989}};
    const char *config = succeeds("runner config runner://models/r3d18.ini").out;

    for (int i = 0; i < 2; i++) {
        char *rest = strchr(strstr(config, i ? "\nstd =" : "\nmean ="), '=');

        for (int c = 0; c < 3; c++)
            assert_near(strtod(rest + 1, &rest), 255 * kinetics[i][c], 1e-6);
    }
}

/* Mirrored views lower the score of a model that has never seen one. */
Test(sanity, shipped_recipes_mirror_in_a_test_only_if_they_do_in_training)
{
    char *paths = text("%s", succeeds("ls $SOURCE/configs/f*.ini $SOURCE/configs/video*.ini").out);

    for (const char *path; (path = strsep(&paths, "\n")) && *path;) {
        const char *config = succeeds("runner config %s", path).out;
        const char *tta = strstr(config, "[hook.tta]");

        if (tta && strstr(tta, "\nflip = yes"))
            cr_assert_eq(occurrences(config, "\nflip = yes"), 2, "%s", path);
    }
}

/* A score is of the model and the data that it is said to be of. */
#include "pictures.h"
#include "ranks.h"
#include "runs.h"

SUITE(scores);

#define TRAIN "runner train tiny.ini run.dir=run "
#define PHOTOS TRAIN "data.train=train data.val=val data.size=8 "

static double stored(const char *model, const char *metric)
{
    return number(
        json_object_get(parse_json(succeeds("runner inspect --json %s", model).out), "scores"),
        metric);
}

static double tested(const char *arguments, const char *metric)
{
    return number(parse_json(succeeds("runner test --json %s", arguments).out), metric);
}

Test(scores, of_equal_ones_the_lower_loss_is_best)
{
    double least = INFINITY;
    const json_t *record;
    size_t i;

    succeeds(TRAIN "train.epochs=5 hook.script.scores=0.5 hook.best_checkpoint.monitor=score");
    const json_t *validations = records("run/metrics.jsonl", "val");

    json_array_foreach(validations, i, record)
        least = fmin(least, number(record, "loss"));
    cr_assert_lt(least, number(json_array_get(validations, 0), "loss"));
    assert_near(stored("run/best.safetensors", "loss"), least, 0);
}

/* The pictures change under their old names, so nothing in the config shows it. */
Test(scores, the_record_is_measured_again_on_other_pictures)
{
    const char *swap = "for set in train val; do mv $set/a x; mv $set/b $set/a; mv x $set/b; done";

    write_photos("train", "ab", 12, 1);
    write_photos("val", "ab", 6, 2);
    succeeds(PHOTOS "train.epochs=4");
    assert_near(stored("run/best.safetensors", "top1"), 1, 0);
    assert_lacks(succeeds(PHOTOS "train.epochs=4 --resume").err, "measured again");
    assert_has(succeeds("%s; " PHOTOS "train.epochs=4 --resume", swap).err, "measured again");
    assert_near(stored("run/best.safetensors", "top1"), 0, 0);
    assert_near(stored("run/model.safetensors", "top1"), 0, 0);
    assert_lacks(read_file("run/report.html"), "\"top1\":1");
    assert_lacks(succeeds(PHOTOS "train.epochs=4 --resume").err, "measured again");
    succeeds(PHOTOS "train.epochs=14 --resume");
    assert_near(tested("run/best.safetensors val", "top1"), 1, 0);
    assert_near(stored("run", "loss"), tested("run val", "loss"), 1e-5);
}

Test(scores, early_stopping_forgets_a_record_of_other_pictures)
{
    const char *job = PHOTOS "hook.script.scores=0.9,0.1,0.2,0.3 hook.early_stop.monitor=score "
                             "hook.early_stop.patience=1 train.epochs=4 --resume";

    write_photos("train", "ab", 4, 1);
    write_photos("val", "ab", 2, 2);
    assert_has(succeeds("%s", job).err, "stopped at step 2");
    write_photos("val", "ab", 2, 3);
    assert_lacks(succeeds("%s", job).err, "stopped at");
    cr_assert(exists("run/epoch_4.safetensors"));
}

Test(scores, one_on_training_samples_is_labelled)
{
    write_photos("train", "ab", 10, 1);
    write_photos("val", "ab", 10, 2);
    assert_has(succeeds(PHOTOS "data.val=train").err, "20 of its 20 samples are training samples");
    assert_near(stored("run", "training_samples"), 20, 0);
    assert_has(read_file("run/report.html"), "\"training_samples\":20");
    assert_near(tested("run/model.safetensors train", "training_samples"), 20, 0);
    assert_lacks(succeeds("runner test run/model.safetensors val --json").out, "training_samples");
    assert_lacks(succeeds(PHOTOS "run.dir=b data.val= data.holdout=0.2").err, "training samples");
    assert_near(tested("b/model.safetensors train", "training_samples"), 16, 0);
    assert_near(tested("b", "samples"), 4, 0);
    succeeds("cp -r train part && rm part/a/0.png");
    assert_near(tested("run part", "training_samples"), 19, 0);
}

Test(scores, so_is_one_on_samples_that_the_first_weights_were_trained_on)
{
    const char *job = PHOTOS "data.val= data.holdout=0.2 --resume run.dir=";

    write_photos("train", "ab", 10, 1);
    succeeds(PHOTOS "data.val= run.dir=all && %sfirst", job);
    assert_has(succeeds("%sa model.init=all", job).err, "trained on this run's validation samples");
    succeeds("%sa model.init=all train.epochs=3", job);
    assert_near(stored("a/last.safetensors", "training_samples"), 4, 0);
    assert_has(succeeds("%sb model.init=first run.seed=1", job).err, "too good");
    assert_lacks(succeeds("%sc model.init=first", job).err, "too good");
}

Test(scores, a_scalar_or_a_table_has_one_owner)
{
    fails(2, "'top1' belongs to hook 'metrics'", TRAIN "hook.usurper.scalar=top1");
    cr_assert(!exists("run/best.safetensors"));
    fails(2, "'own' belongs to hook 'usurper'",
          TRAIN "run.dir=b hook.usurper.scalar=own hook.twin.type=usurper hook.twin.scalar=own "
                "hook.twin.value=3");
    succeeds(TRAIN "run.dir=c hook.second.type=metrics hook.second.top_k=2");
    fails(2, "the table 'confusion' belongs to hook 'metrics'",
          "runner test c hook.usurper.table=confusion");
}

Test(scores, two_ranks_agree_with_one_when_a_skipped_file_meets_dropout)
{
    const char *job = PHOTOS "data.on_error=skip parallel.sync_batchnorm=yes "
                             "'model.cls_head.drop=dropout rate=0.3'";

    needs_mpi();
    write_photos("train", "ab", 12, 1);
    write_photos("val", "ab", 3, 2);
    succeeds("for i in 1 2 3 4; do echo junk >train/a/bad$i.png; done; %s", job);
    succeeds(MPIRUN "-n 2 %s run.dir=two", job);
    cr_assert_lt(checkpoint_difference("two/last.safetensors", "run/last.safetensors", true), 1e-5);
}

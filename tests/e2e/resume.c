/* Never lose a run. */
#include "pictures.h"
#include "runs.h"

SUITE(resume);

/* Everything that has state, or draws random numbers. */
#define RICH \
    "runner train tiny.ini train.epochs=4 data.flip=yes data.pad=1 data.erase=0.3 " \
    "data.jitter=0.2 'model.cls_head.drop=dropout rate=0.2' train.accumulate=3 train.warmup=9 " \
    "hook.ema.momentum=0.1 hook.logger.interval=1 hook.trace.show=batches "
#define TINY "runner train tiny.ini run.dir=run "

Test(resume, three_signals_change_nothing)
{
    const char *recipes[] = {"train.schedule=cosine train.nesterov=yes",
                             "train.optimizer=adamw train.steps=1,3 run.threads=2",
                             "train.iters=28 train.schedule=constant train.clip_norm=0.5"};
    /* In mid-epoch with a gradient pending, at an epoch's end, and straight after one. */
    const char *stops[] = {"term hook.sabotage.at=4", "int hook.sabotage.at=14",
                           "usr1 hook.sabotage.at=15"};

    /* Any other choice needs a recipe here. */
    fails(2, "one of step, cosine, constant, not", TINY "train.schedule=other");
    fails(2, "no optimizer named", TINY "train.optimizer=other");
    for (size_t i = 0; i < COUNT(recipes); i++) {
        succeeds("rm -rf a b trace.txt; " RICH "%s run.dir=a && mv trace.txt unbroken.txt",
                 recipes[i]);
        for (size_t stop = 0; stop < COUNT(stops); stop++)
            exits(75, RICH "%s run.dir=b --resume hook.sabotage.action=%s", recipes[i],
                  stops[stop]);
        succeeds(RICH "%s run.dir=b --resume data.workers=3", recipes[i]);
        assert_same_run("b", "a");
        assert_same(read_file("trace.txt"), read_file("unbroken.txt"));
    }
}

Test(resume, a_stop_at_every_step_changes_no_sample_and_no_rate)
{
    const char *job = RICH "train.epochs=2 train.batch=16 train.warmup=3 train.steps=1 --resume";

    succeeds("%s run.dir=a && mv trace.txt unbroken.txt", job);
    for (int step = 1; step <= 8; step++)
        exits(75, "%s run.dir=b hook.sabotage.action=term hook.sabotage.at=%d", job, step);
    succeeds("%s run.dir=b", job);
    assert_same(read_file("trace.txt"), read_file("unbroken.txt"));
    assert_same_run("b", "a");
}

Test(resume, equal_runs_give_equal_files)
{
    succeeds(RICH "run.dir=run && mv run whole");
    exits(75, RICH "run.dir=run hook.sabotage.action=term hook.sabotage.at=12");
    succeeds(RICH "run.dir=run --resume && cmp run/last.safetensors whole/last.safetensors");
}

/* Nothing could walk through that many steps in the time. */
Test(resume, the_time_to_the_first_step_does_not_grow_with_the_steps_made)
{
    const char *job = TINY "train.batch=50 train.iters=1000000000 hook.report.enabled=no "
                           "hook.sabotage.action=stop --resume hook.sabotage.at=";

    succeeds("%s1", job);
    edit_checkpoint("run/last.safetensors", "iter\\\":1,", "iter\\\":900000000,");
    edit_checkpoint("run/last.safetensors", "epoch\\\":1,", "epoch\\\":900000000,");
    assert_has(succeeds("ulimit -t 5; %s900000001", job).err, "stopped at step 900000001");
}

Test(resume, the_printed_command_continues_the_run)
{
    const result stopped = exits(75, "runner train tiny.ini hook.sabotage.action=term "
                                     "'model.cls_head.drop=dropout rate=0.1'");
    const char *command = strstr(stopped.err, "to continue: ");

    cr_assert(command, "%s", stopped.err);
    assert_has(succeeds("%s", command + strlen("to continue: ")).err, "at step 3 of 14");
    assert_same(succeeds("ls runs | wc -l").out, "1\n");
}

Test(resume, damage_falls_back_to_the_previous_checkpoint)
{
    const char *harms[] = {
        "truncate -s -1 $file", "truncate -s 40 $file",
        "printf '\\125' | dd of=$file bs=1 conv=notrunc seek=$(($(wc -c <$file) - 9))",
        "sed -i 's/lr = 0.02/lr = 0.03/' $file"};

    succeeds(TINY "hook.best_checkpoint.enabled=no && mv run whole");
    for (size_t i = 0; i < COUNT(harms); i++) {
        succeeds("rm -rf run; cp -r whole run; for file in run/last.safetensors "
                 "run/epoch_2.safetensors; do %s; done",
                 harms[i]);
        exits(1, "runner inspect run/last.safetensors");
        const result done = succeeds(TINY "hook.best_checkpoint.enabled=no --resume");

        assert_has(done.err, "falling back");
        assert_has(done.err, "epoch_1.safetensors at step 7");
        assert_near(checkpoint_difference("run/last.safetensors", "whole/last.safetensors", false),
                    0, 0);
    }
    fails(1, "no checkpoint in", "truncate -s 99 run/*.safetensors; " TINY "--resume");
}

Test(resume, a_save_that_was_cut_short_is_finished)
{
    succeeds(TINY "train.epochs=1 && rm run/last.safetensors run/best.safetensors");
    assert_has(succeeds(TINY "train.epochs=1 --resume").err, "the run is complete");
    succeeds("cmp run/last.safetensors run/epoch_1.safetensors");
    succeeds("cmp run/best.safetensors run/epoch_1.safetensors");
}

Test(resume, a_failing_write_keeps_the_old_checkpoint)
{
    const char *job = TINY "hook.checkpoint.keep=1 hook.logger.enabled=no";

    succeeds("%s train.epochs=1", job);
    fails(1, "epoch_2.safetensors: File too large", "ulimit -f 8; %s --resume", job);
    assert_near(
        number(parse_json(succeeds("runner inspect --json run/epoch_1.safetensors").out), "iter"),
        7, 0);
    assert_same(succeeds("ls -A run | grep -e partial -e epoch").out, "epoch_1.safetensors\n");
}

Test(resume, the_best_score_survives_a_stop)
{
    const char *job = TINY "hook.script.scores=0.9,0.7,0.8 hook.best_checkpoint.monitor=score "
                           "train.epochs=3";

    exits(75, "%s hook.sabotage.action=term hook.sabotage.at=9", job);
    succeeds("%s --resume", job);
    succeeds("cmp run/best.safetensors run/epoch_1.safetensors");
}

/* The process died after writing best, and before the other copies of that save. */
Test(resume, a_validation_that_is_repeated_saves_its_record_again)
{
    const char *job = TINY "train.epochs=1 --resume";

    succeeds("%s && mv run whole", job);
    exits(75, "%s hook.sabotage.action=term hook.sabotage.at=7", job);
    succeeds("cp whole/best.safetensors run && %s", job);
    assert_same_run("run", "whole");
}

Test(resume, from_best_as_from_any_checkpoint)
{
    const char *job = "runner train tiny.ini hook.script.scores=0.1,0.9,0.5 train.epochs=4 "
                      "hook.best_checkpoint.monitor=score hook.checkpoint.interval=3 "
                      "hook.checkpoint.keep=1";

    succeeds("%s run.dir=a", job);
    assert_has(succeeds("%s run.dir=b --resume-from a/best.safetensors", job).err, "at step 14");
    assert_near(checkpoint_difference("b/last.safetensors", "a/last.safetensors", false), 0, 0);
    succeeds("%s run.dir=c hook.checkpoint.interval=2 hook.checkpoint.keep=0 "
             "hook.best_checkpoint.enabled=no",
             job);
    succeeds("%s run.dir=d --resume-from c/epoch_2.safetensors", job);
    assert_near(checkpoint_difference("b/last.safetensors", "d/last.safetensors", false), 0, 0);
}

Test(resume, early_stop_remembers)
{
    const char *job = TINY
        "train.epochs=9 hook.script.scores=0.1,0.5,0.55,0.4,0.5,0.9 "
        "hook.early_stop.monitor=score hook.early_stop.patience=3 hook.early_stop.min_delta=0.1";

    assert_has(succeeds("%s run.dir=whole", job).err, "stopped at step 35 by hook 'early_stop'");
    exits(137, "%s hook.sabotage.action=kill hook.sabotage.at=31", job);
    assert_has(succeeds("%s --resume", job).err, "stopped at step 35 by hook 'early_stop'");
    assert_lacks(succeeds("%s --resume", job).err, "Epoch(train)");
    assert_has(succeeds("%s --resume hook.early_stop.patience=9", job).err, "Epoch(val) [9]");
}

Test(resume, changes_are_printed_or_refused_by_name)
{
    succeeds(TINY "hook.ema.enabled=yes");
    fails(2, "the model changed at model.backbone.relu1",
          TINY "--resume model.backbone.relu1=batchnorm");
    fails(2, "data.flip changed from no to yes", TINY "--resume data.flip=yes");
    fails(2, "train.batch changed from 8 to 4", TINY "--resume train.batch=4");
    write_idx("other", 50, 3, 9);
    fails(2, "data.train has other samples", TINY "--resume data.train=other-images-idx3-ubyte");
    fails(2, "use model.init", TINY "--resume data.val=other-images-idx3-ubyte");

    const result done = succeeds("mkdir moved; mv train-* moved; " TINY "--resume train.epochs=3 "
                                 "hook.logger.window=3 data.train=moved/train-images-idx3-ubyte");

    assert_has(done.err, "changed: train.epochs: 2 -> 3");
    assert_has(done.err, "changed: hook.logger.window: 10 -> 3");
    assert_has(done.err, "changed: [hook.ema] is gone");
}

Test(resume, a_folder_holds_one_run)
{
    fails(2, "--resume needs run.dir", "runner train tiny.ini --resume");
    succeeds(TINY "--resume");
    fails(2, "already holds a run", TINY);
    fails(2, "would overwrite", "cp tiny.ini config.ini; runner train tiny.ini run.dir=. --resume");
    fails(1, "cannot create the folder", "runner train tiny.ini run.dir=tiny.ini/run");
}

Test(resume, two_processes_cannot_share_a_folder)
{
    fails(2, "another process is using the run folder",
          TINY "hook.sabotage.action=wait >/dev/null 2>&1 & until [ -e waiting ]; do sleep 0.01; "
               "done; " TINY "--resume; second=$?; rm waiting; wait $! && exit $second");
}

Test(resume, nothing_non_finite_reaches_a_checkpoint)
{
    const char *job = "rm -rf run; " TINY "hook.checkpoint.unit=iter train.shuffle=no";
    const char *faults[][2] = {
        {"nan_input", "not finite at step 3"},
        {"nan_gradient", "ubyte#16, train-images-idx3-ubyte#17"},
        {"nan_buffer", "bn1.running_var is not finite"},
        {"nan_buffer hook.ema.update_buffers=yes", ": bn1.running_var is not finite"}};

    for (size_t i = 0; i < COUNT(faults); i++) {
        fails(1, faults[i][1], "%s hook.sabotage.action=%s", job, faults[i][0]);
        succeeds("cmp run/last.safetensors run/iter_2.safetensors");
        cr_assert(!exists("run/iter_3.safetensors"));
    }
    fails(1, "not finite at step 3", "runner train tiny.ini hook.sabotage.action=nan_input");
}

Test(resume, the_saved_config_reproduces_the_run)
{
    succeeds(RICH "run.dir=a && mkdir elsewhere && cd elsewhere && "
                  "runner train ../a/config.ini run.dir=../b");
    assert_same_run("b", "a");
    succeeds(RICH "run.dir=c run.seed=1");
    cr_assert_gt(checkpoint_difference("c/last.safetensors", "a/last.safetensors", true), 0.01);
}

Test(resume, a_signal_does_not_wait_for_a_validation)
{
    succeeds(RICH "run.dir=a");
    for (int at = 14; at <= 28; at += 14) {
        const result stopped =
            exits(75, RICH "run.dir=b --resume hook.sabotage.action=term hook.sabotage.at=%d", at);

        assert_lacks(stopped.err, text("Epoch(val) [%d]", at / 7));
        cr_assert(!exists(text("b/epoch_%d.safetensors", at / 7)));
    }
    succeeds(RICH "run.dir=b --resume");
    assert_same_run("b", "a");
    assert_same(succeeds("ls b").out, succeeds("ls a").out);
}

Test(resume, other_checkpoints_in_the_folder_are_left_alone)
{
    succeeds("runner train tiny.ini run.dir=other train.epochs=5 && mkdir run && "
             "cp other/last.safetensors run/start.safetensors");
    exits(75, TINY "model.init=run/start.safetensors hook.sabotage.action=term");
    assert_has(succeeds(TINY "model.init=run/start.safetensors --resume").err, "at step 3 of 14");
}

Test(resume, indirect_changes_are_refused_too)
{
    succeeds(TINY "hook.gpu_normalize.mean=10");
    fails(2, "the preprocessing's mean has changed", TINY "--resume");
    fails(2, "would now have other batches",
          TINY "--resume hook.gpu_normalize.mean=10 train.reference_world_size=2");
}

Test(resume, a_finished_run_keeps_its_records)
{
    succeeds(TINY "train.iters=9 && cp run/metrics.jsonl before && " TINY
                  "train.iters=9 --resume && cmp before run/metrics.jsonl");
}

Test(resume, a_new_folder_gets_a_best_of_its_own)
{
    const char *job = "runner train tiny.ini hook.script.scores=0.9,0.1,0.2 train.epochs=3 "
                      "hook.best_checkpoint.monitor=score";

    succeeds("%s run.dir=a && %s run.dir=b --resume-from a/epoch_2.safetensors", job, job);
    succeeds("cmp b/best.safetensors b/epoch_3.safetensors");
}

Test(resume, a_new_folder_gets_each_step_once)
{
    const char *job = "runner train tiny.ini train.epochs=3 hook.logger.interval=1 "
                      "hook.tensorboard.enabled=yes hook.checkpoint.keep=0";

    succeeds("%s run.dir=a", job);
    /* Before the new folder's records are as long as the old one's were, and after. */
    for (int at = 10; at <= 20; at += 10) {
        exits(
            137,
            "rm -rf b; %s run.dir=b --resume-from a/epoch_1.safetensors hook.evaluation.interval=0 "
            "hook.checkpoint.interval=0 hook.sabotage.action=kill hook.sabotage.at=%d",
            job, at);
        succeeds("%s run.dir=b --resume", job);
        assert_same(succeeds("grep train b/metrics.jsonl | cut -d, -f3 | tr -dc '0-9\\n'").out,
                    succeeds("seq 8 21").out);
        assert_events_match_metrics("b");
    }
}

Test(resume, other_samples_or_classes_are_refused)
{
    const char *job = TINY "data.train=train data.val= data.size=8 --resume";
    const char *changes[] = {"mv train/b train/c", "mv train/b/0.png train/a/9.png",
                             "mv train/a/1.png train/a/one.png", "rm train/a/1.png"};

    write_photos("photos", "ab", 3, 1);
    succeeds("cp -r photos train; %s", job);
    for (size_t i = 0; i < COUNT(changes); i++) {
        const result done = exits(2, "rm -r train; cp -r photos train; %s; %s", changes[i], job);

        assert_has(done.err, "data.train has other samples or classes");
        assert_has(done.err, "use model.init");
    }
}

/* Another value would make every saved run refuse its own data. */
Test(resume, fingerprints_are_part_of_the_format)
{
    write_photos("train", "ab", 3, 1);
    write_file("val.txt", "train/b/2.png b\ntrain/a/0.png a\n");
    succeeds(TINY "data.train=train data.val=val.txt data.size=8 train.iters=1");
    succeeds("runner train tiny.ini run.dir=idx train.iters=1");
    assert_same(succeeds("grep -ahoE 'data..:[^]]*' run/last.safetensors idx/last.safetensors | "
                         "grep -oE '[0-9a-f]{16}' | xargs")
                    .out,
                "6af14029939fd891 ad51f4168c103623 b270dcbd28dcf5ec fcf335e2b78ba140\n");
}

Test(resume, what_a_later_runner_wrote_is_refused_and_left_alone)
{
    const char *edits[][3] = {
        {"\"runner.version\":\"1\"", "\"runner.version\":\"2\"", "has checkpoint format 2"},
        {"{\\\"size", "{\\\"gamma\\\":2,\\\"size", "needs the preprocessing 'gamma'"}};

    for (size_t i = 0; i < COUNT(edits); i++) {
        succeeds("rm -rf run before; " TINY);
        edit_checkpoint("run/last.safetensors", edits[i][0], edits[i][1]);
        fails(2, edits[i][2], "cp run/last.safetensors before; " TINY "--resume train.epochs=3");
        fails(2, edits[i][2], "runner predict run/last.safetensors val-images-idx3-ubyte");
        fails(2, "is a checkpoint", "runner export run/epoch_1.safetensors run/last.safetensors");
        succeeds("cmp before run/last.safetensors");
    }
}

Test(resume, additions_to_the_format_are_passed_over)
{
    succeeds(TINY "train.epochs=1 && rm run/best* run/epoch*");
    edit_checkpoint("run/last.safetensors", "{\\\"iter", "{\\\"novel\\\":[1],\\\"iter");
    edit_checkpoint("run/last.safetensors", "\"format\"", "\"runner.novel\":\"1\",\"format\"");
    edit_checkpoint("run/last.safetensors", "{\"__metadata__\"",
                    "{\"novel/state\":{\"dtype\":\"U8\",\"shape\":[0],\"data_offsets\":[0,0]},"
                    "\"__metadata__\"");
    succeeds("runner predict run/last.safetensors val-images-idx3-ubyte");
    assert_has(succeeds(TINY "--resume").err, "last.safetensors at step 7 of 14");
}

Test(resume, starting_from_weights_lists_what_is_loaded_and_what_is_reset)
{
    succeeds(TINY "train.iters=1");
    assert_has(succeeds("runner train tiny.ini train.iters=1 model.init=run/last.safetensors "
                        "data.classes=x,y,z")
                   .err,
               "last.safetensors (conv1, bn1); reset for the new classes: fc.weight, fc.bias");
}

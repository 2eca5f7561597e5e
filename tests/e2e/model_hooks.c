/* A hook that changes the model's answers goes wherever the model does, or the model is refused. */
#include "pictures.h"
#include "runs.h"

static void enter_photo_sandbox(void)
{
    enter_sandbox();
    write_photos("train", "abc", 8, 1);
    write_photos("val", "abc", 1, 2);
    succeeds("cc -I$SOURCE/include $BUILD_CFLAGS $SOURCE/examples/classify.c -L$BUILD/.libs "
             "-lrunner -Wl,-rpath,$BUILD/.libs -o classify");
}

TestSuite(model_hooks, .init = enter_photo_sandbox, .fini = leave_sandbox, .timeout = 300);

#define TRAIN "runner train tiny.ini run.dir=run data.train=train data.val=val data.size=8 "

/* The mean cross-entropy of what `predict` says of the three validation pictures. */
static double predicted_loss(const char *arguments)
{
    double loss = 0;

    for (const char *class = "abc"; *class; class ++) {
        const char *rows =
            succeeds("runner predict %s val/%c --top 3 --csv", arguments, *class).out;

        loss -= log(number_after(rows, text("\",\"%c\",", *class))) / 3;
    }
    return loss;
}

static double validated_loss(void)
{
    return number(json_object_get(parse_json(succeeds("runner inspect run --json").out), "scores"),
                  "loss");
}

Test(model_hooks, one_that_replaces_an_output_is_loaded_with_its_state)
{
    succeeds(TRAIN "hook.blinkers.changes=output");
    const double loss = validated_loss();

    assert_near(predicted_loss("run/model.safetensors"), loss, 1e-5);
    assert_near(predicted_loss("run/best.safetensors"), loss, 1e-5);
    assert_near(number(parse_json(succeeds("runner test run val --json").out), "loss"), loss, 1e-5);
    assert_near(number(parse_json(succeeds("runner test run --json").out), "loss"), loss, 1e-5);
    cr_assert_gt(fabs(predicted_loss("run hook.blinkers.enabled=no") - loss), 0.01);
    const json_t *answer = parse_json(succeeds("runner predict run val/a/0.png --json").out);

    assert_near(number_after(succeeds("./classify run val/a/0.png").out, " "),
                number(answer, "score"), 1e-5);
}

Test(model_hooks, without_it_the_model_is_refused)
{
    succeeds(TRAIN "hook.blinkers.changes=output");
    fails(2, "The hook is part of the model", "RUNNER_PLUGIN_PATH= runner predict run val");
    assert_has(shell("RUNNER_PLUGIN_PATH= ./classify run val/a/0.png").err, "blinkers");
    fails(2, "[hook.blinkers] is part of the model",
          "runner test tiny.ini val data.size=8 --weights run/last.safetensors");
    fails(2, "an export cannot carry it", "runner export run out.onnx");
    fails(2, "an export cannot carry it", "runner export run out.safetensors");
    succeeds("runner export run out.safetensors hook.blinkers.enabled=no && "
             "RUNNER_PLUGIN_PATH= runner predict out.safetensors val");
}

Test(model_hooks, one_that_came_after_the_best_checkpoint_is_no_part_of_the_model)
{
    const char *job =
        TRAIN "hook.script.scores=0.9,0.1,0.1 hook.best_checkpoint.monitor=score --resume";

    succeeds("%s && %s train.epochs=3 hook.blinkers.changes=output", job, job);
    assert_near(number(parse_json(succeeds("runner test run --json").out), "loss"),
                validated_loss(), 1e-5);
}

/* Such a checkpoint has neither digests nor a list of hooks. */
Test(model_hooks, the_resume_of_a_run_of_the_first_release_finds_them)
{
    succeeds(TRAIN "hook.blinkers.changes=output && rm run/model.* run/epoch*");
    for (const char *const *file =
             (const char *[]){"run/best.safetensors", "run/last.safetensors", NULL};
         *file; file++) {
        edit_checkpoint(*file, "model_hooks", "unknown");
        edit_checkpoint(*file, "influences", "unseen");
        edit_checkpoint(*file, "digests", "unread");
    }
    assert_lacks(succeeds("runner train run --resume").err, "measured again");
    assert_near(predicted_loss("run"), validated_loss(), 1e-5);
}

Test(model_hooks, its_paths_stay_out_of_the_model_and_are_asked_for)
{
    succeeds(TRAIN "hook.blinkers.table=private.csv");
    exits(1, "grep -a private run/model.safetensors");
    fails(2, "needs hook.blinkers.table", "runner predict run val");
    assert_near(predicted_loss("run hook.blinkers.table=mine.csv"), validated_loss(), 1e-5);
}

Test(model_hooks, one_that_only_watches_or_acts_in_training_stays_behind)
{
    const char *job = TRAIN "hook.blinkers.changes=training_output hook.tap.hook_pos=forward "
                            "hook.gpu_normalize.enabled=yes --resume ";

    succeeds("%s run.dir=whole", job);
    exits(75, "%s hook.sabotage.action=term hook.sabotage.at=2", job);
    exits(75, "%s hook.sabotage.action=term hook.sabotage.at=4", job);
    succeeds("%s", job);
    assert_same_run("run", "whole");
    succeeds("RUNNER_PLUGIN_PATH= runner export run out.onnx");
}

Test(model_hooks, without_validation_training_decides)
{
    succeeds(TRAIN "hook.blinkers.changes=output data.val=");
    fails(2, "an export cannot carry it", "runner export run out.onnx");
}

#define WRITER " hook.blinkers.changes=batch --plugin-dir own "

static void build_writer(const char *flags)
{
    succeeds("mkdir -p own && cc -shared -fPIC -DBLINKERS_SEE_BATCHES %s -I$SOURCE/include "
             "$SOURCE/tests/plugins/blinkers.c -o own/blinkers.so -lm",
             flags);
}

Test(model_hooks, one_that_writes_to_the_batch_counts_too)
{
    build_writer("");
    assert_lacks(succeeds(TRAIN WRITER).err, "hook 'blinkers'");
    assert_near(predicted_loss("run --plugin-dir own"), validated_loss(), 1e-5);
    assert_near(
        number_after(succeeds("RUNNER_PLUGIN_PATH=own ./classify run val/a/0.png").out, " "),
        number(parse_json(succeeds("runner predict run val/a/0.png --json --plugin-dir own").out),
               "score"),
        1e-3);
}

Test(model_hooks, a_writer_that_no_validation_has_seen_is_kept_if_it_acts_in_tests)
{
    build_writer("");
    succeeds(TRAIN WRITER "run.dir=validated hook.best_checkpoint.enabled=no");
    const double loss = predicted_loss("validated --plugin-dir own");

    succeeds(TRAIN WRITER "data.val=");
    assert_near(predicted_loss("run --plugin-dir own"), loss, 1e-5);
    build_writer("-DIN_VALIDATION=NULL");
    succeeds(TRAIN WRITER "run.dir=absent hook.best_checkpoint.enabled=no");
    assert_near(predicted_loss("absent --plugin-dir own"), loss, 1e-5);
    build_writer("-DIN_VALIDATION=NULL -DIN_TESTS=NULL");
    succeeds(TRAIN WRITER "run.dir=augmented data.val= && runner export augmented out.onnx");
}

Test(model_hooks, a_writer_that_forgets_tests_is_warned_of)
{
    build_writer("-DIN_TESTS=NULL");
    assert_has(succeeds(TRAIN WRITER).err, "in validation but has no before_test_iter");
}

Test(model_hooks, a_writer_that_the_probe_goes_around_is_warned_of)
{
    const char *probe = "runner train probe.ini" WRITER;

    build_writer("");
    write_file("probe.ini", "[data]\ntrain = train\nsize = 8\n[hook.probe]\n"
                            "[model.backbone]\nconv = conv out=4 kernel=3\npool = avgpool\n"
                            "[model.cls_head]\nflat = flatten\nfc = linear out=classes\n");
    assert_has(succeeds("%s", probe).err, "hook 'blinkers' got no batch");
    assert_has(succeeds("%s data.val=val", probe).err,
               "hook 'probe' has learnt from the samples without those changes");
    /* What the warnings advise. */
    assert_lacks(succeeds("%s hook.blinkers.changes=output run.dir=run", probe).err, "hook '");
    fails(2, "an export cannot carry it", "runner export run out.onnx --plugin-dir own");
}

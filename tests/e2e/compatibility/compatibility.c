/* What was written against version 1, and what it stored, must work with this build. */
#include "pictures.h"
#include "v1.h"

SUITE(compatibility);

static void copy_job(void)
{
    succeeds("cp -r " V1 "/job/. . && chmod -R u+w .");
}

Test(compatibility, a_hook_finds_every_point_and_call)
{
    const char *job = "job.ini --plugin-dir . hook.everything.enabled=yes" BACKEND;
    const char *training[] = {"before_train_epoch in phase 0",
                              "before_val in phase 1",
                              "before_val_epoch in phase 1",
                              "before_val_iter in phase 1",
                              "after_val_iter in phase 1",
                              "after_val_epoch in phase 1",
                              "validated at 1",
                              "before_save_checkpoint in phase 0",
                              "after_save_checkpoint in phase 0",
                              "3 epochs will do",
                              "after_run in phase 0",
                              "destroy"};
    const char *testing[] = {"before_test_epoch in phase 2", "before_test_iter in phase 2",
                             "after_test_iter in phase 2", "after_test_epoch in phase 2"};

    copy_job();
    succeeds(MODULE(V1) V1 "/hook.c -o everything.so -lm");
    const char *said = succeeds("runner train %s run.dir=whole hook.everything.old=1", job).err;

    assert_has(said, "it did nothing");
    for (size_t i = 0; i < COUNT(training); i++) {
        assert_has(said, training[i]);
        said = strstr(said, training[i]);
    }
    assert_near(number(json_array_get(records("whole/metrics.jsonl", "epoch"), 2), "steps"), 9, 0);
    succeeds("runner train %s run.dir=resumed --resume-from whole/asked.safetensors", job);
    assert_near(checkpoint_difference("resumed/last.safetensors", "whole/last.safetensors", true),
                0, 0);
    const result tested = succeeds("runner test %s --weights whole/last.safetensors --json", job);

    assert_has(tested.out, "\"own\": [{\"answer\": 42}]");
    for (size_t i = 0; i < COUNT(testing); i++)
        assert_has(tested.err, testing[i]);
    fails(2, "whole", "runner config %s hook.everything.number=1", job);
}

static double mean_of(const char *overrides)
{
    const result checked = shell("runner check-data --json --plugin-dir . tiny.ini data.val= "
                                 "data.readers=shades data.channels=1 %s",
                                 overrides);

    return json_number_value(json_array_get(json_object_get(parse_json(checked.out), "mean"), 0));
}

Test(compatibility, a_reader_gives_pictures_sets_and_clips)
{
    succeeds(MODULE(V1) V1 "/reader.c -o shades.so && mkdir -p flat/a flat/b && "
                           "printf shadeA >flat/a/1.shade && printf shadeC >flat/b/1.shade");
    assert_near(mean_of("data.train=flat"), 'B', 0);
    assert_near(mean_of("data.train=flat/a/1.shade"), 25, 0);
    assert_near(mean_of("data.train=flat data.frames=2 reader.shades.step=2"), 5, 0);
    write_file("flat/b/2.shade", "shades and more");
    fails(1, "2.shade: it has 15 bytes",
          "runner train --plugin-dir . tiny.ini data.readers=shades data.train=flat data.val= "
          "data.size=8");
}

static void assert_second_guess(const char *said, const char *label, const char *picture)
{
    const json_t *answer = parse_json(
        succeeds("runner predict embedded/last.safetensors %s --top 2 --json", picture).out);
    const json_t *second = json_array_get(json_object_get(answer, "top"), 1);
    const char *name = string(second, "label");

    assert_near(number_after(said, text("%s %s %s ", label, name, name)), number(second, "score"),
                1e-5);
}

Test(compatibility, a_program_trains_and_classifies)
{
    copy_job();
    write_picture("noise.png", noise_picture(8, 8, 1, 1));
    write_picture("black.png", plain_picture(8, 8, 0, 0, 0));
    succeeds(PROGRAM(V1));
    const char *said = succeeds("./a.out job.ini noise.png").out;

    assert_has(said, "version " RN_PLUGIN_VERSION "\n");
    assert_has(said, "counted 5\n");
    assert_has(said, "classes 3\n");
    assert_second_guess(said, "file", "noise.png");
    assert_second_guess(said, "pixels", "black.png");
    assert_has(succeeds("./a.out job.ini noise.png").out, "the run is complete");
}

Test(compatibility, the_library_and_the_modules_export_what_they_promise_and_no_more)
{
#define SYMBOLS "nm -D --defined-only --format=just-symbols "
    assert_has(succeeds("readelf -d $BUILD/.libs/librunner.so").out, "[librunner.so.1]");
    assert_same(
        succeeds(SYMBOLS "$BUILD/.libs/librunner.so | grep -v ^RUNNER_ | sed s/@.*// | sort").out,
        succeeds("sed -n 's/^RN_EXPORT.*[ *]\\(rn_[a-z_]*\\)(.*/\\1/p' "
                 "$SOURCE/include/runner/runner.h | sort")
            .out);
    assert_same(succeeds(SYMBOLS "$BUILD/.libs/librunner.so | grep -c @@RUNNER_1.0$").out, "8\n");
    assert_same(succeeds(SYMBOLS "$BUILD/.libs/librunner.so | grep -c @@RUNNER_1.1$").out, "12\n");
    assert_same(succeeds("for module in $BUILD/plugins/.libs/*.so; do " SYMBOLS "$module; done | "
                         "grep -v -e ^_ -e ^.gomp | sed 's/^rn_plugin_.*/rn_plugin/' | sort -u")
                    .out,
                "rn_plugin\n");
}

#define STOPPED "stopped.ini" BACKEND

Test(compatibility, a_stopped_run_resumes_to_the_same_end)
{
    copy_job();
    const char *said = succeeds("runner train " STOPPED " --resume").err;

    assert_has(said, "at step 5 of 9");
    assert_lacks(said, "warning");
    assert_lacks(said, "changed: hook");
    cr_assert_lt(checkpoint_difference("run/last.safetensors", "finished.safetensors", false),
                 1e-4);
    cr_assert_eq(json_array_size(records("run/metrics.jsonl", "train")), 9);
    cr_assert_eq(json_array_size(records("run/metrics.jsonl", "val")), 3);
}

Test(compatibility, a_checkpoint_serves_every_command)
{
    copy_job();
    const json_t *stored = parse_json(succeeds("runner inspect finished.safetensors --json").out);
    const json_t *scores = json_object_get(stored, "scores");
    const json_t *fresh =
        parse_json(succeeds("runner test " STOPPED "--weights finished.safetensors --json").out);
    const char *guesses =
        succeeds("runner predict finished.safetensors val-images-idx3-ubyte --json").out;
    int correct = 0;

    assert_near(number(fresh, "correct"), number(scores, "correct"), 0);
    assert_near(number(fresh, "loss"), number(scores, "loss"), 1e-5);
    for (int i = 0; i < 12; i++)
        correct += occurrences(guesses, text("#%d\", \"label\": \"%d\"", i, i % 3));
    assert_near(correct, number(scores, "correct"), 0);
    succeeds("runner export finished.safetensors model.onnx");
    succeeds("runner train job.ini model.init=finished.safetensors");
    succeeds("runner config run/config.ini");
}

Test(compatibility, every_command_keeps_its_flags)
{
    succeeds("cat " V1 "/commands.txt " V1_1 "/commands.txt | "
             "while read -r command flags; do runner $command --help >help || exit; "
             "for flag in $flags; do grep -qE -- \"^ +(-., )?$flag( |$)\" help || "
             "{ echo $command lost $flag; exit 1; }; done; done");
}

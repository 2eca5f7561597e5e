/* runner export --int8, and the models that it writes. */
#include "../task_scores/job.h"
#include "inference.h"

INFERENCE_SUITE(int8);

#define EXPORT "runner export run small.safetensors --int8 "

static json_t *exported(const char *options)
{
    return parse_json(succeeds(EXPORT "--json %s", options).out);
}

static double relative_error(floats actual, floats expected)
{
    double error = 0, size = 0;

    for (size_t i = 0; i < expected.count; i++) {
        error += pow(actual.values[i] - expected.values[i], 2);
        size += pow(expected.values[i], 2);
    }
    return sqrt(error / size);
}

Test(int8, is_smaller_and_answers_nearly_as_its_float_model)
{
    const json_t *said = exported("");
    const double error =
        relative_error(features_from("small.safetensors", ""), features_from("run", ""));

    cr_assert_eq(number(said, "int8_layers"), 12);
    cr_assert(number(said, "calibrated_on") == 30 && number(said, "checked_on") == 21);
    cr_assert(number(said, "agreement") > 0.9 && number(said, "int8_samples_per_s") > 0);
    cr_assert(error > 1e-4 && error < 0.02, "%g", error);
    succeeds("test $(wc -c <small.safetensors) -lt $(($(wc -c <run/model.safetensors) * 2 / 3))");
    assert_near(
        number(parse_json(succeeds("runner test small.safetensors others --json").out), "top1"),
        number(scores_in("run"), "top1"), 0.05);
    cr_assert(json_object_get(inspected("small.safetensors"), "int8"));
    cr_assert_null(scores_in("small.safetensors"));
}

Test(int8, is_the_same_file_each_time)
{
    succeeds(EXPORT "&& mv small.safetensors first && " EXPORT "&& cmp small.safetensors first");
}

Test(int8, runs_alike_on_every_back_end_and_with_hooks_inside)
{
    const char *ways[] = {"run.backend=reference", "run.backend=guarded",
                          "model.fuse=no",         "backend.cpu.isa=baseline",
                          "train.batch=1",         "hook.tap.hooked_module=layer1.0.conv2"};

    exported("");
    const floats expected = features_from("small.safetensors", "");

    cr_assert_eq(largest_difference(features_from("small.safetensors", "backend.cpu.byte_dots=no"),
                                    expected),
                 0);
    for (size_t i = 0; i < COUNT(ways); i++)
        cr_expect_leq(relative_error(features_from("small.safetensors", ways[i]), expected), 0.01,
                      "%s", ways[i]);
}

Test(int8, keeps_sensitive_layers_in_float)
{
    const json_t *strict = exported("--max-loss 0.002");
    const floats exact = features_from("run", "");
    const double strict_error = relative_error(features_from("small.safetensors", ""), exact);

    cr_assert_gt(json_array_size(json_object_get(strict, "float_layers")), 0);
    cr_assert_eq(json_array_size(json_object_get(exported(""), "float_layers")), 0);
    cr_assert_lt(strict_error, relative_error(features_from("small.safetensors", ""), exact));
}

/* Calibrated on dim pictures, it clips the bright ones that it is then checked on. */
Test(int8, refuses_a_model_that_has_lost_too_much)
{
    for (int i = 0; i < 30; i++) {
        const picture dim = noise_picture(12, 12, 3, i);

        for (int at = 0; at < 12 * 12 * 3; at++)
            dim.bytes[at] = (uint8_t)(108 + dim.bytes[at] / 64);
        write_picture(text("photos/%c/%d.png", "abc"[i % 3], i / 3), dim);
    }
    fails(2, "the limit is 1, so nothing was written", EXPORT);
    cr_assert(!exists("small.safetensors"));
    cr_assert_gt(number(exported("--max-loss 100"), "points_lost"), 1);
}

Test(int8, takes_a_folder_a_list_or_a_run_without_validation)
{
    succeeds("mkdir loose; for f in photos/*/*; do cp $f loose/$(echo $f | tr / _); "
             "echo $f,$(basename $(dirname $f)); done >list.csv; echo broken >loose/bad.png; ls "
             "photos/*/* | sed 's/$/\\r/' >paths.txt");
    const char *model = "runner export run/model.safetensors small.safetensors --int8 --json ";

    for (const char *const *data = (const char *[]){"loose", "list.csv", "paths.txt", NULL}; *data;
         data++) {
        const json_t *said = parse_json(succeeds("%s --data %s", model, *data).out);

        cr_assert_eq(number(said, "calibrated_on") + number(said, "checked_on"), 30, "%s", *data);
    }
    succeeds("rm -r run; runner train mixed.ini run.dir=run data.val=");
    cr_assert_eq(number(exported(""), "checked_on"), 15);
}

Test(int8, reads_a_list_once_and_needs_none_of_its_labels)
{
    const char *lists[] = {"ls photos/*/*", "ls photos/*/* | sed 's/$/,unheard of/'",
                           "(echo file,label; ls photos/*/* | sed 's|photos/\\(.\\).*|&,\\1|')",
                           "(echo id,a,b; ls photos/*/* | sed 's/$/,x,y/')", "ls loose\\ ones*"};

    succeeds("for f in photos/*/*; do cp $f \"loose ones, $(echo $f | tr / _)\"; done");
    succeeds(EXPORT "--data photos && mv small.safetensors first");
    for (size_t i = 0; i < COUNT(lists); i++)
        succeeds("%s | " EXPORT "--data /dev/stdin && cmp small.safetensors first", lists[i]);
    fails(1, "there is no file ./gone.png",
          "(ls photos/*/*; echo gone.png) | " EXPORT "--data /dev/stdin");
}

Test(int8, says_what_it_cannot_do)
{
    fails(2, "add --data FOLDER", "runner export run/model.safetensors s.safetensors --int8");
    fails(2, "at least 16 samples", EXPORT "--data others/a");
    fails(2, "ends in .safetensors", "runner export run s.onnx --int8");
    fails(2, "go with --int8", "runner export run s.safetensors --data others");
    fails(2, "goes with --inference", "runner bench mixed.ini --int8");
    fails(2, "there is no nowhere", EXPORT "--data nowhere");
    fails(2, "all of these samples alike",
          "mkdir same; for i in $(seq 20); do cp others/a/0.png same/$i.png; done; " EXPORT
          "--data same");
    fails(2, "is the float model",
          "runner export run w.safetensors && "
          "runner export w.safetensors ./w.safetensors --int8 --data photos");
    const char *warnings = succeeds(EXPORT "data.size=20").err;

    assert_has(warnings, "data.size is not what the model was trained with");
    assert_has(warnings, "21 samples are too few");
    fails(2, "export its float model", "runner export small.safetensors s.onnx");
    fails(2, "cannot be trained", "runner train mixed.ini run.dir=on model.init=small.safetensors");
    succeeds("runner predict small.safetensors others --explain maps");
    assert_has(succeeds("runner bench mixed.ini --inference --int8 --steps 1").out, "int8 conv");
    succeeds("runner test small.safetensors photos --report page.html && test -s page.html");
}

TASK_SUITE(int8_tasks);

Test(int8_tasks, tags_and_numbers_come_through_the_library)
{
    FOR_EACH_JOB(job)
    {
        succeeds("rm -rf run; runner train %s.ini run.dir=run && " EXPORT "run.backend=cpu", *job);
        const json_t *exact = ask_library("run", "pictures");
        const json_t *rough = ask_library("small.safetensors", "pictures");

        for (int i = 0; i < VALIDATED; i++)
            assert_near(answer_in(rough, i, 0), answer_in(exact, i, 0), **job == 't' ? 0.03 : 2);
    }
}

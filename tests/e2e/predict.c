/* Using a trained model: TTA, `runner predict` and the C API. */
#include "pictures.h"

SUITE(predict);

#define PHOTOS "tiny.ini data.train=train data.val=val data.size=8 "
#define TEST "rm -f *.f32; runner test " PHOTOS "--weights run/last.safetensors --json "

static void train(const char *options)
{
    write_photos("train", "abc", 6, 1);
    write_photos("val", "abc", 2, 2);
    succeeds("runner train " PHOTOS "run.dir=run train.iters=2 %s", options);
}

static double probability(const float *logits, int class)
{
    return exp((double)logits[class]) /
           (exp((double)logits[0]) + exp((double)logits[1]) + exp((double)logits[2]));
}

static floats logits_of(const char *options)
{
    succeeds(TEST "hook.dump.enabled=yes %s", options);
    return read_floats("logits.f32");
}

static picture view_of(picture whole, int top, int left, bool mirrored)
{
    const picture view = blank_picture(8, 8, 3);

    for (int y = 0; y < 8; y++)
        for (int x = 0; x < 8; x++)
            memcpy(pixel(view, y, mirrored ? 7 - x : x), pixel(whole, top + y, left + x), 3);
    return view;
}

/* TTA on one picture must equal the merge of plain passes over views that are cut out here. */
static void check_views(picture whole, const char *options, const int (*corners)[2], int count,
                        bool flips)
{
    const int views = count * (1 + flips);

    succeeds("rm -rf whole views");
    write_picture("whole/a/0.png", whole);
    for (int i = 0; i < views; i++)
        write_picture(text("views/a/%d.png", i),
                      view_of(whole, corners[i % count][0], corners[i % count][1], i >= count));
    const float *separate = logits_of("data.test=views").values;
    const float *plain = logits_of(text("data.test=whole %s", options)).values;
    const float *by_logit =
        logits_of(text("data.test=whole --tta %s hook.tta.merge=logit", options)).values;
    const float *by_probability = logits_of(text("data.test=whole --tta %s", options)).values;

    assert_has(read_file(".out"), "\"samples\": 1,");
    assert_has(read_file(".out"), text("\"views\": %d,", views));
    cr_assert_gt(fabsf(plain[0] - by_logit[0]), 1e-3);
    for (int c = 0; c < 3; c++) {
        double logit = 0, mean = 0;

        for (size_t view = 0; view < (size_t)views; view++) {
            logit += separate[3 * view + c] / (double)views;
            mean += probability(separate + 3 * view, c) / views;
        }
        assert_near(by_logit[c], logit, 1e-5);
        assert_near(probability(by_probability, c), mean, 1e-5);
    }
}

Test(predict, tta_merges_flips_and_crops)
{
    train("");
    check_views(noise_picture(8, 8, 3, 1), "hook.tta.flip=yes", (const int[][2]){{0, 0}}, 1, true);
    check_views(noise_picture(8, 13, 3, 2), "hook.tta.crops=three",
                (const int[][2]){{0, 0}, {0, 4}, {0, 2}}, 3, false);
    check_views(noise_picture(13, 8, 3, 3), "hook.tta.crops=three hook.tta.flip=yes",
                (const int[][2]){{0, 0}, {4, 0}, {2, 0}}, 3, true);
    check_views(noise_picture(16, 23, 3, 4), "hook.tta.crops=ten hook.tta.scales=2",
                (const int[][2]){{0, 0}, {0, 12}, {8, 0}, {8, 12}, {4, 6}}, 5, true);
}

Test(predict, tta_scales_multiply_the_views)
{
    train("hook.tta.flip=yes");
    const float *near = logits_of("data.crop_ratio=0.8").values, *far = logits_of("").values;

    assert_near(logits_of("--tta hook.tta.scales=1,1.25 hook.tta.merge=logit").values[4],
                (near[4] + far[4]) / 2, 1e-5);
    assert_has(
        succeeds(TEST "--tta hook.tta.scales=1,1.25 hook.tta.flip=yes hook.tta.crops=three").out,
        "\"views\": 12,");
    assert_near(number(json_array_get(records("run/metrics.jsonl", "val"), 0), "views"), 1, 0);
}

Test(predict, tta_that_cannot_apply_is_an_error)
{
    train("");
    fails(2, "--tta has no views: add flip = yes, scales or crops to [hook.tta]", TEST "--tta");
    fails(2, "--tta has no views", TEST "--tta hook.tta.merge=logit");
    fails(2, "--tta has no views", "runner predict run/last.safetensors val --tta");
    fails(2, "the crop is larger than the picture", TEST "--tta hook.tta.scales=0.9");
}

static const char api_program[] =
    "#include <runner/runner.h>\n#include <pthread.h>\n#include <stdio.h>\n"
    "static rn_classifier *model;\n"
    "static rn_prediction found[8][3];\n"
    "static char **paths;\n"
    "static void *work(void *row) {\n"
    "    for (int round = 0; round < 20; round++)\n"
    "        if (rn_classify_file(model, paths[(rn_prediction(*)[3])row - found], row, 3)) return "
    "row;\n"
    "    return NULL;\n"
    "}\n"
    "int main(int count, char **words) {\n"
    "    pthread_t threads[8];\n"
    "    uint8_t red[] = {255, 0, 0};\n"
    "    void *failed;\n"
    "    paths = words + 2;\n"
    "    if (rn_classifier_open(words[1], (const char *[]){\"run.threads=1\", NULL}, &model)) "
    "return 1;\n"
    "    for (int i = 0; i < count - 2; i++) pthread_create(&threads[i], NULL, work, found[i]);\n"
    "    for (int i = 0; i < count - 2; i++) {\n"
    "        if (pthread_join(threads[i], &failed) || failed) return 2;\n"
    "        printf(\"%s=%.9g\\n\", found[i][0].label, found[i][0].score);\n"
    "    }\n"
    "    if (rn_classify_pixels(model, &(rn_pixels){red, 1, 1, 1, 3}, found[0], 1)) return 3;\n"
    "    printf(\"red=%.9g\\n\", found[0][0].score);\n"
    "    if (rn_classify_file(model, \"gone.png\", found[0], 1)) puts(rn_last_error());\n"
    "    rn_classifier_close(model);\n"
    "}\n";

static void build_program(const char *source)
{
    write_file("program.c", source);
    succeeds("cc $BUILD_CFLAGS program.c -o program -pthread "
             "$(PKG_CONFIG_PATH=$BUILD pkg-config --cflags --libs runner)");
}

Test(predict, test_predict_and_the_c_api_give_the_same_scores)
{
    const char *how = "data.resize=pad data.interpolation=bicubic data.mean=90,100,110 "
                      "hook.gpu_normalize.std=70 hook.tta.flip=yes";

    train(how);
    write_oriented("val/a/turned.jpg", noise_picture(9, 15, 3, 5), 6);
    write_picture("red.png", plain_picture(1, 1, 255, 0, 0));
    build_program(api_program);
    const float *logits = logits_of(how).values, *merged = logits_of(text("--tta %s", how)).values;

    succeeds("mv run/last.safetensors model; rm -r run train tiny.ini");
    char *lines = text("%s", succeeds("runner predict model val --json").out);
    char *tta_lines = text("%s", succeeds("runner predict model val --json --tta").out);
    char *api_lines = text("%s", succeeds("./program model val/*/*").out);

    for (int i = 0; i < 7; i++, logits += 3, merged += 3) {
        const json_t *one = parse_json(strsep(&lines, "\n")),
                     *tta = parse_json(strsep(&tta_lines, "\n"));

        assert_near(number(one, "score"), probability(logits, string(one, "label")[0] - 'a'), 1e-6);
        assert_near(number(tta, "score"), probability(merged, string(tta, "label")[0] - 'a'), 1e-6);
        assert_near(number_after(strsep(&api_lines, "\n"), text("%s=", string(one, "label"))),
                    number(one, "score"), 1e-5);
        cr_assert_gt(number(one, "score"), 1.0 / 3);
        cr_assert(number(one, "views") == 1 && number(tta, "views") == 2);
    }
    assert_near(number_after(api_lines, "red="),
                number(parse_json(succeeds("runner predict model red.png --json").out), "score"),
                1e-6);
    assert_has(api_lines, "cannot open gone.png");
}

Test(predict, every_orientation_is_the_same_in_train_test_predict_and_the_c_api)
{
    const char *turned = "data.train=turned data.val= data.classes=a,b,c train.shuffle=no";

    train("");
    build_program(api_program);
    for (int orientation = 1; orientation <= 8; orientation++)
        write_oriented(text("turned/a/%d.jpg", orientation), noise_picture(9, 15, 3, 5),
                       orientation);
    succeeds("runner train " PHOTOS "%s train.iters=1 hook.dump.enabled=yes", turned);
    const floats trained_on = read_floats("batch.f32");
    const float *logits = logits_of("data.test=turned").values;

    assert_near(largest_difference(read_floats("batch.f32"), trained_on), 0, 0);
    char *lines = text("%s", succeeds("runner predict run/last.safetensors turned --json").out);
    char *api_lines = text("%s", succeeds("./program run/last.safetensors turned/a/*").out);

    for (int i = 0; i < 8; i++, logits += 3) {
        const json_t *one = parse_json(strsep(&lines, "\n"));
        const double tested = probability(logits, string(one, "label")[0] - 'a');

        assert_near(number(one, "score"), tested, 1e-6);
        assert_near(number_after(strsep(&api_lines, "\n"), "="), tested, 1e-6);
        /* Or a wrong turn would not show. */
        cr_assert(i == 0 || fabsf(logits[0] - logits[-3 * i]) > 1e-4);
    }
}

Test(predict, a_folder_may_mix_grey_palette_rgba_and_cmyk)
{
    const picture inks = blank_picture(8, 8, 4), rgba = blank_picture(8, 8, 4);
    const picture grey = blank_picture(8, 8, 1);

    for (int i = 0; i < 64; i++) {
        grey.bytes[i] = 90;
        memcpy(pixel(inks, 0, i), (uint8_t[]){255, 255, 255, 90}, 4);
        memcpy(pixel(rgba, 0, i), (uint8_t[]){90, 90, 90, 255}, 4);
    }
    train("");
    write_picture("mixed/a/grey.png", grey);
    write_picture("mixed/a/rgba.png", rgba);
    write_picture("mixed/a/cmyk.jpg", inks);
    write_palette_png("mixed/a/palette.png", blank_picture(8, 8, 1), (uint8_t[]){90, 90, 90}, 1);
    logits_of("data.test=mixed data.mean=0 data.std=1");
    const floats seen = read_floats("batch.f32");

    cr_assert_eq(seen.count, 4UL * 3 * 64);
    for (size_t i = 0; i < seen.count; i++)
        assert_near(seen.values[i], 90, 1);
}

Test(predict, formats_keep_names_as_text)
{
    train("");
    succeeds("mkdir odd; cp val/a/0.png \"odd/$(printf 'a\"b,\\033[1m\\377.png')\"; cp val/a/0.png "
             "=1+1.png");
    const char *csv =
        succeeds("runner predict run/last.safetensors odd =1+1.png --csv --top 2").out;
    const json_t *line =
        parse_json(succeeds("runner predict run/last.safetensors odd --json --top 9").out);
    const json_t *top = json_object_get(line, "top");

    assert_has(csv, "path,label,score,rank\n\"odd/a\"\"b,\\x1b[1m\\xff.png\",\"");
    assert_has(csv, ",2\n\"'=1+1.png\",\"");
    assert_same(string(line, "path"), "odd/a\"b,\033[1m\\xff.png");
    cr_assert(number(json_array_get(top, 0), "score") > number(json_array_get(top, 1), "score"));
    assert_near(number(json_array_get(top, 0), "score") + number(json_array_get(top, 1), "score") +
                    number(json_array_get(top, 2), "score"),
                1, 1e-9);
    assert_has(succeeds("runner predict run/last.safetensors odd").out, "score   label  path\n0.");
    assert_lacks(read_file(".out"), "\033");
}

Test(predict, one_bad_file_does_not_cost_the_rest)
{
    train("");
    const result done =
        exits(1, "echo x >val/b/bad.png; runner predict run/last.safetensors val gone.png --json");

    cr_assert_eq(occurrences(done.out, "\n"), 6);
    assert_has(done.err, "val/b/bad.png: not a picture");
    assert_has(done.err, "2 of 8 files could not be read");
    fails(2, "holds weights alone", "runner predict $SOURCE/tests/fixtures/init.safetensors val");
}

Test(predict, a_checkpoint_loads_no_code_that_its_config_names)
{
    succeeds("mkdir own; cp $BUILD/tests/plugins/.libs/trace.so own");
    train("run.plugin_path=own hook.tta.type=trace hook.trace.enabled=yes");
    succeeds("rm trace.txt; runner predict run/last.safetensors val");
    cr_assert(!exists("trace.txt"));
}

Test(predict, a_program_trains_with_hooks_of_its_own)
{
    build_program(
        "#include <runner/runner.h>\n#include <stdio.h>\n"
        "typedef struct { int64_t steps; } mine;\n"
        "static const rn_option options[] = {RN_INT(mine, steps, \"2\", \"When.\"), "
        "RN_OPTIONS_END};\n"
        "static rn_status after(rn_hook *hook, const rn_step *step) {\n"
        "    if (step->iter + 1 == ((mine *)rn_state(hook))->steps) rn_request_stop(hook, "
        "\"done\");\n"
        "    return RN_OK;\n"
        "}\n"
        "static const rn_hook_descriptor own = RN_OWN_HOOK(mine, .options = options, "
        ".after_train_iter = after);\n"
        "static void hear(void *file, int32_t level, const char *text) { fprintf(file, \"%d "
        "%s\\n\", level, text); }\n"
        "int main(int count, const char **words) {\n"
        "    const rn_status status = rn_train(&(rn_training){sizeof(rn_training), .config = "
        "\"tiny.ini\",\n"
        "        .overrides = words + 1, .hooks = (const rn_hook_descriptor *[]){&own, NULL},\n"
        "        .on_message = hear, .context = stdout});\n"
        "    if (status) puts(rn_last_error());\n"
        "    return status;\n"
        "}\n");
    const result done = succeeds("./program run.dir=run hook.mine.steps=5");

    assert_has(done.out, "2 stopped at step 5 by hook 'mine': done");
    assert_same(done.err, "");
    cr_assert(exists("run/last.safetensors"));
    assert_has(exits(2, "./program hook.mine.step=5").out, "did you mean 'steps'?");
}

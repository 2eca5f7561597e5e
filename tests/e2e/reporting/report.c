/* report.html: its data, and what a browser makes of it. */
#include "page.h"
#include "ranks.h"

SUITE(report);

#define TINY "runner train tiny.ini run.dir=run "
#define MARKUP "<blink>&amp;\"'<!--"

enum { FIRST_STEP, LAST_STEP, EPOCH, VALUES, MEAN, LOW, HIGH };

static picture picture_of(const json_t *sample)
{
    return picture_at(sample, "picture");
}

static json_t *first_sample(const json_t *data)
{
    return json_array_get(at(data, "batch", "samples"), 0);
}

static void assert_each_step_once(const json_t *curve, int steps)
{
    double done = 0;

    for (size_t i = 0; i < json_array_size(curve); i++) {
        assert_near(field(curve, i, FIRST_STEP), done + 1, 0);
        assert_near(field(curve, i, LAST_STEP), done += field(curve, i, VALUES), 0);
    }
    assert_near(done, steps, 0);
}

Test(report, a_browser_shows_the_run_and_markup_stays_text)
{
    write_photos("train", "abc", 9, 1);
    write_photos("val", "abc", 4, 2);
    succeeds("for set in train val; do mv $set/a $set/\"$(cat <<'END'\n" MARKUP "\nEND\n)\"; done");
    succeeds("cp train/b/0.png 'val/c/<blink>.png'; echo no >'val/b/<blink>\377.png'");
    succeeds("runner train tiny.ini 'run.dir=<blink>' data.train=train data.val=val data.size=8 "
             "train.epochs=6 data.on_error=skip");
    const json_t *seen = browse("<blink>", "--window-size=1280,900");
    const json_t *scores = json_array_get(records("<blink>/metrics.jsonl", "val"), 5);
    const char *parts[] = {"best.safetensors, step",
                           "The latest validation left out 1 sample.",
                           "val/b/<blink>\\xff.png: not a picture",
                           "Where the time went",
                           "best_checkpoint",
                           "epochs = 6",
                           "labelled c\n<blink>.png",
                           "Learning rate"};

    assert_sound(seen);
    assert_same(string(seen, "background"), "rgb(246, 246, 244)");
    assert_same(string(seen, "title"), "<blink> · Finished");
    assert_same(string(seen, "rowNames"), MARKUP "|b|c");
    for (size_t i = 0; i < COUNT(parts); i++)
        assert_has(string(seen, "text"), parts[i]);
    assert_has(string(seen, "axes"), "|20|step|loss");
    cr_assert_str_neq(string(seen, "logAxes"), string(seen, "axes"));
    assert_has(string(seen, "overAccuracy"),
               text("top1%.2f%%step 24, epoch 6", 100 * number(scores, "top1")));
    assert_has(string(seen, "overCell"), "True: " MARKUP);
    assert_near(number(seen, "inMatrix"), 13, 0);
    assert_near(number(seen, "mistakes"), 13 - number(scores, "correct"), 0);
    assert_near(number(seen, "samples"), 8, 0);
}

static void write_list(const char *path, int count, int stride)
{
    succeeds("seq 0 %d | awk '{ print \"photos/a/\" $1 %% 20 \".png\", $1 * %d }' >%s", count - 1,
             stride, path);
}

Test(report, many_classes_stay_readable_in_a_narrow_dark_window)
{
    write_photos("photos", "a", 20, 1);
    write_list("all.txt", 1000, 1);
    succeeds(TINY "data.train=all.txt data.val=all.txt data.classes=1000 data.size=4 "
                  "train.iters=3 train.eval_batch=100");
    const json_t *seen =
        browse("run", "--window-size=500,900 --blink-settings=preferredColorScheme=0");

    assert_sound(seen);
    assert_same(string(seen, "background"), "rgb(17, 20, 24)");
    assert_has(string(seen, "text"), "The 16 most confused of 1,000 classes");
    assert_near(number(seen, "labelled"), 16, 0);
    assert_near(number(seen, "classRows"), 1000, 0);
    assert_near(number(seen, "maps"), 1, 0);
    assert_same(string(seen, "found"), "999");
    assert_near(number(seen, "mistakes"), 24, 0);
}

Test(report, the_size_does_not_follow_the_classes)
{
    const int classes[] = {1500, 200000}, samples[] = {1500, 6};
    size_t size;

    write_photos("photos", "a", 20, 1);
    for (size_t i = 0; i < COUNT(classes); i++) {
        write_list("all.txt", samples[i], classes[i] / samples[i]);
        succeeds("rm -rf run; " TINY "data.train=all.txt data.val=all.txt data.classes=%d "
                 "data.size=2 train.iters=1 hook.checkpoint.enabled=no",
                 classes[i]);
        const json_t *data = data_of("run");

        read_bytes("run/report.html", &size);
        cr_assert_lt(size, 300000);
        cr_assert_leq(json_array_size(at(data, "validation", "classes")), 1000);
        cr_assert_gt(json_array_size(at(data, "validation", "cells")), 0);
        assert_near(json_number_value(at(data, "validation", "samples")), samples[i], 0);
    }
}

Test(report, a_long_curve_merges_its_points_and_loses_no_value)
{
    enum { STEPS = 1100 };

    succeeds(TINY "train.iters=%d train.batch=2 train.schedule=cosine hook.logger.interval=1 "
                  "hook.logger.window=1 hook.checkpoint.interval=0 hook.evaluation.interval=0",
             STEPS);
    const json_t *data = data_of("run"), *logged = records("run/metrics.jsonl", "train");

    for (const char *const *name = (const char *[]){"loss", "lr", NULL}; *name; name++) {
        const json_t *curve = at(data, "curves", text("train/%s", *name));

        cr_assert_eq(json_array_size(curve), STEPS / 4);
        assert_each_step_once(curve, STEPS);
        for (size_t i = 0; i < STEPS / 4; i++) {
            double sum = 0, low = INFINITY, high = 0;

            for (size_t step = 4 * i; step < 4 * i + 4; step++) {
                const double value = number(json_array_get(logged, step), *name);

                sum += value;
                low = fmin(low, value);
                high = fmax(high, value);
            }
            assert_near(field(curve, i, MEAN), sum / 4, 1e-6 * high);
            assert_near(field(curve, i, LOW), low, 1e-6 * high);
            assert_near(field(curve, i, HIGH), high, 1e-6 * high);
        }
    }
}

Test(report, classes_and_mistakes_agree_with_test_and_predict)
{
    write_photos("train", "abcd", 4, 1);
    write_photos("val", "abcd", 12, 2);
    const char *job = "tiny.ini data.train=train data.val=val data.size=8 train.iters=1";

    succeeds("runner train %s run.dir=run", job);
    const json_t *data = data_of("run"), *classes = at(data, "validation", "classes");
    const json_t *mistakes = json_object_get(data, "mistakes"), *row;
    const json_t *tested =
        parse_json(succeeds("runner test %s --weights run/last.safetensors --json", job).out);
    const char *scores = succeeds("runner predict run/last.safetensors val --json").out;
    size_t i;

    cr_assert_eq(json_array_size(classes), 4);
    json_array_foreach(json_object_get(tested, "classes"), i, row) {
        assert_near(field(classes, i, 3) / field(classes, i, 1), number(row, "recall"), 1e-9);
        assert_near(field(classes, i, 3), number(row, "precision") * field(classes, i, 2), 1e-9);
    }
    cr_assert_eq(json_array_size(mistakes), 24);
    int surer = 0;

    for (const char *line = scores; *line; line = strchr(line, '\n') + 1) {
        const json_t *guess = parse_json(text("%.*s", (int)strcspn(line, "\n"), line));
        const char *path = string(guess, "path");

        surer += !strstr(path, text("val/%s/", string(guess, "label"))) &&
                 number(guess, "score") > number(json_array_get(mistakes, 23), "confidence") - 1e-6;
        json_array_foreach(mistakes, i, row)
            if (strstr(string(row, "path"), path)) {
                assert_same(string(row, "predicted"), string(guess, "label"));
                assert_near(number(row, "confidence"), number(guess, "score"), 1e-5);
            }
    }
    cr_assert_eq(surer, 24);
}

Test(report, thumbnails_show_the_pixels_however_the_batch_is_normalised)
{
    const char *ways[] = {"", "hook.gpu_normalize.enabled=yes"};
    const picture source = noise_picture(6, 10, 3, 1);

    write_picture("photos/a/1.png", source);
    write_picture("photos/b/1.png", source);
    for (size_t i = 0; i < COUNT(ways); i++) {
        succeeds("rm -rf run; " TINY "data.train=photos data.val=photos data.size=6,10 "
                 "data.resize=stretch train.iters=1 %s",
                 ways[i]);
        const json_t *data = data_of("run");

        cr_assert_arr_eq(picture_of(first_sample(data)).bytes, source.bytes, 180);
        cr_assert_arr_eq(picture_of(json_array_get(json_object_get(data, "mistakes"), 0)).bytes,
                         source.bytes, 180);
    }
}

Test(report, a_large_picture_is_shrunk)
{
    write_picture("photos/a/1.png", plain_picture(200, 400, 255, 0, 0));
    write_picture("photos/b/1.png", plain_picture(200, 400, 255, 0, 0));
    succeeds(TINY "data.train=photos data.val=photos data.size=8 train.iters=1");
    const picture shown =
        picture_of(json_array_get(json_object_get(data_of("run"), "mistakes"), 0));

    cr_assert(shown.width == 144 && shown.height == 72);
    cr_assert(pixel(shown, 71, 143)[0] > 250 && pixel(shown, 71, 143)[2] < 5);
}

Test(report, a_clip_is_a_strip_of_frames)
{
    for (int frame = 0; frame < 4; frame++)
        for (const char *class = "ab"; *class; class ++)
            write_picture(text("clips/%c/one/%d.png", *class, frame),
                          plain_picture(8, 8, (uint8_t)(60 * frame), 0, 200));
    write_file("clips.ini", "[data]\ntrain = clips\nval = clips\nsize = 8\nframes = 4\n"
                            "[model.cls_head]\nflat = flatten\nfc = linear out=classes\n"
                            "[train]\niters = 1\nbatch = 2\n");
    succeeds("runner train clips.ini run.dir=run run.threads=1");
    const json_t *data = data_of("run");
    const json_t *samples[] = {first_sample(data),
                               json_array_get(json_object_get(data, "mistakes"), 0)};

    for (size_t i = 0; i < COUNT(samples); i++) {
        const picture strip = picture_of(samples[i]);

        cr_assert(strip.width == 32 && strip.height == 8);
        for (int frame = 0; frame < 4; frame++)
            cr_assert_arr_eq(pixel(strip, 4, 8 * frame + 4), ((uint8_t[]){60 * frame, 0, 200}), 3);
    }
}

Test(report, flow_lies_side_by_side_in_grey)
{
    for (const char *class = "ab"; *class; class ++) {
        write_picture(text("flow/%c/one/x_1.png", *class), plain_picture(8, 8, 40, 40, 40));
        write_picture(text("flow/%c/one/y_1.png", *class), plain_picture(8, 8, 200, 200, 200));
    }
    write_file("flow.ini", "[data]\ntrain = flow\nsize = 8\nframes = 1\nflow = 1\n"
                           "[model.cls_head]\nflat = flatten\nfc = linear out=classes\n"
                           "[train]\niters = 1\nbatch = 2\n");
    succeeds("runner train flow.ini run.dir=run run.threads=1");
    const picture strip = picture_of(first_sample(data_of("run")));

    cr_assert(strip.width == 16 && *pixel(strip, 4, 4) == 40 && *pixel(strip, 4, 12) == 200);
}

Test(report, signals_and_kills_leave_each_step_once)
{
    const char *job = "runner train tiny.ini train.epochs=4 hook.report.interval=0 --resume";
    const char *parts[] = {"curves", "validation", "mistakes"};

    succeeds("%s run.dir=a", job);
    exits(75, "%s run.dir=b hook.sabotage.action=term hook.sabotage.at=10", job);
    assert_same(json_string_value(at(data_of("b"), "run", "state")), "stopped");
    exits(137, "%s run.dir=b hook.sabotage.action=kill hook.sabotage.at=19", job);
    assert_same(json_string_value(at(data_of("b"), "run", "state")), "running");
    assert_each_step_once(at(data_of("b"), "curves", "train/loss"), 18);
    succeeds("%s run.dir=b", job);
    const json_t *finished = data_of("b");

    succeeds("%s run.dir=b", job); /* makes no step */
    const json_t *again = data_of("b"), *unbroken = data_of("a");

    assert_each_step_once(at(again, "curves", "train/loss"), 28);
    for (size_t i = 0; i < COUNT(parts); i++)
        cr_assert(json_equal(json_object_get(again, parts[i]), json_object_get(unbroken, parts[i])),
                  "%s", parts[i]);
    cr_assert(json_equal(at(again, "best", "step"), at(unbroken, "best", "step")));
    cr_assert(json_equal(first_sample(again), first_sample(finished)));
    cr_assert(json_equal(json_object_get(at(again, "time", "core"), "compute"),
                         json_object_get(at(finished, "time", "core"), "compute")));
}

Test(report, the_best_is_what_the_best_checkpoint_holds)
{
    succeeds(TINY
             "train.epochs=3 hook.script.scores=0.2,0.9,0.7 hook.best_checkpoint.monitor=score");
    const json_t *data = data_of("run");

    assert_near(json_number_value(at(data, "best", "step")), 14, 0);
    assert_near(number(at(data, "best", "scores"), "score"), 0.9, 0);
    assert_near(field(at(data, "curves", "val/score"), 2, MEAN), 0.7, 0);
}

Test(report, the_headline_the_matrix_and_the_mistakes_are_of_one_model)
{
    succeeds(TINY "train.epochs=3 train.lr=0.002 hook.script.scores=0.9,0.2,0.1 "
                  "hook.best_checkpoint.monitor=score");
    const json_t *validations = records("run/metrics.jsonl", "val");
    const double correct = number(json_array_get(validations, 0), "correct");
    const json_t *seen = browse("run", "");

    cr_assert_neq(number(json_array_get(validations, 2), "correct"), correct);
    assert_near(number(seen, "mistakes"), 23 - correct, 0);
    assert_has(string(seen, "text"), text("%.0f of 23 samples wrong", 23 - correct));
    cr_assert_eq(occurrences(string(seen, "text"), "best.safetensors, step 7"), 4);
}

Test(report, a_test_writes_one_on_request_and_replaces_no_other_file)
{
    const char *test = "runner test run val-images-idx3-ubyte --json --report ";

    succeeds(TINY "train.iters=2 && mkdir page && echo mine >notes.html");
    const json_t *scores = parse_json(succeeds("%s page/report.html", test).out);
    const json_t *seen = browse("page", "");

    assert_sound(seen);
    assert_same(string(seen, "title"), "run/model.safetensors · Tested");
    assert_has(string(seen, "text"), text("%.2f%%", 100 * number(scores, "top1")));
    assert_near(number(seen, "inMatrix"), 23, 0);
    assert_near(number(seen, "mistakes"), 23 - number(scores, "correct"), 0);
    succeeds("%s page/report.html", test);
    fails(2, "is not a report", "%s notes.html", test);
    assert_same(read_file("notes.html"), "mine\n");
    fails(2, "a training run's report", "%s run/report.html", test);
    fails(1, "cannot write", "%s nowhere/report.html", test);
}

Test(report, skipped_files_outlast_a_resume)
{
    write_photos("train", "ab", 8, 1);
    write_file("train/a/bad.png", "no");
    const char *job = TINY "data.train=train data.val= data.size=8 data.on_error=skip --resume";

    succeeds("%s && rm run/report.html && %s", job, job);
    const json_t *data = data_of("run");
    json_t *files = json_object_get(data, "unreadable");

    assert_near(json_number_value(at(data, "skipped", "train")), 2, 0);
    cr_assert_eq(json_object_size(files), 1);
    assert_has(json_object_iter_key(json_object_iter(files)), "train/a/bad.png");
}

Test(report, a_failed_run_says_why)
{
    fails(1, "not finite at step 10", TINY "hook.sabotage.action=nan_input hook.sabotage.at=10");
    const json_t *data = data_of("run");

    assert_same(json_string_value(at(data, "run", "state")), "failed");
    assert_has(json_string_value(at(data, "run", "error")), "not finite at step 10");
    assert_near(field(at(data, "curves", "train/loss"), 8, LAST_STEP), 9, 0);
}

Test(report, it_changes_no_result_even_if_it_cannot_be_written)
{
    succeeds("runner train tiny.ini run.dir=without hook.report.enabled=no");
    const char *said =
        succeeds(TINY
                 "hook.report.interval=0 hook.sabotage.action=wait & until [ -e waiting ]; do "
                 "sleep 0.01; done; rm run/report.html; mkdir run/report.html; rm waiting; wait $!")
            .err;

    cr_assert_eq(occurrences(said, "report.html: Is a directory"), 1, "%s", said);
    assert_lacks(succeeds("ls -A run").out, "partial");
    assert_near(checkpoint_difference("run/last.safetensors", "without/last.safetensors", false), 0,
                0);
}

Test(report, it_keeps_the_rules_for_plugins)
{
    succeeds("runner check-plugin $BUILD/plugins/.libs/report.so");
}

Test(report, several_ranks_show_what_one_does)
{
    const char *job = "runner train tiny.ini data.train=photos data.val=photos data.size=8 "
                      "data.on_error=skip train.iters=1 train.lr=1e-9 model.backbone.bn1=none";

    needs_mpi();
    write_photos("photos", "abc", 3, 1);
    succeeds("for class in a b c; do echo no >photos/$class/bad.png; done");
    succeeds("%s run.dir=one && " MPIRUN "-n 3 %s run.dir=three", job, job);
    const json_t *one = data_of("one"), *three = data_of("three");

    cr_assert(json_equal(at(three, "validation", "cells"), at(one, "validation", "cells")));
    cr_assert(json_equal(json_object_get(three, "skipped"), json_object_get(one, "skipped")));
    cr_assert_eq(json_object_size(json_object_get(three, "unreadable")), 3);
    cr_assert_eq(json_array_size(json_object_get(three, "mistakes")),
                 json_integer_value(at(one, "validation", "wrong")));
}

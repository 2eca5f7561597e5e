/* `runner check-data` */
#include "pictures.h"

#include <stdlib.h>

SUITE(check_data);

#define CHECK "runner check-data tiny.ini run.threads=2 "
#define FOLDERS "data.train=train data.val=val "
#define CLIPS FOLDERS "data.frames=4 "

static const json_t *report(int status, const char *options)
{
    return parse_json(exits(status, CHECK "--json %s", options).out);
}

static const json_t *item(const json_t *object, const char *key, size_t position)
{
    return json_array_get(json_object_get(object, key), position);
}

/* "severity kind: value value; ...", with the last two parts of each item's path, or its class. */
static const char *findings(int status, const char *options)
{
    const json_t *all = report(status, options), *finding, *row;
    const char *said = "";

    for (size_t i = 0; (finding = item(all, "findings", i)); i++) {
        said = text("%s%s %s:", said, string(finding, "severity"), string(finding, "kind"));
        for (size_t k = 0; (row = item(finding, "items", k)); k++)
            said = json_object_get(row, "path")
                       ? text("%s %s/%s/%s", said, string(row, "split"), string(row, "label"),
                              strrchr(string(row, "path"), '/') + 1)
                       : text("%s %s", said,
                              string(row, json_object_get(row, "class") ? "class" : "split"));
        said = text("%s\n", said);
    }
    return said;
}

static void write_folders(void)
{
    write_photos("train", "abc", 4, 1);
    write_photos("val", "abc", 2, 2);
}

/* Waves that can be drawn at any size. */
static picture scene(int height, int width, int seed)
{
    const picture made = blank_picture(height, width, 3);

    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            const double u = (x + 0.5) / width, v = (y + 0.5) / height;

            for (int c = 0; c < 3; c++)
                pixel(made, y, x)[c] =
                    (uint8_t)(128 + 60 * sin(9 * u * cos(seed) + 9 * v * sin(seed) + seed + c) +
                              50 * sin(23 * u * sin(seed * 1.7) + 23 * v * cos(seed * 1.7)));
        }
    return made;
}

Test(check_data, clean_data_passes_with_its_figures)
{
    write_picture("train/a/0.png", plain_picture(10, 30, 10, 0, 200));
    write_picture("train/b/0.png", plain_picture(20, 5, 30, 100, 100));
    write_photos("val", "ab", 2, 2);
    const result done = succeeds(CHECK FOLDERS);

    assert_has(done.out, "train        2           0  10 to 20  5 to 30\n");
    assert_has(done.out, "class  train  val\na          1    2\n");
    assert_has(done.out, "[data]\nmean = 20, 50, 150\nstd = 10, 50, 50\n");
    assert_has(done.out, "Errors: 0. Warnings: 0.\n");
    assert_same(done.err, "");
    assert_has(succeeds("TERM=xterm script -qec '" CHECK FOLDERS "' /dev/null").out,
               "Reading 0/6 [....");
}

Test(check_data, lists_every_problem_that_would_stop_a_run)
{
    write_folders();
    write_photos("val", "de", 1, 3);
    succeeds("rm -r val/a; : >train/a/0.png; echo text >train/b/1.png; truncate -s 60 val/c/0.png");
    assert_same(findings(1, FOLDERS), "error unreadable: train/a/0.png train/b/1.png val/c/0.png\n"
                                      "error unknown_classes: d e\n"
                                      "warning missing_classes: a\n");
    assert_has(exits(1, CHECK FOLDERS).out, "0.png  the file is empty\n");
    succeeds("rm -r val/d val/e");
    assert_has(findings(0, FOLDERS "data.on_error=skip"), "warning unreadable:");
}

Test(check_data, judges_the_classes)
{
    write_photos("train", "a", 10, 1);
    write_photos("val", "abc", 1, 2);
    assert_has(findings(1, "data.train=train data.val="), "error too_few_classes: a\n");
    write_photos("train", "b", 1, 3);
    assert_same(findings(1, FOLDERS "data.classes=a,b,c,d"), "error untrained_classes: c\n"
                                                             "warning missing_classes: d\n"
                                                             "warning imbalance: a b\n");
    assert_near(number(report(1, FOLDERS), "imbalance"), 10, 0);
}

Test(check_data, reads_lists_and_goes_on_past_a_broken_one)
{
    write_folders();
    write_file("train.txt", "train/a/0.png 0\ntrain/b/0.png 1\ngone.png 1\ntrain/c/0.png 7\n");
    write_file("val.txt", "val/a/0.png a\nval/b/0.png\n");
    const char *options = "data.train=train.txt data.val=val.txt data.classes=a,b";

    assert_same(findings(1, options), "error unusable_split: val\n"
                                      "error unreadable: train/b/gone.png\n"
                                      "error unknown_classes: 7\n");
    assert_has(exits(1, CHECK "%s", options).out, "val.txt:2: expected a path and a label");
    assert_same(findings(1, "data.train=gone data.val="), "error unusable_split: train\n");
    fails(2, "no data to check", CHECK "data.train= data.val=");
}

Test(check_data, a_fault_in_the_test_rows_is_theirs_alone)
{
    write_folders();
    write_file("all.csv", "train/a/0.png,a,train\ntrain/b/0.png,b,train\nval/a/0.png,a,test\n"
                          "val/b/0.png,,test\n");
    assert_same(findings(1, "data.train=all.csv data.val="), "error unusable_split: test\n");
}

Test(check_data, reads_idx_sets)
{
    cr_assert_eq(json_array_size(json_object_get(report(0, ""), "mean")), 1);
    assert_same(findings(1, "data.classes=x,y"), "error unknown_classes: 2\n");
    assert_has(findings(1, "data.val=train-images-idx3-ubyte"),
               "error exact_duplicates_across_splits: train/0/train-images-idx3-ubyte#0 val/0/");
}

Test(check_data, holds_out_what_a_run_would)
{
    write_photos("train", "ab", 1, 1);
    succeeds("cp train/a/0.png train/a/1.png");
    assert_has(findings(0, "data.train=train data.val="), "warning exact_duplicates_within_class");
    assert_has(findings(1, "data.train=train data.val= data.holdout=0.5 data.split_copies=yes"),
               "error exact_duplicates_across_splits");
}

Test(check_data, finds_exact_and_near_copies)
{
    for (int i = 0; i < 40; i++)
        write_picture(text("%s/%c/%d.png", i < 30 ? "train" : "val", "ab"[i % 2], i),
                      scene(96, 128, i));
    assert_same(findings(0, FOLDERS), "");
    write_picture("val/a/same.bmp", scene(96, 128, 0));
    write_picture("val/a/small.jpg", scene(45, 60, 2));
    write_picture("train/b/large.jpg", scene(150, 200, 4));
    write_picture("train/a/again.webp", scene(64, 64, 6));
    assert_same(findings(1, FOLDERS),
                "error exact_duplicates_across_splits: train/a/0.png val/a/same.bmp\n"
                "error near_duplicates_across_splits: train/a/2.png val/a/small.jpg\n"
                "error near_duplicates_across_labels: train/a/4.png train/b/large.jpg\n"
                "warning near_duplicates_within_class: train/a/6.png train/a/again.webp\n");
}

/* Both kinds of picture have one and the same thumbnail. */
Test(check_data, fine_print_or_colour_tells_pictures_apart)
{
    for (int i = 0; i < 6; i++) {
        const picture page = noise_picture(64, 64, 1, i);

        for (int at = 0; at < 64 * 64; at++)
            page.bytes[at] = 200 + page.bytes[at] / 8;
        write_picture(text("%s/%c/%d.png", i < 4 ? "train" : "val", "ab"[i % 2], i), page);
    }
    write_picture("train/a/red.png", plain_picture(8, 8, 200, 0, 0));
    write_picture("val/b/blue.png", plain_picture(8, 8, 0, 0, 200));
    assert_same(findings(0, FOLDERS), "");
}

Test(check_data, cuts_long_lists_and_keeps_names_as_text)
{
    write_picture("blank.png", plain_picture(8, 8, 0, 0, 0));
    succeeds("cp blank.png \"$(printf 'odd\\033\\377.png')\"");
    succeeds("{ printf 'odd\\033\\377.png b\\n'; yes blank.png a | head -n 5000; } >train.txt");
    const char *options = "data.train=train.txt data.val=",
               *shown = exits(1, CHECK "%s", options).out;

    assert_has(shown, "Exact duplicates under different labels, in 1 group\n");
    assert_has(shown, "odd\\x1b\\xff.png\n");
    assert_has(shown, "and 4981 more");
    cr_assert_eq(json_array_size(json_object_get(item(report(1, options), "findings", 1), "items")),
                 5001);
}

static void write_clip(const char *folder, int first, int frames, int side)
{
    for (int i = 0; i < frames; i++)
        write_picture(text("%s/%d.png", folder, i), scene(side, side, first + i));
}

Test(check_data, reads_every_frame_and_compares_whole_clips)
{
    write_clip("train/a/whole", 0, 12, 48);
    write_clip("train/b/short", 20, 2, 48);
    write_clip("train/b/damaged", 30, 24, 16);
    write_clip("val/a/overlapping", 3, 12, 48);
    write_clip("val/a/smaller", 0, 12, 36);
    write_clip("val/b/other", 60, 4, 48);
    write_file("train/b/damaged/23.png", "text");
    assert_same(findings(1, CLIPS),
                "error unreadable: train/b/damaged\n"
                "warning short_clips: train/b/short\n"
                "error near_duplicates_across_splits: train/a/whole val/a/smaller\n");
    assert_has(exits(1, CHECK CLIPS).out, "2 to 12\n");
}

Test(check_data, names_each_bad_video)
{
    if (shell("command -v ffmpeg && runner --plugins video").status != 0)
        cr_skip_test("needs the video reader and the ffmpeg program");
    succeeds("mkdir -p train/a train/b && ffmpeg -v error -f lavfi -i testsrc=d=2:s=32x32:r=5 "
             "-f lavfi -i sine=d=0.1 -c:v mpeg4 -map 0 train/a/good.avi -map 1 train/b/sound.mp4 "
             "&& head -c 300 train/a/good.avi >train/b/cut.avi");
    const char *options = "data.train=train data.val= data.frames=4";

    assert_has(findings(1, options), "error unreadable: train/b/cut.avi train/b/sound.mp4\n");
    assert_near(json_number_value(item(item(report(1, options), "splits", 0), "seconds", 1)), 2, 0);
}

Test(check_data, real_photos_raise_no_alarm)
{
    if (!getenv("RUNNER_TEST_DATA"))
        cr_skip_test("RUNNER_TEST_DATA is not set");
    assert_same(findings(0, "data.train=\"$RUNNER_TEST_DATA/photos/train\" "
                            "data.val=\"$RUNNER_TEST_DATA/photos/val\""),
                "");
}

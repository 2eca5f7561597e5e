/* Class folders, list files, held-out parts and bad files. */
#include "pictures.h"

SUITE(datasets);

#define PHOTOS "tiny.ini data.train=train data.val=val data.size=8 "

static void make_photos(void)
{
    write_photos("train", "abc", 10, 1);
    write_photos("val", "abc", 4, 2);
}

static const char *classes_of(const char *checkpoint)
{
    return succeeds("runner inspect %s | sed -n 's/^classes *//p'", checkpoint).out;
}

static const char *scores_on(const char *data)
{
    return succeeds("runner test " PHOTOS "--weights run/last.safetensors --json data.test=%s",
                    data)
        .out;
}

Test(datasets, classes_are_matched_by_name)
{
    make_photos();
    succeeds(
        "mkdir train/aa train/__MACOSX train/a/deeper; mv train/a/1.png train/a/deeper; "
        "ln -s .. train/a/deeper/loop; touch train/.DS_Store train/a/._0.png train/b/Thumbs.db "
        "train/README train/c/notes.txt train/__MACOSX/0.png; rm -r val/a");
    const result done = succeeds("runner train " PHOTOS "run.dir=run train.epochs=6 train.batch=1 "
                                 "train.lr=0.005 model.backbone.bn1=none");

    assert_has(done.err, "train/aa holds no samples, so it is not a class");
    assert_has(done.err, "passed over 2 files");
    assert_has(done.err, "[6][30/30]");
    assert_same(classes_of("run/last.safetensors"), "a, b, c\n");
    assert_has(scores_on("val model.backbone.bn1=none"), "\"samples\": 8, \"correct\": 8,");
    write_photos("val", "d", 1, 2);
    fails(1, "val/d: 'd' is not one of the model's 3 classes", "runner train " PHOTOS);
    fails(1, "expected a folder of pictures for each class",
          "runner train " PHOTOS "data.train=train/b");
}

Test(datasets, lists_as_people_write_them)
{
    const char *lists[] = {
        "val/a/0.png a\nval/b/my é, 1.png b\nval/c/2.png c\n",
        "\xef\xbb\xbfpath,label\r\nval/a/0.png,a\r\n\r\n\"val/b/my é, "
        "1.png\",\"b\"\r\n,\r\nval/c/2.png, c",
        "My photos\nsep=;\nLabel;File;Size\na;val/a/0.png;1\nb;val/b/my é, "
        "1.png;2\nc;val\\c\\2.png;3\n;;\n",
        "# made by hand\nval/a/0.png\ta\t\nval/b/my é, 1.png\tb\nval/c/2.png\tc\n",
        "path label\r  val/a/0.png    0  \r'val/b/my é, 1.png' 1\r./val/c/2.png 2\r",
        "\"a\",\"val/a/0.png\"\n\"b\",\"val/b/my é, 1.png\"\n\"c\",\"val/c/2.png\"\n",
    };

    make_photos();
    succeeds("runner train " PHOTOS "run.dir=run && mv val/b/1.png 'val/b/my é, 1.png' && "
             "mkdir -p same/a same/b same/c && cp val/a/0.png same/a && cp val/b/my* same/b && cp "
             "val/c/2.png same/c");
    for (size_t i = 0; i < COUNT(lists); i++) {
        write_file("list.txt", lists[i]);
        assert_same(scores_on("list.txt"), scores_on("same"));
    }
}

Test(datasets, a_bad_line_is_reported_with_its_number)
{
    const char *cases[][2] = {
        {"val/a/0.png a\n\nval/a/1.png\n", "list.txt:3: expected a path and a label"},
        {"val/a/0.png,a\nval/a/1.png;a\n", "list.txt:2: expected a path and a label"},
        {"val/a/0.png,a\nval/a/1.png,a,b\n", "list.txt:2: expected a path and a label"},
        {"val/a/gone.png a\nval/a/0.png a\n", "list.txt:1: there is no file"},
        {"val/a/0.png 0\nval/a/1.png 3\n", "list.txt:2: '3' is not one of the model's 3 classes"},
        {"path,label\nval/a/0.jgp,a\nval/a/0.png,a\n", "list.txt:2: there is no file"},
        {"val/a/0.png 17 0\n", "list.txt:1: expected one label after the path"},
        {"val/a/0.png,a,b\n", "list.txt:1: expected a path and one label"},
        {"just some words\n", "list.txt:1: expected the path of a picture"},
        {"", "holds no samples"},
    };

    make_photos();
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_file("list.txt", cases[i][0]);
        fails(1, cases[i][1], "runner train " PHOTOS "data.val=list.txt");
    }
}

Test(datasets, numbered_classes_keep_their_order)
{
    make_photos();
    write_file("list.txt", "val/a/0.png 10\nval/a/1.png 9\nval/b/0.png 0\n");
    succeeds("runner train " PHOTOS "data.train=list.txt data.val= run.dir=run");
    assert_same(classes_of("run/last.safetensors"), "0, 9, 10\n");
}

Test(datasets, labels_that_differ_only_in_case_are_pointed_out)
{
    make_photos();
    write_file("list.txt", "val/a/0.png cat\nval/a/1.png Cat\n");
    assert_has(succeeds("runner plan " PHOTOS "data.train=list.txt data.val=").err,
               "list.txt:2: 'Cat' and 'cat' differ only in case");
}

Test(datasets, listed_classes_keep_their_order_and_cannot_repeat)
{
    make_photos();
    succeeds("runner train " PHOTOS "data.classes=z,b,c,a run.dir=run");
    assert_same(classes_of("run/last.safetensors"), "z, b, c, a\n");
    fails(2, "the class 'b' is named twice", "runner plan " PHOTOS "data.classes=b,a,c,b");
}

Test(datasets, holdout_takes_the_same_part_of_each_class_and_trains_on_the_rest)
{
    write_photos("train", "a", 20, 1);
    write_photos("train", "b", 10, 1);
    succeeds("runner train " PHOTOS
             "data.holdout=0.2 run.seed=3 run.dir=run train.epochs=1 train.batch=99 "
             "hook.dump.enabled=yes && mv batch.f32 trained.f32");
    const json_t *scores =
        parse_json(succeeds("runner test " PHOTOS "data.holdout=0.2 --json "
                            "--weights run/last.safetensors hook.dump.enabled=yes")
                       .out);
    const floats trained = read_floats("trained.f32"), held = read_floats("batch.f32");

    assert_near(number(json_array_get(json_object_get(scores, "classes"), 0), "samples"), 4, 0);
    assert_near(number(json_array_get(json_object_get(scores, "classes"), 1), "samples"), 2, 0);
    assert_near(number(scores, "loss"),
                number(json_array_get(records("run/metrics.jsonl", "val"), 0), "loss"), 0);
    fails(2, "would not give the samples",
          "runner test " PHOTOS "data.holdout=0.3 --weights run/last.safetensors");
    cr_assert_eq(trained.count, 24 * 192UL);
    for (size_t at = 0; at < held.count; at += 192)
        cr_assert_null(memmem(trained.values, trained.count * sizeof(float), held.values + at,
                              192 * sizeof(float)));
}

Test(datasets, a_bad_file_stops_the_run_or_is_skipped_and_counted)
{
    const char *job =
        "runner train " PHOTOS "train.shuffle=no train.epochs=1 hook.logger.interval=1";

    make_photos();
    succeeds("%s run.dir=clean train.batch=99 && echo bad >train/b/5x.png && : >val/a/2x.png", job);
    fails(1, "train/b/5x.png: not a picture", "%s run.dir=stopped", job);
    assert_has(succeeds("runner inspect --json stopped/last.safetensors").out, "\"iter\": 2,");
    const result done =
        succeeds("%s run.dir=run train.batch=99 train.eval_batch=1 data.on_error=skip", job);

    assert_has(done.err, "warning: skipped: ");
    assert_near(checkpoint_difference("run/last.safetensors", "clean/last.safetensors", true), 0,
                0);
    assert_near(number(json_array_get(records("run/metrics.jsonl", "train"), 0), "skipped"), 1, 0);
    assert_near(number(json_array_get(records("run/metrics.jsonl", "val"), 0), "skipped"), 1, 0);
    assert_near(number(json_array_get(records("run/metrics.jsonl", "val"), 0), "samples"), 12, 0);
    succeeds("%s train.batch=1 data.on_error=skip", job);
}

/* The stretch at the end finds its stand-in at the start, and the second epoch searches anew. */
Test(datasets, the_next_readable_sample_stands_in_for_a_bad_batch)
{
    const char *job = "runner train " PHOTOS "data.train=%1$s.txt run.dir=%1$s data.val= "
                      "data.classes=a,b train.shuffle=no train.batch=1 "
                      "data.on_error=skip hook.dump.enabled=yes && mv batch.f32 %1$s.f32";

    write_photos("train", "a", 3, 1);
    succeeds("printf 'train/a/%%s.png a\\n' 0 x y 1 z 2 v w >gaps.txt");
    succeeds("printf 'train/a/%%s.png a\\n' 0 1 1 1 2 2 0 0 >filled.txt");
    succeeds(job, "gaps");
    succeeds(job, "filled");
    assert_near(largest_difference(read_floats("gaps.f32"), read_floats("filled.f32")), 0, 0);
}

Test(datasets, a_resume_decodes_no_sample_of_an_earlier_step)
{
    const char *job = "runner train " PHOTOS "train.shuffle=no train.epochs=1 run.dir=run --resume";

    make_photos();
    exits(75, "%s hook.sabotage.action=term hook.sabotage.at=2", job);
    succeeds("truncate -s 0 train/a/* train/b/[0-5].png; %s", job);
}

Test(datasets, neither_the_cache_nor_the_workers_change_a_result)
{
    const char *job =
        "runner train " PHOTOS "data.crop_scale=0.3,1 data.jitter=0.3,0.3,0.3,0.1 data.flip=yes";

    make_photos();
    succeeds("%s run.dir=a data.workers=1 data.cache_mib=0", job);
    succeeds("%s run.dir=b data.workers=5", job);
    assert_near(checkpoint_difference("a/last.safetensors", "b/last.safetensors", false), 0, 0);
}

Test(datasets, a_bad_validation_file_does_not_cost_the_epoch)
{
    const char *job = "runner train " PHOTOS "hook.ema.momentum=0.3 --resume";

    make_photos();
    succeeds("%s run.dir=clean && cp val/c/1.png good && : >val/c/1.png", job);
    fails(1, "val/c/1.png: the file is empty", "%s run.dir=run", job);
    assert_has(succeeds("cp good val/c/1.png; %s run.dir=run", job).err, "at step 4 of 8");
    assert_near(checkpoint_difference("run/last.safetensors", "clean/last.safetensors", false), 0,
                0);
    cr_assert_eq(json_array_size(records("run/metrics.jsonl", "val")), 2);
}

Test(datasets, a_step_whose_files_are_all_bad_still_happens)
{
    const char *job =
        "runner train " PHOTOS "data.on_error=skip train.shuffle=no train.batch=1 train.iters=30";

    make_photos();
    succeeds(": >train/c/9.png; %s run.dir=run", job);
    cr_assert(exists("run/best.safetensors"));
    fails(1, "train can be read", "truncate -s 0 train/*/*; %s", job);
}

/* The files vanish during the second epoch, so only a cache that holds them all gets through. */
Test(datasets, the_cache_holds_what_fits_its_budget_and_no_more)
{
    for (int budget = 1; budget <= 2; budget++) {
        for (int i = 0; i < 6; i++)
            write_picture(text("train/%d/%d.bmp", i % 2, i), plain_picture(300, 300, 1, 2, 3));
        exits(2 - budget,
              "runner train " PHOTOS "data.val= train.batch=1 train.epochs=3 data.cache_mib=%d "
              "hook.sabotage.action=wait hook.sabotage.at=7 & until [ -e waiting ]; do sleep 0.01; "
              "done; "
              "rm -r train waiting; wait $!",
              budget);
    }
}

Test(datasets, a_reader_that_breaks_a_rule_is_named)
{
    const char *cases[][2] = {
        {"mute", "odd.set: reader 'careless' returned the status 75 and gave no reason"},
        {"unlabelled", "odd.set: reader 'careless' gave no labels, or no size"},
        {"sizeless", "odd.set: reader 'careless' gave no labels, or no size"},
        {"idle", "odd.set#1: reader 'careless' did not call rn_make_pixels"},
        {"crash", "reader 'careless' crashed"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        write_file("odd.set", text("careless %s", cases[i][0]));
        fails(1, cases[i][1],
              "runner train tiny.ini data.readers=careless data.train=odd.set data.val= "
              "train.shuffle=no");
    }
}

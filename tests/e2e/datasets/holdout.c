/* What data.holdout keeps together. */
#include "census.h"

SUITE(holdout);

static bool copies_are_parted(const char *options)
{
    return strstr(shell("runner check-data " ON_DATA "--json data.holdout=0.25 %s", options).out,
                  "exact_duplicates_across_splits");
}

Test(holdout, copies_stay_on_one_side)
{
    write_photos("set", "ab", 8, 1);
    succeeds("for f in set/*/*; do cp $f $f.copy.png; ln $f $f.link.png; done");
    assert_same(census("data.train=set data.holdout=0.25"), "a 18 6; b 18 6");
    cr_assert_not(copies_are_parted("data.train=set"));
    cr_assert(copies_are_parted("data.train=set data.split_copies=yes"));

    succeeds("for f in set/*/*; do mkdir -p clips/$f; cp $f clips/$f/1.png; done");
    cr_assert_not(copies_are_parted("data.train=clips/set data.frames=1"));
    succeeds("for kind in images-idx3:16 labels-idx1:8; do f=train-${kind%%:*}-ubyte; "
             "size=$(($(wc -c <$f) - ${kind#*:})); head -c $((${kind#*:} + size / 2)) $f >half; "
             "tail -c $((size / 2)) half | cat half - >$f; done");
    cr_assert_not(copies_are_parted(""));
    cr_assert(copies_are_parted("data.split_copies=yes"));
}

/* Bitmaps of one size differ in no length, and these in nothing but one pixel. */
Test(holdout, files_that_are_nearly_the_same_are_no_copies)
{
    for (int i = 0; i < 8; i++) {
        const picture page = plain_picture(64, 64, 0, 0, 0);

        page.bytes[0] = (uint8_t)i;
        write_picture(text("set/%c/%d.bmp", "ab"[i % 2], i), page);
    }
    assert_same(census("data.train=set data.holdout=0.5"), "a 2 2; b 2 2");
}

/* Patient n has 2^n samples of each class, so that a count shows who was held out. */
Test(holdout, a_group_stays_on_one_side)
{
    const char *rows = "path,patient,label\n";

    for (int patient = 0; patient < 4; patient++)
        for (int i = 0; i < 2 << patient; i++) {
            const char *path = text("set/%c/p%d_%d.png", "ab"[i % 2], patient, i);

            write_pictures(path);
            rows = text("%s%s,%d,%c\n", rows, path, patient, "ab"[i % 2]);
        }
    write_file("list.csv", rows);
    for (int seed = 0; seed < 3; seed++) {
        const char *options = text("data.holdout=0.3 run.seed=%d data.train=", seed);
        const char *by_column = census(text("%slist.csv data.group_column=patient", options));
        const int held = (int)number_after(by_column + 3, " ");

        assert_has(said, "the 30 samples are 4 groups");
        assert_same(by_column, text("a %d %d; b %d %d", 15 - held, held, 15 - held, held));
        assert_has(census(text("%sset 'data.group_pattern=(p[0-9])_[0-9]+'", options)), "a ");
        assert_has(said, "the 30 samples are 4 groups");
    }
    assert_refused("finds nothing in a/p0_0.png",
                   "data.train=set data.holdout=0.3 data.group_pattern=q");
    assert_refused("that are not of one group",
                   "data.train=set data.holdout=0.3 data.group_pattern=png");
}

static double training_samples_in(const char *json)
{
    return json_number_value(json_object_get(parse_json(json), "training_samples"));
}

Test(holdout, scored_samples_that_were_trained_on_are_counted)
{
    const char *test = "runner test run/config.ini --weights run/last.safetensors --json";

    write_photos("train", "ab", 4, 1);
    write_photos("val", "ab", 2, 2);
    succeeds("cp train/a/0.png val/a/copy.png; ln -s ../../train/b/0.png val/b/link.png");
    census("data.train=train data.val=val");
    assert_near(training_samples_in(succeeds("tail -n 1 run/metrics.jsonl").out), 2, 0);
    assert_near(training_samples_in(succeeds("%s", test).out), 2, 0);
    assert_near(training_samples_in(succeeds("%s data.train=gone", test).out), 0, 0);
    census("data.train=train data.holdout=0.25");
    assert_near(training_samples_in(succeeds("%s", test).out), 0, 0);
    assert_near(training_samples_in(succeeds("cp -r train all; %s data.test=all", test).out), 6, 0);
    census("data.val=train-images-idx3-ubyte");
    assert_near(training_samples_in(succeeds("%s", test).out),
                samples_scored("data.val=train-images-idx3-ubyte"), 0);
}

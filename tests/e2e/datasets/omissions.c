/* What looks like a sample and is none is named, in every command. */
#include "census.h"

#include <unistd.h>

SUITE(omissions);

#define PREDICT "runner predict run/last.safetensors --json "

Test(omissions, each_file_that_is_passed_over_is_named)
{
    const char *const cases[][2] = {
        {"clip.THM", "a camera's preview"},
        {"clip.LRV", "a camera's preview"},
        {"raw.dng", "a raw photo"},
        {"new.jxl", "no reader"},
        {"film.mov", "a video, and data.frames"},
        {"pipe.png", "not a regular file"},
    };

    write_photos("set", "ab", 2, 1);
    write_pictures("set/lost.png|set/a/clip.jpg|set/a/raw.tif");
    succeeds("cd set/a; mv clip.jpg clip.THM; mv raw.tif raw.dng; touch clip.LRV new.jxl film.mov; "
             "mkfifo pipe.png");
    assert_same(census("data.train=set"), "a 2; b 2");
    assert_has(said, "set/lost.png: it is in no class's folder");
    const result predicted = succeeds(PREDICT "set");
    const char *checked = succeeds("runner check-data " ON_DATA "data.train=set").out;

    cr_assert_eq(occurrences(predicted.out, "\n"), 5);
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_has(said, text("set/a/%s: %s", cases[i][0], cases[i][1]));
        assert_has(predicted.err, text("set/a/%s: %s", cases[i][0], cases[i][1]));
        assert_has(checked, cases[i][0]);
    }
    fails(1, "pipe.png: not a regular file", PREDICT "set/a/pipe.png");
    write_file("list", "set/a/pipe.png a\nset/b/0.png b\n");
    assert_refused("not a regular file", "data.train=list");
    assert_same(census("data.train=set data.layout=literal"), "a 4; b 2");
    assert_has(succeeds("touch $(seq -f set/b/%%g.jxl 30); " PREDICT "set").err, "over 16 more");
}

Test(omissions, other_files_are_counted_and_the_first_named)
{
    write_photos("set", "ab", 2, 1);
    succeeds("touch set/a/scan.nii.gz $(seq -f set/b/%%g.npy 11)");
    census("data.train=set");
    const char *const told[] = {said, succeeds(PREDICT "set").err,
                                succeeds("runner check-data " ON_DATA "data.train=set 2>&1").out};

    for (size_t i = 0; i < COUNT(told); i++) {
        assert_has(told[i], "passed over 12 files");
        assert_has(told[i], "set/a/scan.nii.gz, ");
        assert_has(told[i], "set/b/7.npy and more");
    }
}

Test(omissions, a_link_back_into_the_data_is_not_followed)
{
    write_photos("set", "ab", 2, 1);
    write_photos("store", "c", 3, 2);
    succeeds("ln -s .. set/a/all; ln -s ../.. set/a/above; ln -s ../b set/a/other; "
             "ln -s b set/alias; ln -s ../store/c set/c");
    assert_same(census("data.train=set"), "a 2; b 2; c 3");
    assert_has(said, "set/a/all: a link that leads back");
    cr_assert_eq(occurrences(succeeds(PREDICT "set/a").out, "\n"), 4);
}

Test(omissions, a_folder_that_cannot_be_listed_is_like_a_bad_file)
{
    const char *bound = geteuid() ? "" : "setpriv --bounding-set=-dac_override,-dac_read_search ";

    write_photos("set", "ab", 2, 1);
    census("data.train=set");
    if (shell("mkdir -m 000 set/lost+found; %s true && ! %s ls set/lost+found", bound, bound)
            .status)
        cr_skip_test("this user can list any folder");
    assert_lacks(succeeds("%s" PREDICT "set", bound).err, "lost+found");
    succeeds("%s runner plan " ON_DATA "data.train=set && mkdir -m 000 set/a/private", bound);
    const result predicted = exits(1, "%s" PREDICT "set", bound);

    assert_has(predicted.err, "set/a/private");
    cr_assert_eq(occurrences(predicted.out, "\n"), 4);
    fails(1, "private: Permission denied; data.on_error = skip",
          "%s runner train " ON_DATA "data.train=set", bound);
    assert_has(exits(1, "%s runner check-data " ON_DATA "data.train=set", bound).out, "private");
    assert_has(succeeds("%s runner plan " ON_DATA "data.train=set data.on_error=skip", bound).err,
               "set/a/private: the folder cannot be listed");
    succeeds("rmdir set/lost+found set/a/private");
}

/* runner predict --sort */
#include "pictures.h"

#define SORT "runner predict run in --sort "

/* A model that tells red, green and blue apart, and a folder with two of each. */
static void enter(void)
{
    enter_sandbox();
    for (int i = 0; i < 6; i++)
        write_picture(text("in/%c/%d.png", "rgb"[i % 3], i / 3),
                      plain_picture(8, 8 + i, i % 3 == 0 ? 255 : 0, i % 3 == 1 ? 255 : 0,
                                    i % 3 == 2 ? 255 : 0));
}

TestSuite(sorting, .init = enter, .fini = leave_sandbox, .timeout = 300);

static void train(const char *data)
{
    succeeds("runner train tiny.ini data.train=%s data.val= data.size=8 run.dir=run "
             "train.epochs=40 hook.checkpoint.interval=99 train.batch=16",
             data);
}

/* With a letter for the type of each file. */
static const char *files_in(const char *folder)
{
    return succeeds("cd %s && find . ! -type d -printf '%%y %%P\\n' | LC_ALL=C sort | "
                    "sed -E 's/-[0-9a-f]{12}/-HASH/'",
                    folder)
        .out;
}

Test(sorting, links_each_file_in_the_folder_of_its_class)
{
    train("in");
    const result done = succeeds(SORT "out/new/");

    assert_same(done.out, succeeds("runner predict run in").out);
    assert_same(done.err, "     2  out/new/b\n     2  out/new/g\n     2  out/new/r\n");
    assert_same(files_in("out/new"),
                "l b/0.png\nl b/1.png\nl g/0.png\nl g/1.png\nl r/0.png\nl r/1.png\n");
    assert_has(succeeds(SORT "out/new --json").out, "\"sorted_to\": \"out/new/g/1.png\"");
    assert_has(succeeds(SORT "out/new --csv").out, ",1,\"out/new/g/1.png\"\n");
    succeeds("mv out/new moved && diff -r in moved");
}

Test(sorting, copies_keep_their_times_and_permissions)
{
    train("in");
    succeeds("chmod 600 in/r/0.png; touch -d 2001-02-03 in/r/0.png; " SORT "out --copy");
    assert_same(succeeds("stat -c '%%F %%a %%Y' out/r/0.png").out,
                succeeds("stat -c '%%F %%a %%Y' in/r/0.png").out);
    succeeds("diff -r in out");
    /* Whoever asks for copies may go on to delete the originals. */
    succeeds(SORT "links && " SORT "links --copy");
    assert_same(files_in("links/r"), "f 0-HASH.png\nf 1-HASH.png\nl 0.png\nl 1.png\n");
}

Test(sorting, equal_names_overwrite_nothing_and_a_second_run_adds_nothing)
{
    const char *modes[][2] = {
        {"", "f 1.png\nl 0-HASH.png\nl 0-HASH.png\nl 0.png\nl 1-HASH.png\n"},
        {"--copy", "f 0-HASH.png\nf 0-HASH.png\nf 0.png\nf 1-HASH.png\nf 1.png\n"}};

    train("in");
    succeeds("mkdir in/same in/other; cp in/r/0.png in/same; cp in/r/1.png in/other/0.png");
    for (size_t i = 0; i < COUNT(modes); i++) {
        succeeds("rm -rf in/sorted; mkdir -p in/sorted/r; cp in/b/1.png in/sorted/r");
        const char *first = succeeds(SORT "in/sorted --json %s", modes[i][0]).out;
        const char *all = files_in("in");
        const result second = succeeds(SORT "./in/sorted/../sorted %s", modes[i][0]);

        assert_same(files_in("in/sorted/r"), modes[i][1]);
        assert_same(files_in("in"), all);
        assert_near(occurrences(second.out, ".png"), 8, 0);
        assert_has(second.err, "already sorted, and left there: 8\n");
        assert_near(occurrences(first, "\n"), 8, 0);
        succeeds("cmp in/b/1.png in/sorted/r/1.png");
    }
}

Test(sorting, a_file_stays_where_the_user_has_moved_it)
{
    train("in");
    succeeds(SORT "out && mv out/r/0.png out/g/0.png.mine && mkdir out/x && mv out/r/1.png out/x");
    assert_has(succeeds(SORT "out").err, "     1  out/r\n     1  out/x\n");
    /* Unless it is that folder which is being sorted. */
    succeeds("runner predict run out/x --sort out");
    assert_same(files_in("out/r"), "l 0.png\nl 1.png\n");
}

Test(sorting, every_class_gets_a_safe_folder_of_its_own)
{
    const char *names[] = {"../up",
                           "a/b",
                           "a-b",
                           "..",
                           "Cat",
                           "cat",
                           "_unknown",
                           "a-b~1",
                           "-rf",
                           "caf\xc3\xa9",
                           "\xc3\x89",
                           "\xc3\xa9",
                           text("%0300d", 1),
                           text("%0300d", 2)};
    const char *list = "path,label\n";

    for (size_t i = 0; i < COUNT(names); i++) {
        write_picture(text("odd/%zu.png", i), noise_picture(8, 8, 3, (int)i));
        list = text("%sodd/%zu.png,%s\n", list, i, names[i]);
    }
    write_file("odd.csv", list);
    train("odd.csv");
    succeeds("mkdir deep; runner predict run odd --sort deep/out");
    assert_same(
        succeeds(
            "ls -A deep; ls -A deep/out | LC_ALL=C sort | sed -E 's/0{100}/LONG/; s/~[0-9]+$/~/'")
            .out,
        "out\nLONG~\nLONG~\nCat~\na-b\na-b-1~\na-b~\ncaf\xc3\xa9\ncat~\nrf~\nunknown~\nup~\n~\n"
        "\xc3\x89~\n\xc3\xa9~\n");
}

Test(sorting, unknown_and_unsure_samples_are_set_apart)
{
    train("in");
    write_picture("in/grey.png", plain_picture(8, 8, 85, 85, 85));
    succeeds("cp in/grey.png in/strange-grey.png; cp in/r/0.png in/strange-red.png");
    succeeds(SORT "out --min-score 0.9 --plugin-dir $BUILD/tests/e2e/explaining/.libs "
                  "hook.doubter.enabled=yes");
    assert_has(files_in("out"), "l _unknown/strange-grey.png\nl _unknown/strange-red.png\n"
                                "l _unsure/grey.png\nl b/0.png\n");
}

Test(sorting, what_cannot_be_sorted_is_refused)
{
    train("in");
    fails(2, "a file of its own, and val-images-idx3-ubyte#0 is not",
          "runner predict run val-images-idx3-ubyte --sort out");
    cr_assert(!exists("out"));
    fails(2, "a folder of its own", SORT "./in");
    fails(2, "--sort needs a folder", SORT "tiny.ini");
    fails(2, "go with --sort", "runner predict run in --copy");
    fails(2, "go with --sort", "runner predict run in --min-score 0.5");
    fails(2, "--min-score", SORT "out --min-score 80");
    fails(2, "did you mean '--sort'?", "runner predict run in --srot out");
    fails(1, "     2  out/r\nerror: 1 of 7 files could not be read",
          "echo >in/bad.png; " SORT "out");
}

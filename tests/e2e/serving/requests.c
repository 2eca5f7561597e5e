/* runner predict MODEL - */
#include "capped.h"

#include "clips.h"
#include "serving.h"

SUITE(serving);

#define DOUBTER "--plugin-dir $BUILD/tests/e2e/explaining/.libs hook.doubter.enabled=yes "

/* In this script, `ask TEXT N` sends the text, and prints N lines while the input stays open. */
static result converse(const char *flags, const char *script)
{
    return succeeds("rm -f in out; mkfifo in out; " PREDICT "- %s <in >out 2>err & "
                    "exec 3>in 4<out; server=$!; "
                    "ask() { printf \"$1\" >&3; timeout 100 head -n $2 <&4 || exit 9; }; %s",
                    flags, script);
}

Test(serving, each_line_is_answered_before_the_next_is_sent)
{
    prepare_model();
    const json_t *replies =
        as_list(converse("--json", "ask 'bad.png\\n' 1; ask '0.png\\n1.p' 1; ask 'ng\\r' 0; "
                                   "ask '\\n' 1; exec 3>&-; wait $server; test $? = 1")
                    .out);
    const json_t *expected = as_list(succeeds(PREDICT "--json 0.png 1.png").out);

    assert_same(string(json_array_get(replies, 0), "path"), "bad.png");
    assert_has(string(json_array_get(replies, 0), "error"), "bad.png: ");
    assert_same_answer(json_array_get(replies, 1), json_array_get(expected, 0));
    assert_same_answer(json_array_get(replies, 2), json_array_get(expected, 1));
    assert_same(read_file("err"), "error: 1 of 3 lines got no answer\n");
}

Test(serving, every_odd_line_gets_one_reply_in_its_turn)
{
    static const char *const errors[] = {"is empty", NULL,       "is a folder", "zero byte", NULL,
                                         "too long", "gone.png", "regular",     NULL};

    prepare_model();
    const json_t *replies = as_list(
        exits(1, "cp 1.png \"$(printf 'a \\377\\t.png')\"; mkfifo pipe; "
                 "{ printf '\\n0.png\\r\\nset\\n0.png\\000x\\na \\377\\t.png\\n'; "
                 "yes x | head -n 9000 | tr -d '\\n'; printf '\\ngone.png\\npipe\\n2.png'; } "
                 ">asked; " PREDICT "- --json <asked")
            .out);
    const json_t *expected = as_list(succeeds(PREDICT "--json 0.png 1.png 2.png").out);

    cr_assert_eq(json_array_size(replies), COUNT(errors));
    for (size_t i = 0, good = 0; i < COUNT(errors); i++)
        if (errors[i])
            assert_has(string(json_array_get(replies, i), "error"), errors[i]);
        else
            assert_same_answer(json_array_get(replies, i), json_array_get(expected, good++));
    assert_same(string(json_array_get(replies, 4), "path"), "a \\xff\t.png");
    assert_same(succeeds(PREDICT "- --csv </dev/null").out, "");
}

Test(serving, the_flags_give_what_they_give_for_named_files)
{
    static const char *const flags[] = {"--top 2", "--features", "--json --tta hook.tta.crops=ten",
                                        "--json --explain maps " DOUBTER};

    prepare_model();
    succeeds("cp 3.png strange.png; for i in $(seq 7); do ls ?.png strange.png; done >asked");
    for (size_t i = 0; i < COUNT(flags); i++)
        assert_same(succeeds(PREDICT "train.eval_batch=4 - %s <asked", flags[i]).out,
                    succeeds(PREDICT "train.eval_batch=4 $(cat asked) %s", flags[i]).out);
    fails(2, "--tta has no views", PREDICT "- --tta <asked");
    fails(2, "give no others", PREDICT "- 0.png <asked");
    fails(2, "does not go with --window", PREDICT "- --events <asked");
    fails(2, "--sort takes its files", PREDICT "- --sort sorted <asked");
    fails(2, "--explain needs --json", PREDICT "- --explain maps <asked");
}

Test(serving, a_failure_that_comes_first_has_the_heading_and_all_its_columns)
{
    prepare_model();
    const char *csv = converse("--csv " DOUBTER, "ask '\\n' 2; ask '0.png\\n' 1").out;

    assert_has(csv,
               "path,label,score,rank,known,error\n\"\",,,,,\"the line is empty\"\n\"0.png\",");
    assert_has(csv, ",1,yes,\n");
    assert_same(exits(1, "echo set | " PREDICT "- " DOUBTER).out,
                "score   label  known   path\n"
                "error   set is a folder; give each file a line  set\n");
}

Test(serving, tags_and_numbers_keep_their_columns)
{
    write_picture("0.png", noise_picture(8, 8, 3, 0));
    write_picture("1.png", noise_picture(8, 8, 3, 1));
    write_file("list.csv", "path,x,y\n0.png,0,1\n1.png,1,0\n");
    for (int tags = 0; tags < 2; tags++) {
        succeeds("rm -rf run; " LEARN "data.train=list.csv data.target_columns=x,y data.task=%s",
                 tags ? "multi_label" : "regression");
        const char *csv = exits(1, "printf '\\n1.png\\n' | " PREDICT "- --csv").out;

        assert_has(csv, tags ? "given,error\n\"\",,,,,\"the" : "\"y\",error\n\"\",,,\"the");
        assert_has(csv, succeeds(PREDICT "1.png --csv | sed '1d; s/$/,/'").out);
    }
}

Test(serving, a_long_video_is_an_error_unless_it_is_wanted_whole)
{
    write_frames("clips/a/0", 4, 8, 8, 1);
    write_frames("clips/b/0", 4, 8, 8, 2);
    write_frames("long", 20, 8, 8, 3);
    write_file("asked", "long\nclips/a/0\n");
    succeeds(LEARN "data.train=clips data.frames=2 data.clip_readers=");
    const json_t *replies = as_list(exits(1, PREDICT "- --json <asked").out);

    assert_has(string(json_array_get(replies, 0), "error"), "--whole asks for that");
    assert_same_answer(json_array_get(replies, 1),
                       parse_json(succeeds(PREDICT "clips/a/0 --json").out));
    cr_assert_eq(occurrences(succeeds(PREDICT "- --json --whole <asked").out, "\"views\""), 2);
}

Test(serving, it_ends_with_its_reader_or_on_a_signal)
{
    prepare_model();
    assert_has(converse("", "ask '0.png\\n' 2; kill $server; wait $server; echo ended $?").out,
               "ended 143");
    succeeds("trap '' PIPE; yes 0.png 2>/dev/null | timeout 100 " PREDICT "- 2>err | head -n 1");
    assert_has(read_file("err"), "cannot write the answers");
}

Test(serving, memory_does_not_grow_with_the_requests)
{
    if (!can_cap())
        cr_skip_test("a sanitizer holds on to freed memory");
    prepare_model();
    const char *said =
        converse("--features", "some() { yes '0.png\nbad.png\n' | head -n $1 >&3 & "
                               "head -n $1 <&4 >/dev/null; grep RssAnon /proc/$server/status; }; "
                               "some 600 | sed s/RssAnon/early/; some 21000")
            .out;

    assert_near(number_after(said, "RssAnon:"), number_after(said, "early:"), 300);
}

Test(serving, the_optional_readers_wait_for_a_file_that_needs_them)
{
    if (!exists(BUILD_TREE "/plugins/.libs/pnm.so"))
        cr_skip_test("built without the pnm reader");
    prepare_model();
    write_file("dot.pgm", "P5 1 1 255 x");
    const char *said = converse("--json", "has() { echo loaded $(grep -m1 -c /pnm.so "
                                          "/proc/$server/maps); }; "
                                          "ask '0.png\\n' 1; has; ask 'dot.pgm\\n' 1; has")
                           .out;

    assert_has(said, "loaded 0\n{\"path\": \"dot.pgm\", \"label\"");
    assert_has(said, "loaded 1");
}

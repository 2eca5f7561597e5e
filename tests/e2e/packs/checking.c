/* `runner check-plugin` calls what it vouches for, and says what it has left untried. */
#include "modules.h"
#include "pictures.h"

SUITE(checking);

/* Its files are "flat" and some more bytes. FAULT is a statement in the callback named by WHERE. */
static const char reader[] =
    "#include <runner/reader.h>\n#include <stdio.h>\n#include <string.h>\n#include <sys/stat.h>\n"
    "#define AT(place) if (strcmp(#place, WHERE) == 0) { FAULT; }\n"
    "static rn_reader *r; static rn_sample *s; static uint64_t size; static const uint8_t *file; "
    "static int64_t number; "
    "static int side = "
    "4;\n"
    "static uint64_t size_of(const char *path) { struct stat s; stat(path, &s); return s.st_size; "
    "}\n"
    "static rn_status paint(rn_reader *r, rn_sample *s, int shade) {\n"
    "  RN_TRY(rn_make_pixels(r, s, 1, side, side, 1)); AT(paint)\n"
    "  memset(s->pixels.data, shade, side * side); return RN_OK; }\n"
    "static int32_t accepts(const uint8_t *file, uint64_t size) {\n"
    "  AT(accepts) return size >= 4 && !memcmp(file, \"flat\", 4); }\n"
    "static rn_status decode(rn_reader *r, const uint8_t *file, uint64_t size, rn_sample *s) {\n"
    "  AT(decode) return size < 10 ? rn_fail(r, \"short\") : paint(r, s, file[9]); }\n"
    "static rn_status open_set(rn_reader *r, const char *path, const char *l, rn_set *set) {\n"
    "  static const int32_t labels[50]; uint64_t size = size_of(path); AT(open_set)\n"
    "  *set = (rn_set){set->size, NULL, 50, labels, 4, 4, 1, 0};\n"
    "  return size < 10 ? rn_fail(r, \"short\") : RN_OK; }\n"
    "static rn_status get(rn_reader *r, const rn_set *set, int64_t number, rn_sample *s) {\n"
    "  AT(read) return paint(r, s, number); }\n"
    "static void close_set(rn_reader *r, rn_set *set) { CLOSING(set) }\n"
    "static rn_status open_clip(rn_reader *r, const char *path, rn_clip *clip) {\n"
    "  uint64_t size = size_of(path); AT(open_clip) clip->frames = 30;\n"
    "  return size < 10 ? rn_fail(r, \"short\") : RN_OK; }\n"
    "static rn_status frame(rn_reader *r, const rn_clip *clip, int64_t number, rn_sample *s) {\n"
    "  AT(read_frame) return paint(r, s, number); }\n"
    "static void close_clip(rn_reader *r, rn_clip *clip) { CLOSING(clip) }\n"
    "RN_READER(flat, 0, .summary = \"Flat.\", .accepts = accepts, .decode = decode,\n"
    "  .open_set = open_set, .read = get, .close_set = close_set, .open_clip = open_clip,\n"
    "  .read_frame = frame, .close_clip = close_clip);\n";

static void build_reader(const char *where, const char *fault)
{
    write_file("sample", "flat and some more");
    build_module(
        "./flat.so",
        text("#define WHERE \"%s\"\n#define FAULT %s\n"
             "#define CLOSING(what) if (!strcmp(\"close_\" #what, WHERE)) __builtin_trap();\n%s",
             where, fault, reader));
}

Test(checking, a_reader_without_samples_is_told_what_was_left_untried)
{
    build_reader("nowhere", "");
    const char *said = succeeds("runner check-plugin flat.so").out;

    assert_has(said, "ok    it survives empty input");
    assert_has(said, "skip  left untried: decode on a sound file");
    cr_assert_eq(occurrences(said, "left untried"), 3);
    said = succeeds("runner check-plugin flat.so sample").out;
    assert_has(said, "ok    it reads sample");
    assert_has(said, "ok    it survives sample cut short");
    assert_lacks(said, "untried");
    assert_same(read_file("sample"), "flat and some more");
    assert_has(exits(1, "runner check-plugin flat.so tiny.ini").out, "not this reader's");
    fails(2, "cannot open absent", "runner check-plugin flat.so absent");
    fails(2, "only a reader", "runner check-plugin $BUILD/plugins/.libs/timer.so sample");

    build_reader("decode", "__builtin_trap()");
    assert_has(exits(1, "runner check-plugin flat.so").out, "reader 'flat' crashed");
}

Test(checking, each_fault_of_a_reader_is_found)
{
    const char *cases[][3] = {
        {"accepts", "if (file[3] != 't') return 0", "empty input: reader 'flat' crashed"},
        {"decode", "if (size == 18) __builtin_trap()", "every thread: reader 'flat' crashed"},
        {"decode", "if (size && !file[9]) return 1", "cut short: reader 'flat' crashed"},
        {"decode", "if (size == 17) return RN_OK", "17 bytes: sample: reader 'flat' did not call"},
        {"decode", "puts(\"hello\")", "it printed"},
        {"paint", "return RN_OK", "other pixels on a second reading"},
        {"decode",
         "return rn_make_raster(r, s, &(rn_raster){.height = 4, .width = 4, .channels = 1})",
         "other pixels on a second reading"},
        {"open_set", "if (size == 5) return 1", "gave no reason"},
        {"read", "if (number == 49) __builtin_trap()", "crashed"},
        {"close_set", "", "crashed"},
        {"open_clip", "if (size == 2) __builtin_trap()", "cut short: reader 'flat' crashed"},
        {"read_frame", "side = 4 + number", "frames of different sizes"},
        {"read_frame", "static int calls; number = calls++", "on a return to frame 0"},
        {"close_clip", "", "crashed"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        build_reader(cases[i][0], cases[i][1]);
        assert_has(exits(1, "runner check-plugin flat.so sample").out, cases[i][2]);
    }
}

Test(checking, the_bundled_readers_pass_on_samples)
{
    write_picture("noise.png", noise_picture(20, 30, 3, 1));
    assert_lacks(succeeds("runner check-plugin $BUILD/plugins/.libs/image.so noise.png").out,
                 "untried");
    assert_has(succeeds("runner check-plugin $BUILD/plugins/.libs/idx.so").out,
               "ok    it survives a tiny IDX file cut short");
}

Test(checking, a_hook_is_told_of_the_points_that_no_job_came_to)
{
    const char *hook = "#include <runner/hook.h>\n"
                       "static rn_status trap(rn_hook *h, const rn_step *s) { __builtin_trap(); }\n"
                       "RN_HOOK_NAMED(\"mine\", int, .summary = \"Mine.\", .after_val = trap);";

    build_module("./mine.so", hook);
    assert_has(exits(1, "runner check-plugin mine.so hook.mine.enabled=no").out, "at after_val");
    assert_has(succeeds("runner check-plugin mine.so hook.evaluation.enabled=no "
                        "hook.best_checkpoint.enabled=no")
                   .out,
               "skip  left untried: after_val, which none");
}

Test(checking, the_other_kinds_are_told_what_was_left_untried)
{
    assert_has(succeeds("runner check-plugin $BUILD/plugins/.libs/graph.so").out,
               "left untried: report, profile, attach");
    assert_has(succeeds("runner check-plugin $BUILD/plugins/.libs/check_data.so").out,
               "left untried: examine");
}

Test(checking, the_file_that_is_named_is_the_one_that_is_tried)
{
    build_module("xdg/runner/plugins/zeta/tensorboard.so", "");
    assert_has(succeeds("runner check-plugin $BUILD/plugins/.libs/tensorboard.so").out,
               "ok    a resumed run ends");
}

Test(checking, a_hook_writes_here_only_if_it_is_told_to)
{
    assert_same(succeeds("mkdir here && cd here && runner check-plugin explain >../said && ls").out,
                "");
    succeeds("runner check-plugin explain hook.explain.dir=maps && ls maps/*.jpg");
}

Test(checking, a_hook_that_is_part_of_the_model_gets_its_paths_again)
{
    assert_has(succeeds("runner check-plugin $BUILD/tests/plugins/.libs/blinkers.so "
                        "hook.blinkers.table=mine.csv")
                   .out,
               "ok    it runs under predict");
}

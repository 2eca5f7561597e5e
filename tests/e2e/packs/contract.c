/* What the host makes of a plugin from a later version, and of calls that break the rules. */
#include "support.h"

SUITE(contract);

#define TRAIN "runner train tiny.ini --plugin-dir . hook.mine.enabled=yes"

static result build(const char *source)
{
    write_file("mine.c", text("#include <runner/hook.h>\n#include <string.h>\n%s\n", source));
    return shell("cc -shared -fPIC -I$SOURCE/include mine.c -o mine.so");
}

Test(contract, a_longer_descriptor_loads_unless_it_sets_what_the_host_lacks)
{
    for (int later = 0; later < 2; later++) {
        build(text("typedef struct { RN_DESCRIPTOR_FIELDS; char known[sizeof(rn_hook_descriptor) - "
                   "sizeof(rn_descriptor)]; int64_t later; } longer;\n"
                   "RN_DESCRIBE(longer, RN_KIND_HOOK, \"mine\", 0, .later = %d);",
                   later));
        if (later)
            fails(2, "sets a field that this runner does not know", TRAIN);
        else
            succeeds(TRAIN);
    }
}

Test(contract, values_that_have_no_meaning_yet_are_refused)
{
    build("RN_HOOK_NAMED(\"mine\", int, .ranks = 3);");
    fails(2, "`ranks` is none of the known values", TRAIN);
    build("typedef struct { bool on; } mine;\n"
          "static const rn_option options[] = {RN_BOOL(mine, on, \"no\", \"\", .flags = 4), {0}};\n"
          "RN_HOOK(mine, .options = options);");
    fails(2, "a flag that this runner does not know", TRAIN);
}

Test(contract, an_option_on_a_field_of_another_type_does_not_compile)
{
    const char *hook = "typedef struct { %s rate; } mine;\n"
                       "const rn_option options[] = {RN_REAL(mine, rate, \"1\", \"\"), {0}};";

    cr_assert_eq(build(text(hook, "double")).status, 0);
    cr_assert_neq(build(text(hook, "float")).status, 0);
}

Test(contract, a_bad_call_fails_where_it_is_made)
{
    const char *calls[][2] = {
        {"RN_ERROR", "gave no reason"},
        {"rn_keep(hook, \"\\xff\", &one)", "must be UTF-8"},
        {"rn_request_save(hook, \"\\xff\")", "cannot be a checkpoint's name"},
        {"rn_request_save(hook, memset((char[256]){0}, 'a', 255))",
         "cannot be a checkpoint's name"},
        {"rn_declare(hook, RN_VAL, \"x\", 4)", "a scalar is RN_NEITHER"},
        {"(one.rank = 9, rn_new_tensor(hook, &one, &made))", "malformed"},
        {"(one.shape[0] = INT64_MAX, rn_new_tensor(hook, &one, &made))", "malformed"},
        {"(one.device = 2, rn_read(hook, &one, &value))", "malformed"},
        {"rn_fetch(hook, &one, 99, &one)", "malformed"},
        {"rn_wrap_test(hook, &(rn_view){1, .x = 2, .grain = 1}, 1, merge)", "x and y from 0"},
        {"rn_wrap_test(hook, &(rn_view){1, .grain = 1, .clip = -1}, 1, merge)", "a view's clip"},
        {"rn_take_bytes(hook, 0, &(double){0}, &(double){0})", "a std above 0"},
    };
    const char *cases = "";

    for (size_t i = 0; i < COUNT(calls); i++)
        cases = text("%scase %zu: return %s;\n", cases, i, calls[i][0]);
    build(text("typedef struct { int64_t call; } mine;\n"
               "static const rn_option options[] = {RN_INT(mine, call, NULL, \"\"), {0}};\n"
               "static void merge(rn_hook *h, const float *l, int64_t v, int64_t c, float *m) {}\n"
               "static rn_status create(rn_hook *hook) { float value; const rn_tensor *made;\n"
               "rn_tensor one = rn_vector(&value, RN_F32, 1);\n"
               "switch (((mine *)rn_state(hook))->call) { %s } return RN_OK; }\n"
               "RN_HOOK(mine, .options = options, .create = create);",
               cases));
    for (size_t i = 0; i < COUNT(calls); i++) {
        const result refused = shell(TRAIN " hook.mine.call=%zu", i);

        cr_assert(refused.status == 1 || refused.status == 2, "%s", calls[i][0]);
        assert_has(refused.err, "hook 'mine' at create");
        assert_has(refused.err, calls[i][1]);
    }
}

Test(contract, each_header_stands_alone_in_cpp)
{
    if (shell("command -v g++").status != 0)
        cr_skip_test("no C++ compiler");
    succeeds("g++ -std=c++20 -Wall -Wextra -Werror -fsyntax-only -I$SOURCE/include -xc++ "
             "$SOURCE/include/runner/*.h");
}

Test(contract, a_run_that_is_stopped_before_its_first_step_leaves_a_checkpoint)
{
    build("static rn_status stop(rn_hook *hook, const rn_step *step)\n"
          "{ rn_request_stop(hook, \"not today\"); return RN_OK; }\n"
          "RN_HOOK_NAMED(\"mine\", int, .before_train = stop);");
    assert_has(succeeds(TRAIN " run.dir=run").err, "stopped at step 0");
    assert_has(succeeds("runner train tiny.ini run.dir=run --resume").err, "at step 0 of 14");
    succeeds("runner train tiny.ini run.dir=whole");
    assert_near(checkpoint_difference("run/last.safetensors", "whole/last.safetensors", true), 0,
                0);
}

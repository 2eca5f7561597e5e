#include "v1.h"

#include <stdlib.h>
#include <unistd.h>

/* Some jobs use another's data. `make arm-check` names a folder with another build's program. */
void enter_job(const char *release, const char *name)
{
    const char *other_build = getenv("RUNNER_TEST_PATH");

    if (other_build)
        setenv("PATH", text("%s:%s", other_build, getenv("PATH")), true);
    succeeds("cp -r %s/jobs . && chmod -R u+w jobs", release);
    cr_assert_eq(chdir(text("jobs/%s", name)), 0);
}

void build_plugins_of_1_1(void)
{
    succeeds("mkdir modules && %s %s/hook.c %s/reader.c %s/*_kinds.c -o modules/kinds.so -lm",
             MODULE(V1_1), V1_1, V1_1, V1_1);
    setenv("RUNNER_PLUGIN_PATH", succeeds("printf %%s \"$PWD/modules:$RUNNER_PLUGIN_PATH\"").out,
           true);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as an answer's JSON */
static bool covers(const json_t *got, const json_t *due, double tolerance)
{
    bool is_covered = got && json_typeof(got) == json_typeof(due);
    const json_t *item;
    const char *key;
    size_t i;

    if (json_is_number(due))
        return json_is_number(got) && fabs(json_number_value(got) - json_number_value(due)) <=
                                          tolerance * fmax(1, fabs(json_number_value(due)));
    if (!json_is_object(due) && !json_is_array(due))
        return json_equal(got, due);
    json_object_foreach((json_t *)due, key, item)
        is_covered &= covers(json_object_get(got, key), item, tolerance);
    json_array_foreach(due, i, item)
        is_covered &= covers(json_array_get(got, i), item, tolerance);
    return is_covered && json_array_size(got) == json_array_size(due);
}

static const char *as_text(const json_t *value)
{
    const size_t size = json_dumpb(value, NULL, 0, JSON_ENCODE_ANY);
    char *dumped = lasting(size);

    json_dumpb(value, dumped, size, JSON_ENCODE_ANY);
    return dumped;
}

void assert_covers(const json_t *got, const json_t *due, double tolerance)
{
    cr_assert(due && covers(got, due, tolerance), "got:\n%s\nexpected:\n%s", as_text(got),
              as_text(due));
}

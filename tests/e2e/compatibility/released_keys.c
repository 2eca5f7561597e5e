/* The config keys of each release, against the schemas of this build. */
#include "v1.h"

SUITE(released_keys);

#define SCHEMAS "runner --plugins --markdown"

/* It prints lines like those of keys.txt. */
#define FORMER_AWK \
    "'{ sub(/ *(;.*)?$/, \"\") } /^\\[.*[.]/ { gsub(/[][]/, \"\") } !/=/ && NF { section = $0 } " \
    "sub(/ *= */, \": \") { print section, $0 }'"

static bool is_built(const char *plugin)
{
    return exists(text(BUILD_TREE "/plugins/.libs/%s.so", plugin));
}

static bool has_line(const char *lines, const char *line)
{
    return strstr(text("\n%s", lines), text("\n%s\n", line)) != NULL;
}

/* This choice of 1.0 has become a plugin's name, which is text. Its words still do, in any case. */
#define WIDENED "'^.train. optimizer: '"

/* The lines of the releases' lists that `filter` does not make of the schemas. */
static char *lost(const char *list, const char *filter)
{
    succeeds("mkdir absent");
    if (!is_built("cuda"))
        succeeds(STAND_IN "gpu_options.c $SOURCE/plugins/backends/cuda/options.c "
                          "-DRN_PLUGIN_VERSION='\"" RN_PLUGIN_VERSION
                          "\"' -shared -fPIC -o absent/cuda.so");
    succeeds("RUNNER_PLUGIN_PATH=absent " SCHEMAS " | %s >current", filter);
    return text("%s",
                succeeds("grep -v " WIDENED " " V1 "/%s >released && cat " V1_1 "/%s >>released && "
                         "{ grep -vxFf current released; test $? -le 1; }",
                         list, list)
                    .out);
}

Test(released_keys, every_key_keeps_its_type_and_its_default_or_lists_it_as_former)
{
    char *changed = lost("keys.txt", "awk -f " V1 "/keys.awk");
    const char *types = succeeds("sed 's/ = .*//' current").out;
    const char *former = succeeds("awk " FORMER_AWK " $SOURCE/configs/former/*.ini").out;

    for (char *line; (line = strsep(&changed, "\n")) && *line;) {
        const char *equals = strstr(line, " = "), *value = equals ? equals + 3 : "";
        const char *key = text("%.*s", (int)strcspn(line, ":"), line);
        const char *typed = equals ? text("%.*s", (int)(equals - line), line) : line;

        cr_expect(has_line(types, typed), "this is gone, or has another type: %s", typed);
        if (strcmp(value, "(required)") == 0) /* then every stored run has a value of its own */
            continue;
        /* The signals are no part of what a run was made with, and an old run should save too. */
        cr_expect(has_line(former, text("%s: %s", key, value)) || strcmp(key, "[run] signals") == 0,
                  "the default of %s was '%s', which no file in configs/former lists", key, value);
    }
}

Test(released_keys, every_choice_is_still_offered)
{
    assert_same(lost("choices.txt", "awk -f " V1_1 "/choices.awk"), "");
}

Test(released_keys, the_optimizers_are_still_offered)
{
    assert_has(succeeds("runner config tiny.ini").out, "\noptimizer = sgd\n");
    assert_has(succeeds("runner config tiny.ini train.optimizer=AdamW").out,
               "\noptimizer = adamw\n");
}

Test(released_keys, the_manual_has_the_schemas_of_this_build_and_of_the_plugins_it_lacks)
{
    const char *optional[][2] = {{"backend", "cuda"}, {"comm", "mpi"}, {"reader", "video"}};
    const char *absent = "";

    for (size_t i = 0; i < COUNT(optional); i++)
        if (!is_built(optional[i][1]))
            absent = text("%s %s.%s ", absent, optional[i][0], optional[i][1]);
    succeeds("awk -v absent='%s' '/^#/ { skip = index(absent, \" \" $2 \" \") } NF && !skip' "
             "$SOURCE/docs/options.md >manual",
             absent);
    assert_same(shell("RUNNER_PLUGIN_PATH= " SCHEMAS " | grep . | diff manual -").out, "");
}

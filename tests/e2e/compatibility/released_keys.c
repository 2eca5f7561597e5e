/* The config keys of release 1.0, against the schemas of this build. */
#include "v1.h"

SUITE(released_keys);

#define SCHEMAS "RUNNER_PLUGIN_PATH= runner --plugins --markdown"

/* Both print lines like those of the lists in tests/v1. */
#define CHOICES_AWK \
    "'/^##+ / { sub(/^#+ /, \"\"); section = $0 } $2 == \"choice\" { " \
    "for (n = split($4, names, \", \"); n; n--) print section, substr($1, 3) \":\", names[n] }'"
#define FORMER_AWK \
    "'{ sub(/ *(;.*)?$/, \"\") } /^\\[.*[.]/ { gsub(/[][]/, \"\") } !/=/ && NF { section = $0 } " \
    "sub(/ *= */, \": \") { print section, $0 }'"

static bool has_line(const char *lines, const char *line)
{
    return strstr(text("\n%s", lines), text("\n%s\n", line)) != NULL;
}

/* The lines of a released list that `current` does not print. */
static char *lost(const char *list, const char *current)
{
    const bool has_cuda = exists(BUILD_TREE "/plugins/.libs/cuda.so");

    succeeds("%s >current && test -s " V1 "/%s", current, list);
    return text("%s", shell("grep -vxFf current " V1 "/%s %s", list,
                            has_cuda ? "" : "| grep -v ^backend.cuda")
                          .out);
}

Test(released_keys, every_key_keeps_its_type_and_its_default_or_lists_it_as_former)
{
    char *changed = lost("keys.txt", SCHEMAS " | awk -f " V1 "/keys.awk");
    const char *types = succeeds("sed 's/ = .*//' current").out;
    const char *former = succeeds("awk " FORMER_AWK " $SOURCE/configs/former/*.ini").out;

    for (char *line; (line = strsep(&changed, "\n")) && *line;) {
        const char *equals = strstr(line, " = "), *value = equals ? equals + 3 : "";
        const char *key = text("%.*s", (int)strcspn(line, ":"), line);
        const char *typed = equals ? text("%.*s", (int)(equals - line), line) : line;

        cr_expect(has_line(types, typed), "this is gone, or has another type: %s", typed);
        cr_expect(has_line(former, text("%s: %s", key, value)),
                  "the default of %s was '%s', which no file in configs/former lists", key, value);
    }
}

Test(released_keys, every_choice_is_still_offered)
{
    assert_same(lost("choices.txt", SCHEMAS " | awk -F ' [|] ' " CHOICES_AWK), "");
}

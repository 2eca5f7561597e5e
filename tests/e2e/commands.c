/* The command line, its help, and what is read from the help: the man page and completion. */
#include "pictures.h"

SUITE(commands);

#define EACH_COMMAND \
    "for command in $(runner help | awk '/^Commands:/, /^  help / " \
    "{ if (/^  [^ ]/ && $1 != \"help\") print $1 }'); do "

Test(commands, help_is_the_same_however_it_is_asked_for)
{
    const char *help = succeeds("runner help predict").out;

    assert_has(help, "Usage: runner predict MODEL PATH... [options]");
    assert_same(succeeds("runner predict --help").out, help);
    assert_same(succeeds("runner -h predict").out, help);
    assert_same(succeeds("runner --top 3 predict --bad -h").out, help);
    assert_has(succeeds("runner help --plugins").out, "--markdown");
    assert_same(succeeds("runner help help").out, succeeds("runner --help").out);
    assert_same(succeeds("runner train --version").out, succeeds("runner --version").out);
    fails(2, "unknown command 'trian'; did you mean 'train'?", "runner help trian");
    fails(2, "Commands:", "runner");
    assert_same(succeeds("{ runner help; " EACH_COMMAND "runner help $command; done; } | "
                         "awk 'length > 80'")
                    .out,
                "");
}

Test(commands, every_example_in_the_help_works)
{
    needs_published_models();
    write_photos("photos", "012", 2, 1);
    succeeds("cp tiny.ini my.ini");
    const char *examples =
        succeeds(EACH_COMMAND "runner help $command | sed '1,/^Examples:/d' | tee -a examples | "
                              "grep -e \"runner $command\" || exit; done")
            .out;

    cr_assert_geq(occurrences(examples, "\n"), 12);
    succeeds("sh -ex examples");
}

Test(commands, flags_are_regular)
{
    assert_same(succeeds("runner --world-size 2 config tiny.ini").out,
                succeeds("runner config tiny.ini --world-size=2").out);
    fails(2, "--explain takes no value", "runner config tiny.ini --explain=no");
    fails(2, "--weights needs a value", "runner test tiny.ini --weights");
    fails(2, "--weights needs a value", "runner test tiny.ini --weights --json");
    fails(2, "--resume-from needs a value", "runner train tiny.ini --resume-from=");
    fails(2, "`runner plan` has no option --csv", "runner plan tiny.ini --csv");
    fails(2, "unknown command 'trian'", "runner --plugin-dir . trian");
    fails(2, "did you mean '--plugins'?", "runner --plugin");
    succeeds("cp tiny.ini ./-h");
    assert_has(succeeds("runner config -- -h").out, "[train]");
}

Test(commands, the_man_page_is_current)
{
    const char *page = succeeds("$SOURCE/packaging/shell/write-man-page runner").out;

    assert_has(page, ".TP\n.B \\-\\-top N\nGive the N likeliest");
    cr_assert(strcmp(page, read_file(SOURCE_TREE "/packaging/shell/runner.1")) == 0,
              "run `make docs`");
}

/* Calls the function as bash does, whose second argument is what follows a blank, '=' or ':'. */
static const char *completions(const char *line)
{
    return succeeds("COMP_LINE='runner %s' bash -uc '. $SOURCE/packaging/shell/completion.bash; "
                    "COMP_POINT=${#COMP_LINE}; _runner runner \"${COMP_LINE##*[ =:]}\"; "
                    "echo \"${COMPREPLY[*]}\"'",
                    line)
        .out;
}

Test(commands, bash_completes_commands_flags_keys_and_values)
{
    const char *cases[][2] = {
        {"check", "check-data check-plugin"},
        {"help tr", "train"},
        {"--plugin-dir x --p", "--plugins"},
        {"predict m --", "--tta --features --top --explain --sort --copy --min-score --window "
                         "--stride --events --background --whole --json --csv --vtt "
                         "--plugin-dir --help"},
        {"--plugins ea", "early_stop"},
        {"train runner://models/r3", "//models/r3d18.ini"},
        {"test --weights w tiny.ini train.warmup_", "train.warmup_factor="},
        {"predict m p hook.tta.f", "hook.tta.flip="},
        {"train tiny.ini train.schedule=cos", "cosine"},
        {"train tiny.ini run.backend=r", "reference"},
        /* These are left to bash, as the names of files. */
        {"train tr", ""},
        {"predict m p da", ""},
        {"test tiny.ini --weights train.", ""},
        {"train tiny.ini data.train=tr", ""},
        {"inspect train.", ""},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        assert_same(completions(cases[i][0]), text("%s\n", cases[i][1]));
}

Test(commands, bash_completes_every_key_of_a_resolved_config)
{
    const char *offered = text(" %s", completions("train tiny.ini "));
    char *keys = text("%s", succeeds("runner config tiny.ini | awk -F'[][ ]' '/^\\[/ { in_ = $2 } "
                                     "/^[a-z]/ && in_ !~ /^model\\./ { print in_ \".\" $1 }'")
                                .out);

    cr_assert_gt(occurrences(keys, "\n"), 50);
    for (const char *key; (key = strsep(&keys, "\n")) && *key;)
        assert_has(offered, text(" %s=", key));
}

#include "core/cli/cli.h"

#include <locale.h>
#include <stdlib.h>

static const command commands[] = {
    {"train", command_train, "CONFIG", 1, 1, "resume, resume-from, plugin-dir", true,
     "Train a model."},
    {"test", command_test, "CONFIG --weights FILE", 1, 1, "weights, tta, json, plugin-dir", true,
     "Score data.test, or else data.val."},
    {"predict", command_predict, "MODEL PATH...", 2, SIZE_MAX, "top, tta, json, csv, plugin-dir",
     true, "Classify files and folders with a checkpoint."},
    {"inspect", command_inspect, "MODEL", 1, 1, "json", false,
     "Show a checkpoint's step, scores, classes, preprocessing and tensors."},
    {"config", command_config, "CONFIG", 1, 1, "world-size, explain, key-chains, plugin-dir", true,
     "Print the resolved config."},
    {"plan", command_plan, "CONFIG", 1, 1, "json, plugin-dir", true,
     "Show the hooks, layers, memory and schedule, without training."},
    {"bench", command_bench, "CONFIG", 1, 1, "steps, inference, json, plugin-dir", true,
     "Time the training step on random input."},
    {"check-data", command_check_data, "CONFIG", 1, 1, "json, plugin-dir", true,
     "Look for unreadable files, missing classes and duplicates; measure mean and std."},
    {"export", command_export, "MODEL OUT", 2, 2, "plugin-dir", true,
     "Write a checkpoint as OUT.onnx, or its weights alone as OUT.safetensors."},
    {"--plugins", command_plugins, "[NAME]", 0, 1, "json, markdown, plugin-dir", true,
     "List the plugins, or one plugin's options and hook points."},
    {"new-plugin", command_new_plugin, "NAME", 1, 1, "", false,
     "Write a small working hook pack in NAME/."},
    {"check-plugin", command_check_plugin, "FILE", 1, 1, "plugin-dir", true,
     "Test a module against the ABI's rules."},
};

static void print_help(FILE *out)
{
    fputs("Trains, tests and runs image and video classifiers from an INI file.\n\n"
          "Usage: runner COMMAND ... [section.key=value ...]\n\n",
          out);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(out, "  %-13s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`runner COMMAND --help` gives a command's options; `runner --version`, the version.\n"
          "Exit status: 0 done, 1 failed while running, 2 bad command line or config,\n"
          "75 stopped by a signal with a checkpoint saved.\n",
          out);
}

static bool has_word(const command_line *line, const char *wanted)
{
    EACH(word, line->words)
        if (same(*word, wanted))
            return true;
    return false;
}

/* The command is the first word that names one, so that --plugin-dir may come before it. */
static const command *find_command(const command_line *line)
{
    for (size_t at = 1; at < line->words.count; at++) {
        const char *word = line->words.items[at];

        for (size_t i = 0; i < COUNT(commands); i++)
            if (same(word, commands[i].name))
                return &commands[i];
        if (word[0] != '-')
            break;
        at += same(word, "--plugin-dir");
    }
    return NULL;
}

static rn_status dispatch(command_line *line)
{
    const command *command = find_command(line);
    const char *names[COUNT(commands)];

    if (has_word(line, "--help") || has_word(line, "-h"))
        command ? print_command_help(command) : print_help(stdout);
    else if (command) {
        TRY(parse_arguments(command, line));
        return command->run(line);
    } else if (has_word(line, "--version"))
        printf("runner %s (plugin ABI %u.%u)\n", RN_PLUGIN_VERSION, RN_ABI_MAJOR, RN_ABI_MINOR);
    else if (line->words.count < 2) {
        print_help(stderr);
        return refuse("no command was given");
    } else {
        for (size_t i = 0; i < COUNT(commands); i++)
            names[i] = commands[i].name;
        explain("unknown command '%s'", line->words.items[1]);
        suggest(line->words.items[1], names, COUNT(commands));
        return RN_INVALID;
    }
    return RN_OK;
}

int main(int argc, const char **argv)
{
    command_line line = {.words = {argv, (size_t)argc, (size_t)argc}};

    setlocale(LC_CTYPE, "C.UTF-8");
    /* By default an idle OpenMP thread spins for many milliseconds, on a core that the loader or
     * another process needs. This is read when a back end loads libgomp. */
    if (!getenv("OMP_WAIT_POLICY"))
        setenv("GOMP_SPINCOUNT", "4000", 0);
    report_crashes();
    rn_status status = dispatch(&line);

    clear_progress();
    if (status == RN_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = fail_errno("write", "the results");
    if (status != RN_OK && status != RN_INTERRUPTED)
        show_message(NULL, RN_ERROR, reason());
    pool_free(&line.pool);
    return status;
}

/* The lines that a training run ends with: what it has made, or how to continue it. */
#include "core/cli/cli.h"

#include "core/base/files.h"

#include <math.h>
#include <unistd.h>

enum { TITLE_WIDTH = 8, LINE_WIDTH = 80 };

/* As a POSIX shell would need it typed. */
static void write_word(FILE *out, const char *lead, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    const bool quoted = !*word || word[strspn(word, plain)];

    fprintf(out, " %s%s", lead, quoted ? "'" : "");
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", out);
        else
            fputc((uint8_t)*word < ' ' ? '?' : *word, out);
    fputs(quoted ? "'" : "", out);
}

void print_resume_command(const command_line *line, const run *run)
{
    size_t at = 0;

    clear_progress();
    fputs(*run->requests.stop ? "to continue, change the option that stopped it in:"
                              : "to continue:",
          stderr);
    if (run->info.world_size > 1)
        fprintf(stderr, " mpirun -n %d", run->info.world_size);
    /* After "--", a flag or an override would be taken for an operand. */
    for (; at < line->words.count && !same(line->words.items[at], "--"); at++)
        write_word(stderr, "", line->words.items[at]);
    if (!*run->config.run.dir)
        write_word(stderr, "run.dir=", run->info.dir);
    fputs(line->resume ? "" : " --resume", stderr);
    for (; at < line->words.count; at++)
        write_word(stderr, "", line->words.items[at]);
    fputc('\n', stderr);
}

/* From the working directory if it lies there, and that cannot be taken for a flag. */
static const char *shortened(const char *path)
{
    char here[PATH_MAX];
    const char *rest = getcwd(here, sizeof here) ? after_prefix(path, here) : NULL;

    return rest && !*rest ? "." : rest && *rest == '/' && rest[1] != '-' ? rest + 1 : path;
}

static void say(const run *run, const char *title, const char *text)
{
    tell(&run->config.listener, RN_INFO, "%-*s %s", TITLE_WIDTH - 1, title, text);
}

/* As many as fit a line. "correct" is top1 over again. */
static void say_scores(const run *run, const json_t *scores)
{
    char line[LINE_WIDTH - TITLE_WIDTH + 1] = "";

    EACH(scalar, run->scalars.list) {
        const rn_scalar *about = *scalar;
        const json_t *value = json_object_get(scores, about->name);
        const size_t used = strlen(line), room = sizeof line - used;

        if (about->phase == RN_VAL && value && !same(about->name, "correct") &&
            (about->better == RN_GREATER || about->better == RN_LESS) &&
            (size_t)snprintf(line + used, room, "%s%s %.4f", used ? ", " : "", about->name,
                             json_is_number(value) ? json_number_value(value) : NAN) >= room)
            line[used] = '\0';
    }
    say(run, "score",
        *line                       ? line
        : run->info.samples[RN_VAL] ? "none, as this model was not validated"
                                    : "none: set data.val or data.holdout for one");
}

static void say_what_was_scored(const run *run, const json_t *scores)
{
    const json_int_t samples = integer_at(scores, "samples");
    const json_int_t trained_on = integer_at(scores, "training_samples");
    char line[2 * LINE_WIDTH];

    if (!samples)
        return;
    if (trained_on)
        snprintf(line, sizeof line, "too good: %lld of its %lld samples are training samples",
                 trained_on, MAX(samples, trained_on));
    else
        snprintf(line, sizeof line, "on %lld validation samples", samples);
    say(run, "", line);
}

static rn_status say_next_command(run *run)
{
    const char *command;
    draft draft;

    NEED(draft_open(&draft));
    fputs("runner predict", draft.out);
    write_word(draft.out, "", shortened(run->info.dir));
    fputs(run->info.batch_axes == 5 ? " VIDEO..." : " PICTURE...", draft.out);
    NEED(command = draft_close(&draft, &run->config.pool));
    say(run, "next", command);
    return RN_OK;
}

rn_status sum_up(run *run)
{
    const json_t *scores = json_object_get(run->store.shipped, "scores");
    const json_int_t step = integer_at(run->store.shipped, "iter");
    const bool is_chosen = json_is_true(json_object_get(run->store.shipped, "chosen"));
    char line[2 * LINE_WIDTH];
    const char *model;

    TRY(run->store.calls->path_of(&run->store, &run->config.pool, RN_MODEL_FILE, &model));
    say_scores(run, scores);
    say_what_was_scored(run, scores);
    say(run, "model", shortened(model));
    snprintf(line, sizeof line, "from step %lld of %lld%s", step, (json_int_t)run->progress.at.iter,
             is_chosen ? ", which validated best" : "");
    say(run, "", line);
    EACH(file, run->store.mentions)
        if (is_taken(file->path))
            say(run, file->title, shortened(file->path));
    if (json_is_null(json_object_get(scores, "loss")))
        return fail("the model's validation loss is not finite, so its answers mean nothing");
    return say_next_command(run);
}

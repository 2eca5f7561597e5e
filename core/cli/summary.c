/* The lines that a training run ends with: what it has made, or how to continue it. */
#include "core/cli/cli.h"

#include "core/base/files.h"

#include <math.h>
#include <stdarg.h>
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

RN_PRINTF(3) static void say(const run *run, const char *title, const char *format, ...)
{
    char text[4 * PATH_MAX + LINE_WIDTH]; /* a path may be quoted */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tell(&run->config.listener, RN_INFO, "%-*s %s", TITLE_WIDTH - 1, title, text);
}

static double score_at(const json_t *scores, const char *prefix, const char *name)
{
    char key[LINE_WIDTH];

    snprintf(key, sizeof key, "%s%s", prefix, name);
    const json_t *value = json_object_get(scores, key);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* Top1 with its interval, if the scores have one. Checkpoints of release 1.0 do not. */
static bool say_accuracy(const run *run, const char *title, const json_t *scores,
                         const char *prefix)
{
    const double low = score_at(scores, prefix, "top1_low");

    if (!isnan(low))
        say(run, title, "top1 %.4f (95%% interval %.4f to %.4f)", score_at(scores, prefix, "top1"),
            low, score_at(scores, prefix, "top1_high"));
    return !isnan(low);
}

/* As many as fit a line. "correct" is top1 over again. */
static void list_scores(const run *run, const json_t *scores, bool with_top1, char *line,
                        size_t size)
{
    EACH(scalar, run->scalars.list) {
        const rn_scalar *about = *scalar;
        const size_t used = strlen(line), room = size - used;

        if (about->phase == RN_VAL && json_object_get(scores, about->name) &&
            !same(about->name, "correct") && (with_top1 || !same(about->name, "top1")) &&
            (about->better == RN_GREATER || about->better == RN_LESS) &&
            (size_t)snprintf(line + used, room, "%s%s %.4f", used ? ", " : "", about->name,
                             score_at(scores, "", about->name)) >= room)
            line[used] = '\0';
    }
}

/* False if there is nothing to say. */
static bool say_validation(const run *run, const json_t *scores)
{
    const json_int_t samples = integer_at(scores, "samples");
    const json_int_t trained_on = integer_at(scores, "training_samples");
    const bool said_top1 = say_accuracy(run, "score", scores, "");
    char line[LINE_WIDTH - TITLE_WIDTH + 1] = "";

    list_scores(run, scores, !said_top1, line, sizeof line);
    if (*line)
        say(run, said_top1 ? "" : "score", "%s", line);
    if (samples && trained_on)
        say(run, "", "too good: %lld of its %lld samples are training samples", trained_on,
            MAX(samples, trained_on));
    else if (samples)
        say(run, "", "on %lld validation samples", samples);
    return said_top1 || *line;
}

/* Likewise. */
static bool say_cross_validation(const run *run, const json_t *scores)
{
    if (!say_accuracy(run, "score", scores, "cv_"))
        return false;
    say(run, "", "mean_recall %.4f, ece %.4f", score_at(scores, "cv_", "mean_recall"),
        score_at(scores, "cv_", "ece"));
    say(run, "", "cross-validated on the %lld training samples;", integer_at(scores, "cv_samples"));
    say(run, "", "the model has learnt from all of them");
    return true;
}

static void say_scores(const run *run, const json_t *scores)
{
    if (!say_validation(run, scores) && !say_cross_validation(run, scores))
        say(run, "score", "%s",
            run->info.samples[RN_VAL] ? "none, as this model was not validated"
                                      : "none: set data.val or data.holdout for one");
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
    say(run, "next", "%s", command);
    return RN_OK;
}

rn_status sum_up(run *run)
{
    const json_t *scores = json_object_get(run->store.shipped, "scores");
    const json_int_t step = integer_at(run->store.shipped, "iter");
    const bool is_chosen = json_is_true(json_object_get(run->store.shipped, "chosen"));
    const char *model;

    TRY(run->store.calls->path_of(&run->store, &run->config.pool, RN_MODEL_FILE, &model));
    say_scores(run, scores);
    say(run, "model", "%s", shortened(model));
    if (run->progress.at.iter)
        say(run, "", "from step %lld of %lld%s", step, (json_int_t)run->progress.at.iter,
            is_chosen ? ", which validated best" : "");
    EACH(file, run->store.mentions)
        if (is_taken(file->path))
            say(run, file->title, "%s", shortened(file->path));
    if (json_is_null(json_object_get(scores, "loss")))
        return fail("the model's validation loss is not finite, so its answers mean nothing");
    return say_next_command(run);
}

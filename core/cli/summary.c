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

/* The score that has an interval, and those that cross-validation gives beside it. */
static const struct {
    const char *headline, *low, *high, *others[2];
} names[] = {
    [RN_SINGLE_LABEL] = {"top1", "top1_low", "top1_high", {"mean_recall", "ece"}},
    [RN_MULTI_LABEL] = {"map", "map_low", "map_high", {"f1"}},
    [RN_REGRESSION] = {"r2", "r2_low", "r2_high", {"mae", "rmse"}},
};

/* False if the scores have no interval, as in a checkpoint of release 1.0. */
static bool say_headline(const run *run, const json_t *scores, const char *prefix)
{
    const char *name = names[run->info.task].headline;
    const double low = score_at(scores, prefix, names[run->info.task].low);

    if (!isnan(low))
        say(run, "score", "%s %.4f (95%% interval %.4f to %.4f)", name,
            score_at(scores, prefix, name), low,
            score_at(scores, prefix, names[run->info.task].high));
    if (!isnan(low) && run->info.task == RN_REGRESSION && run->info.classes > 1)
        say(run, "", "that is the mean over %lld columns, which may differ widely",
            (json_int_t)run->info.classes);
    return !isnan(low);
}

typedef struct score_line {
    char text[LINE_WIDTH - TITLE_WIDTH + 1];
} score_line;

/* These are means over the columns, which may be in metres and in euros. */
static bool mixes_units(const run *run, const char *name)
{
    return run->info.task == RN_REGRESSION && run->info.classes > 1 &&
           (same(name, "mae") || same(name, "rmse"));
}

/* If it fits. A regression's errors are in the user's units, which may be tiny. */
static void add_score(const run *run, score_line *line, const char *name, double value)
{
    const size_t used = strlen(line->text), room = sizeof line->text - used;
    const bool is_tiny = run->info.task == RN_REGRESSION && fabs(value) < 0.01;

    if (mixes_units(run, name))
        return;
    if ((size_t)snprintf(line->text + used, room, is_tiny ? "%s%s %.4g" : "%s%s %.4f",
                         used ? ", " : "", name, value) >= room)
        line->text[used] = '\0';
}

/* "correct" is top1 over again. */
static score_line list_scores(const run *run, const json_t *scores, const char *left_out)
{
    score_line line = {""};

    EACH(scalar, run->scalars.list) {
        const rn_scalar *about = *scalar;

        if (about->phase == RN_VAL && json_object_get(scores, about->name) &&
            !same(about->name, "correct") && !same(about->name, left_out) &&
            (about->better == RN_GREATER || about->better == RN_LESS))
            add_score(run, &line, about->name, score_at(scores, "", about->name));
    }
    return line;
}

/* False if there is nothing to say. */
static bool say_validation(const run *run, const json_t *scores)
{
    const json_int_t samples = integer_at(scores, "samples");
    const json_int_t trained_on = integer_at(scores, "training_samples");
    const bool has_headline = say_headline(run, scores, "");
    const score_line line =
        list_scores(run, scores, has_headline ? names[run->info.task].headline : "");

    if (*line.text)
        say(run, has_headline ? "" : "score", "%s", line.text);
    if (samples && trained_on)
        say(run, "", "too good: %lld of its %lld samples are training samples", trained_on,
            MAX(samples, trained_on));
    else if (samples)
        say(run, "", "on %lld validation samples", samples);
    return has_headline || *line.text;
}

/* Likewise. */
static bool say_cross_validation(const run *run, const json_t *scores)
{
    const char *const *others = names[run->info.task].others;
    const json_int_t scored = integer_at(scores, "cv_samples"), all = run->info.samples[RN_TRAIN];
    score_line line = {""};

    if (!say_headline(run, scores, "cv_"))
        return false;
    for (size_t i = 0; i < COUNT(names->others) && others[i]; i++)
        add_score(run, &line, others[i], score_at(scores, "cv_", others[i]));
    if (*line.text)
        say(run, "", "%s", line.text);
    if (scored < all)
        say(run, "", "cross-validated on %lld of the %lld training samples;", scored, all);
    else
        say(run, "", "cross-validated on the %lld training samples;", scored);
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

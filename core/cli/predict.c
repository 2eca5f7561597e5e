/* runner predict: a test pass with one hook, which prints. */
#include "core/cli/cli.h"

#include "core/run/ranking.h"

#include <runner/scores.h>

#include <inttypes.h>
#include <stdlib.h>

enum { WIDEST_LABELS = 40 }; /* a longer one pushes its path aside */

typedef struct {
    const command_line *line;
    network *network;
    rn_tensor features; /* of the batch, under --features */
    rn_prediction *top;
    int64_t top_count, printed, unanswered;
    int label_width;
} predictions;

/* A spreadsheet would run a cell that starts like a formula. */
static void print_csv_cell(const char *text)
{
    char *shown = printable(text);

    fputs(*text && strchr("=+-@", *text) ? "\"'" : "\"", stdout);
    for (const char *c = shown; c && *c; c++)
        printf(*c == '"' ? "\"%c" : "%c", *c);
    fputs("\",", stdout);
    free(shown);
}

static json_t *features_of(const predictions *self, int64_t sample)
{
    const float *values = rn_slice(&self->features, sample, 1).data;
    json_t *features = json_array();

    for (int64_t i = 0; i < self->features.shape[1]; i++)
        json_array_append_new(features, json_value(values[i]));
    return features;
}

static void print_as_json(const predictions *self, const rn_hook *hook, const char *path,
                          int64_t sample)
{
    json_t *object = json_pack("{so}", "path", json_text(path)), *top = json_array();

    for (const rn_prediction *one = self->top; one < self->top + self->top_count; one++)
        json_array_append_new(
            top, json_pack("{ss so}", "label", one->label, "score", json_value(one->score)));
    if (self->top_count)
        json_object_update_new(object, json_pack("{ss so sI sO}", "label", self->top->label,
                                                 "score", json_value(self->top->score), "views",
                                                 (json_int_t)hook->run->views, "top", top));
    if (self->line->features)
        json_object_set_new(object, "features", features_of(self, sample));
    print_json(object);
    json_decref(object);
    json_decref(top);
}

static void print_row(const predictions *self, const char *path)
{
    if (self->printed == 0 && self->line->csv)
        puts("path,label,score,rank");
    else if (self->printed == 0)
        printf("score   %-*s  path\n", self->label_width, "label");
    for (int64_t rank = 0; rank < self->top_count; rank++) {
        const rn_prediction *one = &self->top[rank];

        if (self->line->csv) {
            print_csv_cell(path);
            print_csv_cell(one->label);
            printf("%.9g,%" PRId64 "\n", one->score, rank + 1);
            continue;
        }
        printf("%.4f  ", one->score);
        write_printable(stdout, one->label);
        printf("%*s", MAX(0, self->label_width - width_of(one->label)) + 2, "");
        write_printable(stdout, path);
        putchar('\n');
    }
}

static rn_status after_test_iter(rn_hook *hook, const rn_step *step)
{
    predictions *self = rn_state(hook);
    rn_tensor logits, features;

    if (self->line->features) {
        TRY(self->network->calls->features(&self->network->model, &features));
        TRY(rn_fetch(hook, &features, RN_F32, &self->features));
    }
    TRY(rn_fetch(hook, step->logits, RN_F32, &logits));
    for (int64_t i = 0; i < step->count; i++) {
        const char *path = rn_sample_path(hook, RN_TEST, step->samples[i]);
        const float *row = rn_slice(&logits, i, 1).data;

        if (self->top_count && rank_classes(rn_model_scores(hook)->log_scores(hook, row), hook->run,
                                            self->top, self->top_count)) {
            explain_context("%s", path);
            show_message(NULL, RN_WARNING, reason());
            self->unanswered++;
            continue;
        }
        self->line->json ? print_as_json(self, hook, path, i) : print_row(self, path);
        self->printed++;
    }
    return RN_OK;
}

static const rn_hook_descriptor printer =
    RN_OWN_HOOK(predictions, .after_test_iter = after_test_iter);

static rn_status predict(command_line *line, run *run)
{
    predictions *self = NULL;

    EACH(hook, run->hooks.all)
        self = same(hook->calls->name, printer.name) ? hook->handle.state : self;
    if (!self)
        return refuse("the hook that prints the predictions cannot be switched off");
    if (!run->info.classes && !line->features)
        return refuse("%s has no head, so it names no class; ask for --features, or train a head "
                      "with model.pretrained",
                      run->job.weights);
    self->line = line;
    self->network = &run->network;
    self->top_count = MIN(MAX(1, line->top), run->source.classes.count);
    self->label_width = width_of("label");
    EACH(name, run->source.classes)
        self->label_width = MAX(self->label_width, MIN(width_of(*name), WIDEST_LABELS));
    NEED(self->top = NEW(&line->pool, self->top_count, rn_prediction));
    TRY(run_test(run));
    const int64_t asked = run->info.samples[RN_TEST];

    if (self->unanswered)
        return fail("%" PRId64 " of %" PRId64 " files got no answer", asked - self->printed, asked);
    return self->printed == asked ? RN_OK
                                  : fail("%" PRId64 " of %" PRId64 " files could not be read",
                                         asked - self->printed, asked);
}

rn_status command_predict(command_line *line)
{
    static const rn_hook_descriptor *const own_hooks[] = {&printer, NULL};
    /* One bad file should not cost the answers for all the others. */
    static const char *const defaults[] = {"data.on_error=skip"};
    job job;
    run *run;

    if (line->features && (line->csv || line->tta))
        return refuse("--features goes with neither --csv nor --tta");
    line->json |= line->features;
    TRY(job_for_model(line, RN_JOB_PREDICT, (rn_texts){defaults, COUNT(defaults)}, &job));
    job.config.own_hooks = own_hooks;
    job.inputs = (rn_texts){line->operands.items + 1, (int64_t)line->operands.count - 1};
    rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        status = predict(line, run);
    run_close(run);
    return status;
}

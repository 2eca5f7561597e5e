/* runner predict: a test whose answers are printed. */
#include "core/cli/sort.h"

#include "core/base/files.h"
#include "core/modules/value.h"
#include "core/run/ranking.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WIDEST_LABELS = 40, FIELD_WIDTH = 6 }; /* a longer one pushes its path aside */

typedef struct printer {
    const command_line *line;
    rn_prediction *top;
    int64_t top_count, printed, unanswered;
    int label_width;
    json_t *columns; /* the first answer's fields, whose names head the further columns */
    sorter sorter;
    name_list own_folders; /* of --sort and --explain, where they lie inside an input */
    int64_t own_files;     /* samples in those, which are passed over */
} printer;

/* One sample's. */
typedef struct answer {
    const char *path;
    json_t *fields;     /* from hooks, and from --sort */
    rn_tensor features; /* under --features */
    int64_t views;
} answer;

/* A spreadsheet would run a cell that starts like a formula. */
static void print_csv_cell(const char *text)
{
    char *shown = printable(text);

    fputs(*text && strchr("=+-@", *text) ? "\"'" : "\"", stdout);
    for (const char *c = shown; c && *c; c++)
        printf(*c == '"' ? "\"%c" : "%c", *c);
    putchar('"');
    free(shown);
}

static json_t *as_array(const rn_tensor *row)
{
    json_t *numbers = json_array();

    for (int64_t i = 0; i < row->shape[1]; i++)
        json_array_append_new(numbers, json_value(((const float *)row->data)[i]));
    return numbers;
}

static void print_as_json(const printer *self, const answer *answer)
{
    json_t *object = json_pack("{so}", "path", json_text(answer->path)), *top = json_array();

    for (const rn_prediction *one = self->top; one < self->top + self->top_count; one++)
        json_array_append_new(
            top, json_pack("{ss so}", "label", one->label, "score", json_value(one->score)));
    if (self->top_count)
        json_object_update_new(object, json_pack("{ss so sI sO}", "label", self->top->label,
                                                 "score", json_value(self->top->score), "views",
                                                 (json_int_t)answer->views, "top", top));
    json_object_update(object, answer->fields);
    if (self->line->features)
        json_object_set_new(object, "features", as_array(&answer->features));
    print_json(object);
    json_decref(object);
    json_decref(top);
}

static void print_padded(const char *text, int width)
{
    write_printable(stdout, text);
    printf("%*s", MAX(0, width - width_of(text)) + 2, "");
}

/* With no fields, their names. Lists are for JSON alone, and paths are too long for the table. */
static void print_further_columns(const printer *self, const json_t *fields, bool is_heading)
{
    const char *name;
    json_t *first;

    json_object_foreach(self->columns, name, first) {
        const json_t *value = json_object_get(fields, name);
        const char *text = is_heading               ? name
                           : json_is_boolean(value) ? (json_is_true(value) ? "yes" : "no")
                                                    : string_at(fields, name);
        char number[32];

        if (json_is_array(first) ||
            (!self->line->csv && position_in("heat_map, sorted_to", name) >= 0))
            continue;
        if (json_is_number(value)) {
            snprintf(number, sizeof number, self->line->csv ? "%.9g" : "%.4g",
                     json_number_value(value));
            text = number;
        }
        if (!self->line->csv)
            print_padded(text, MAX(FIELD_WIDTH, width_of(name)));
        else if (putchar(',') && json_is_string(value))
            print_csv_cell(text);
        else
            fputs(text, stdout);
    }
}

static void print_csv(const printer *self, const answer *answer)
{
    if (self->printed == 0) {
        fputs("path,label,score,rank", stdout);
        print_further_columns(self, NULL, true);
        putchar('\n');
    }
    for (int64_t rank = 0; rank < self->top_count; rank++) {
        print_csv_cell(answer->path);
        putchar(',');
        print_csv_cell(self->top[rank].label);
        printf(",%.9g,%" PRId64, self->top[rank].score, rank + 1);
        print_further_columns(self, answer->fields, false);
        putchar('\n');
    }
}

static void print_rows(const printer *self, const answer *answer)
{
    if (self->printed == 0) {
        printf("score   %-*s  ", self->label_width, "label");
        print_further_columns(self, NULL, true);
        puts("path");
    }
    for (const rn_prediction *one = self->top; one < self->top + self->top_count; one++) {
        printf("%.4f  ", one->score);
        print_padded(one->label, self->label_width);
        print_further_columns(self, answer->fields, false);
        write_printable(stdout, answer->path);
        putchar('\n');
    }
}

/* Whether something lies below a folder. Both paths are absolute, and free of links. */
static bool is_below(const char *path, const char *folder)
{
    const char *rest = after_prefix(path, folder);

    return rest && (*rest == '/' || same(folder, "/"));
}

/* The file may be a link to anywhere, so it is the folder that is looked up. */
static bool is_own_file(const printer *self, const char *path)
{
    char folder[PATH_MAX], real[PATH_MAX];

    snprintf(folder, sizeof folder, "%.*s.", (int)(last_component(path) - path), path);
    EACH(own, self->own_folders)
        if (realpath(folder, real) && (same(real, *own) || is_below(real, *own)))
            return true;
    return false;
}

static rn_status give_answer(printer *self, run *run, const answer *answer, const float *logits)
{
    if (self->top_count) {
        run->network.calls->log_scores(&run->network.model, logits, run->holdings.log_scores);
        if (rank_classes(run->holdings.log_scores, &run->info, self->top, self->top_count)) {
            explain_context("%s", answer->path);
            show_message(NULL, RN_WARNING, reason());
            self->unanswered++;
            return RN_OK;
        }
    }
    if (self->line->sort_dir)
        TRY(sort_file(&self->sorter, answer->path, self->top, answer->fields));
    if (self->printed == 0)
        self->columns = json_incref(answer->fields);
    (self->line->json ? print_as_json : self->line->csv ? print_csv : print_rows)(self, answer);
    self->printed++;
    return RN_OK;
}

static rn_status take_answers(void *context, step *step)
{
    printer *self = context;
    run *run = step->run;
    char path[sizeof run->holdings.sample_name];
    rn_tensor logits;

    TRY(fetch_tensor(&run->network.backend, &step->memory, &step->logits, &logits));
    NEED(step->fields = step->fields ? step->fields : json_array());
    while ((int64_t)json_array_size(step->fields) < step->public.count)
        NEED(json_array_append_new(step->fields, json_object()) == 0);
    for (int64_t i = 0; i < step->public.count; i++) {
        const answer answer = {path, json_array_get(step->fields, (size_t)i),
                               self->line->features ? rn_slice(&step->features, i, 1)
                                                    : (rn_tensor){0},
                               run->info.views};

        run->source.calls->name_sample(&run->source, RN_TEST, step->batch.samples[i], path,
                                       sizeof path);
        if (is_own_file(self, path))
            self->own_files++;
        else
            TRY(give_answer(self, run, &answer, rn_slice(&logits, i, 1).data));
    }
    return RN_OK;
}

static rn_status predict(command_line *line, printer *self, run *run)
{
    if (!run->info.classes && (!line->features || line->sort_dir))
        return refuse("%s has no head, so it names no class; ask for --features, or train a head "
                      "with model.pretrained",
                      run->job.weights);
    self->top_count = MIN(MAX(1, line->top), run->source.classes.count);
    self->label_width = width_of("label");
    EACH(name, run->source.classes)
        self->label_width = MAX(self->label_width, MIN(width_of(*name), WIDEST_LABELS));
    NEED(self->top = NEW(&line->pool, self->top_count, rn_prediction));
    if (line->sort_dir)
        TRY(sorter_open(&self->sorter, line, run->source.classes));
    TRY(run_test(run));
    const int64_t asked = run->info.samples[RN_TEST] - self->own_files;

    fflush(stdout); /* so that the counts come last; a failure shows when the program ends */
    if (self->own_files)
        tell(&run->job.config.listener, RN_INFO,
             "passed over in the folders of --sort and --explain: %" PRId64, self->own_files);
    if (line->sort_dir)
        TRY(tell_counts(&self->sorter));
    if (self->unanswered)
        return fail("%" PRId64 " of %" PRId64 " files got no answer", asked - self->printed, asked);
    return self->printed == asked ? RN_OK
                                  : fail("%" PRId64 " of %" PRId64 " files could not be read",
                                         asked - self->printed, asked);
}

/* A folder for output may lie inside an input, and a second run must not feed on the first's. */
static rn_status check_output_folder(printer *self, command_line *line, const char *flag,
                                     const char *dir)
{
    char real[PATH_MAX], input[PATH_MAX];

    if (!dir || !is_taken(dir))
        return RN_OK;
    if (!is_folder(dir) || !realpath(dir, real))
        return refuse("%s needs a folder, and %s is not one", flag, dir);
    for (size_t i = 1; i < line->operands.count; i++) {
        if (!realpath(line->operands.items[i], input))
            continue;
        if (same(real, input))
            return refuse("%s would mix its files with those of %s; give it a folder of its own, "
                          "which may be inside that one",
                          flag, dir);
        if (is_below(real, input)) {
            APPEND(&line->pool, self->own_folders, pool_format(&line->pool, "%s", real));
            NEED(LAST(self->own_folders));
        }
    }
    return RN_OK;
}

static rn_status check_flags(printer *self, command_line *line)
{
    if (line->features && (line->csv || line->tta))
        return refuse("--features goes with neither --csv nor --tta");
    if (!line->sort_dir && (line->copy || line->min_score > 0))
        return refuse("--copy and --min-score go with --sort DIR");
    TRY(check_output_folder(self, line, "--sort", line->sort_dir));
    return check_output_folder(self, line, "--explain", line->explain_dir);
}

static rn_status add_explain_hook(const printer *self, command_line *line)
{
    const rn_texts folders = texts_of(self->own_folders);
    const char *list = format_value(&line->pool, &(rn_option){.type = RN_TYPE_PATHS}, &folders);

    NEED(list);
    if (folders.count) {
        APPEND(&line->pool, line->overrides,
               pool_format(&line->pool, "hook.explain.except=%s", list));
        NEED(LAST(line->overrides));
    }
    return override_path(line, "hook.explain.dir", line->explain_dir);
}

rn_status command_predict(command_line *line)
{
    /* One bad file should not cost the answers for all the others. */
    static const char *const defaults[] = {"data.on_error=skip"};
    printer self = {.line = line};
    job job;
    run *run;

    TRY(check_flags(&self, line));
    if (line->explain_dir)
        TRY(add_explain_hook(&self, line));
    line->json |= line->features;
    TRY(job_for_model(line, RN_JOB_PREDICT, (rn_texts){defaults, COUNT(defaults)}, &job));
    job.inputs = (rn_texts){line->operands.items + 1, (int64_t)line->operands.count - 1};
    job.wants_features = line->features;
    job.take_answers = take_answers;
    job.context = &self;
    rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        status = predict(line, &self, run);
    run_close(run);
    sorter_close(&self.sorter);
    json_decref(self.columns);
    return status;
}

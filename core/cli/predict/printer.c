#include "core/cli/predict/printer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* A longer label or number pushes its path aside. */
enum { WIDEST_LABELS = 40, FIELD_WIDTH = 6, NUMBER_WIDTH = 10, TIME_WIDTH = 9 };

printer printer_for(const command_line *line, const rn_run_info *run)
{
    printer self = {line, run, .label_width = width_of("label")};

    for (int64_t c = 0; c < run->classes; c++)
        self.label_width = MAX(self.label_width, MIN(width_of(run->class_names[c]), WIDEST_LABELS));
    return self;
}

void printer_close(printer *self)
{
    json_decref(self->columns);
}

/* ---- Cells ---- */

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

/* Times are given to the millisecond. */
static double rounded(double seconds)
{
    return round(seconds * 1000) / 1000;
}

/* How many of the ranked classes get a score. */
static int64_t count_scored(const printer *self, const answer *answer)
{
    return self->line->top ? MIN(self->line->top, answer->count) : answer->count;
}

/* ---- JSON ---- */

static json_t *start_object(const answer *answer)
{
    json_t *object = json_pack("{so}", "path", json_text(answer->path));

    if (answer->window)
        json_object_update_new(object, json_pack("{so so}", "start",
                                                 json_value(rounded(answer->window->start)), "end",
                                                 json_value(rounded(answer->window->end))));
    return object;
}

static json_t *class_as_json(const rn_prediction *one)
{
    return json_pack("{ss so}", "label", one->label, "score", json_value(one->score));
}

static json_t *classes_as_json(const printer *self, const answer *answer)
{
    json_t *object = class_as_json(answer->top), *top = json_array();

    for (int64_t i = 0; i < answer->count; i++)
        json_array_append_new(top, class_as_json(&answer->top[i]));
    json_object_update_new(object,
                           json_pack("{sI so}", "views", (json_int_t)self->run->views, "top", top));
    return object;
}

static json_t *scores_by_name(const printer *self, const answer *answer)
{
    json_t *scores = json_object();

    for (int64_t i = 0; i < count_scored(self, answer); i++)
        json_object_set_new(scores, answer->top[i].label, json_value(answer->top[i].score));
    return scores;
}

static json_t *tags_as_json(const printer *self, const answer *answer)
{
    json_t *labels = json_array();

    for (int64_t i = 0; i < answer->given; i++)
        json_array_append_new(labels, json_string(answer->top[i].label));
    return json_pack("{so so sI}", "labels", labels, "scores", scores_by_name(self, answer),
                     "views", (json_int_t)self->run->views);
}

static json_t *numbers_as_json(const printer *self, const answer *answer)
{
    return json_pack("{so sI}", "values", scores_by_name(self, answer), "views",
                     (json_int_t)self->run->views);
}

static void print_as_json(const printer *self, const answer *answer)
{
    const int64_t task = self->run->task;
    json_t *object = start_object(answer);

    if (answer->count)
        json_object_update_new(object, task == RN_REGRESSION    ? numbers_as_json(self, answer)
                                       : task == RN_MULTI_LABEL ? tags_as_json(self, answer)
                                                                : classes_as_json(self, answer));
    json_object_update(object, answer->fields);
    if (self->line->features)
        json_object_set_new(object, "features", as_array(&answer->features));
    print_json(object);
    json_decref(object);
}

/* ---- CSV ---- */

static void print_csv_heading(const printer *self, const answer *first)
{
    fputs(first->window ? "path,start,end" : "path", stdout);
    if (self->run->task != RN_REGRESSION)
        fputs(self->run->task == RN_MULTI_LABEL ? ",label,score,rank,given" : ",label,score,rank",
              stdout);
    for (int64_t c = 0; self->run->task == RN_REGRESSION && c < self->run->classes; c++) {
        putchar(',');
        print_csv_cell(self->run->class_names[c]);
    }
    print_further_columns(self, NULL, true);
    puts(self->shows_errors ? ",error" : "");
}

static void start_csv_row(const answer *answer)
{
    print_csv_cell(answer->path);
    if (answer->window)
        printf(",%.3f,%.3f", answer->window->start, answer->window->end);
}

static void print_csv_class(const rn_prediction *one)
{
    putchar(',');
    print_csv_cell(one->label);
    printf(",%.9g", one->score);
}

static void end_csv_row(const printer *self, const answer *answer)
{
    print_further_columns(self, answer->fields, false);
    puts(self->shows_errors ? "," : "");
}

static void print_csv_error(const printer *self, const char *path, const char *error)
{
    const int64_t task = self->run->task;
    const int64_t blanks = task == RN_REGRESSION    ? self->run->classes
                           : task == RN_MULTI_LABEL ? 4
                                                    : 3;

    print_csv_cell(path);
    for (int64_t i = 0; i < blanks; i++)
        putchar(',');
    print_further_columns(self, NULL, false);
    putchar(',');
    print_csv_cell(error);
    putchar('\n');
}

static void print_csv_numbers(const printer *self, const answer *answer)
{
    start_csv_row(answer);
    for (int64_t i = 0; i < answer->count; i++)
        printf(",%.9g", answer->top[i].score);
    end_csv_row(self, answer);
}

static void print_csv_classes(const printer *self, const answer *answer)
{
    for (int64_t rank = 0; rank < count_scored(self, answer); rank++) {
        start_csv_row(answer);
        print_csv_class(&answer->top[rank]);
        printf(",%" PRId64, rank + 1);
        if (self->run->task == RN_MULTI_LABEL)
            fputs(rank < answer->given ? ",yes" : ",no", stdout);
        end_csv_row(self, answer);
    }
}

/* ---- The table ---- */

/* Under --top, the table has tags that the sample lacks too. */
static bool has_given_column(const printer *self)
{
    return self->run->task == RN_MULTI_LABEL && self->line->top;
}

static int number_width(const char *name)
{
    return MAX(NUMBER_WIDTH, width_of(name));
}

static void print_table_heading(const printer *self, const answer *first)
{
    if (first->window)
        printf("%*s  %*s  ", TIME_WIDTH, "start", TIME_WIDTH, "end");
    if (self->run->task != RN_REGRESSION)
        printf("score   %-*s  %s", self->label_width, "label",
               has_given_column(self) ? "given  " : "");
    for (int64_t c = 0; self->run->task == RN_REGRESSION && c < self->run->classes; c++)
        print_padded(self->run->class_names[c], number_width(self->run->class_names[c]));
    print_further_columns(self, NULL, true);
    puts("path");
}

static void start_row(const answer *answer)
{
    if (answer->window)
        printf("%*.3f  %*.3f  ", TIME_WIDTH, answer->window->start, TIME_WIDTH,
               answer->window->end);
}

static void end_row(const printer *self, const answer *answer)
{
    print_further_columns(self, answer->fields, false);
    write_printable(stdout, answer->path);
    putchar('\n');
}

static void print_number_row(const printer *self, const answer *answer)
{
    start_row(answer);
    for (const rn_prediction *one = answer->top; one < answer->top + answer->count; one++)
        printf("%-*.6g  ", number_width(one->label), one->score);
    end_row(self, answer);
}

static void print_class_rows(const printer *self, const answer *answer)
{
    const int64_t rows = self->line->top ? count_scored(self, answer) : answer->given;

    for (int64_t rank = 0; rank < rows; rank++) {
        start_row(answer);
        printf("%.4f  ", answer->top[rank].score);
        print_padded(answer->top[rank].label, self->label_width);
        if (has_given_column(self))
            print_padded(rank < answer->given ? "yes" : "no", width_of("given"));
        end_row(self, answer);
    }
    if (rows == 0) { /* a sample with no tag */
        start_row(answer);
        printf("-       %-*s  ", self->label_width, "-");
        end_row(self, answer);
    }
}

static void mention_lists(const printer *self)
{
    const listener terminal = {show_message, NULL};
    const char *name;
    json_t *value;

    json_object_foreach(self->columns, name, value)
        if (json_is_array(value) && (self->line->csv || !same(name, "sorted_to")))
            tell(&terminal, RN_INFO, "the field %s is a list, which only --json shows", name);
}

bool needs_heading(const printer *self)
{
    return !self->line->json && !self->columns;
}

void print_heading(printer *self, const answer *answer)
{
    self->columns = json_incref(answer->fields);
    mention_lists(self);
    (self->line->csv ? print_csv_heading : print_table_heading)(self, answer);
}

void print_error(const printer *self, const char *path, const char *error)
{
    if (self->line->json) {
        json_t *object = json_pack("{so so}", "path", json_text(path), "error", json_text(error));

        print_json(object);
        json_decref(object);
    } else if (self->line->csv) {
        print_csv_error(self, path, error);
    } else {
        fputs("error   ", stdout);
        print_padded(error, 0);
        write_printable(stdout, path);
        putchar('\n');
    }
}

void print_answer(printer *self, const answer *answer)
{
    const bool is_csv = self->line->csv;

    if (self->line->json) {
        print_as_json(self, answer);
        return;
    }
    if (needs_heading(self))
        print_heading(self, answer);
    if (self->run->task == RN_REGRESSION)
        (is_csv ? print_csv_numbers : print_number_row)(self, answer);
    else
        (is_csv ? print_csv_classes : print_class_rows)(self, answer);
}

/* ---- Events ---- */

static void print_vtt_time(double seconds)
{
    const long long ms = llround(seconds * 1000);

    printf("%02lld:%02lld:%02lld.%03lld", ms / 3600000, ms / 60000 % 60, ms / 1000 % 60, ms % 1000);
}

/* A player would take a tag in the label for markup, and an arrow for the next cue. */
static void print_cue(const answer *event)
{
    char *shown = printable(event->top->label);

    putchar('\n');
    print_vtt_time(event->window->start);
    fputs(" --> ", stdout);
    print_vtt_time(event->window->end);
    putchar('\n');
    for (const char *c = shown; c && *c; c++)
        printf(*c == '&' ? "&amp;" : *c == '<' ? "&lt;" : *c == '>' ? "&gt;" : "%c", *c);
    puts(is_unknown(event) ? " (unknown)" : "");
    free(shown);
}

void print_event_heading(const printer *self)
{
    if (self->line->vtt)
        puts("WEBVTT");
    else if (self->line->csv)
        puts(self->columns ? "path,start,end,label,score,known" : "path,start,end,label,score");
    else if (!self->line->json)
        print_table_heading(self, &(answer){.window = &(stretch){0}});
}

void print_event(const printer *self, const answer *event)
{
    if (self->line->vtt) {
        print_cue(event);
    } else if (self->line->json) {
        json_t *object = start_object(event);

        json_object_update_new(object, class_as_json(event->top));
        json_object_update(object, event->fields);
        print_json(object);
        json_decref(object);
    } else if (self->line->csv) {
        start_csv_row(event);
        print_csv_class(event->top);
        end_csv_row(self, event);
    } else {
        print_class_rows(self, event);
    }
}

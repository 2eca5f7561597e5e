#include "suspects.h"

#include "folder.h"
#include "samples.h"
#include "text.h"
#include "verdicts.h"

#include <csv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_SUSPECTS = 50000, FIELDS = sizeof(suspect) / sizeof(double) };

static bool is_disputed(const suspect *self)
{
    return self->suggested != self->label;
}

static int most_suspect_first(const void *a, const void *b)
{
    const suspect *one = a, *other = b;

    return is_disputed(one) != is_disputed(other)   ? is_disputed(other) - is_disputed(one)
           : one->label_score != other->label_score ? COMPARE(one->label_score, other->label_score)
                                                    : COMPARE(one->sample, other->sample);
}

static bool is_below(double index, int64_t end)
{
    return index >= 0 && index < (double)end;
}

static bool is_sound(const rn_run_info *run, const suspect *self)
{
    if (run->task != RN_SINGLE_LABEL)
        return is_below(self->miss.sample, run->samples[RN_TRAIN]) &&
               is_below(self->miss.class, run->classes) &&
               isfinite(self->miss.label + self->miss.answer);
    return is_below(self->sample, run->samples[RN_TRAIN]) && is_below(self->label, run->classes) &&
           is_below(self->suggested, run->classes) && self->label_score >= 0 && self->score >= 0;
}

static rn_status make_room(rn_hook *hook, suspects *self, int64_t count)
{
    suspect *room = reallocarray(self->ranked, (size_t)count + 1, sizeof *room);

    if (!room)
        return rn_fail(hook, "out of memory");
    self->ranked = room;
    return RN_OK;
}

static rn_tensor as_tensor(const suspects *self)
{
    return rn_array(self->ranked, RN_F64, 2, (int64_t[]){self->count, FIELDS});
}

rn_status suspects_keep(rn_hook *hook, const suspects *self)
{
    const rn_tensor rows = as_tensor(self);

    return self->ranked ? rn_keep(hook, "suspects", &rows) : RN_OK;
}

rn_status suspects_restore(rn_hook *hook, suspects *self)
{
    const rn_tensor *saved = rn_saved(hook, "suspects");

    if (!saved || saved->rank != 2 || saved->shape[0] > MAX_SUSPECTS || saved->shape[1] != FIELDS)
        return RN_OK;
    RN_TRY(make_room(hook, self, saved->shape[0]));
    self->count = saved->shape[0];
    const rn_tensor rows = as_tensor(self);

    RN_TRY(rn_copy(hook, &rows, saved));
    for (int64_t i = 0; i < self->count; i++)
        if (!is_sound(hook->run, &self->ranked[i]))
            self->count = i;
    return RN_OK;
}

void suspects_close(suspects *self)
{
    free(self->ranked);
    json_decref(self->shown);
}

/* NULL if the model agrees with the label. */
static json_t *row_of(const rn_run_info *run, const suspect *one)
{
    if (run->task != RN_SINGLE_LABEL)
        return one->miss.gap > 0 ? miss_row(run, &one->miss) : NULL;
    if (!is_disputed(one))
        return NULL;
    json_t *row = mistake_row(run, &(verdict){(int64_t)one->sample, (int32_t)one->label,
                                              (int32_t)one->suggested, one->score});

    json_object_set_new(row, "label_score", json_real(one->label_score));
    return row;
}

static json_t *first_rows(const rn_run_info *run, const suspects *self)
{
    json_t *rows = json_array(), *row;

    for (int64_t i = 0; i < self->count && i < gallery_size(run); i++)
        if ((row = row_of(run, &self->ranked[i])))
            json_array_append_new(rows, row);
    return rows;
}

json_t *suspects_shown(rn_hook *hook, suspects *self)
{
    if (!self->shown) {
        json_t *rows = first_rows(hook->run, self);

        self->shown = show_mistakes(hook, RN_TRAIN, rows);
        json_decref(rows);
    }
    return self->shown;
}

/* A spreadsheet would run a cell that starts like a formula, and a terminal a control character. */
static void put_cell(FILE *file, const char *text)
{
    json_t *valid = clipped_text(text, PATH_MAX);
    char cell[PATH_MAX + 16];

    snprintf(cell, sizeof cell, "%s%s", *text && strchr("=+-@", *text) ? "'" : "",
             valid ? json_string_value(valid) : "");
    for (char *byte = cell; *byte; byte++)
        if ((uint8_t)*byte < ' ')
            *byte = '?';
    csv_fwrite(file, cell, strlen(cell));
    fputc(',', file);
    json_decref(valid);
}

typedef struct table {
    rn_hook *hook;
    const suspects *suspects;
} table;

static void put_row(FILE *file, rn_hook *hook, const suspect *one)
{
    const char *const *names = hook->run->class_names;

    put_cell(file, rn_sample_path(hook, RN_TRAIN, (int64_t)one->sample));
    if (hook->run->task == RN_SINGLE_LABEL) {
        put_cell(file, names[(int64_t)one->label]);
        put_cell(file, names[(int64_t)one->suggested]);
        fprintf(file, "%.6g,%.6g\n", one->label_score, one->score);
    } else {
        put_cell(file, names[(int64_t)one->miss.class]);
        fprintf(file, "%.7g,%.6g\n", one->miss.label, one->miss.answer);
    }
}

static bool put_table(FILE *file, const void *content)
{
    static const char *const headings[] = {[RN_SINGLE_LABEL] =
                                               "path,label,suggested,label_score,score\n",
                                           [RN_MULTI_LABEL] = "path,tag,label,score\n",
                                           [RN_REGRESSION] = "path,column,label,predicted\n"};
    const table *self = content;

    fputs(headings[self->hook->run->task], file);
    for (int64_t i = 0; i < self->suspects->count; i++)
        put_row(file, self->hook, &self->suspects->ranked[i]);
    return !ferror(file);
}

static void write_table(rn_hook *hook, const suspects *self)
{
    const path file = path_to(hook, SUSPECTS_FILE);
    const int error = replace_file(file.text, put_table, &(table){hook, self});

    if (error)
        rn_log(hook, RN_WARNING, "cannot write %s: %s; the run goes on without it", file.text,
               strerror(error));
}

/* Both return how many they have ranked. */
static int64_t rank_labels(const rn_run_info *run, const rn_held_out *answers, suspect *ranked)
{
    int64_t count = 0;

    for (int64_t i = 0; i < run->samples[RN_TRAIN]; i++) {
        ranked[count] = (suspect){{(double)i, run->labels[RN_TRAIN][i], answers[i].predicted,
                                   answers[i].label_score, answers[i].score}};
        count += is_sound(run, &ranked[count]);
    }
    qsort(ranked, (size_t)count, sizeof *ranked, most_suspect_first);
    return count;
}

static int64_t rank_values(rn_hook *hook, const float *values, suspect *ranked)
{
    _Static_assert(sizeof(miss) == sizeof(suspect), "a row of suspects is a row of misses");
    sheet sheet;

    if (open_held_out_sheet(hook, values, &sheet) == RN_OK)
        rank_misses(&sheet, (miss *)ranked);
    close_sheet(&sheet);
    return sheet.count;
}

rn_status suspects_rank(rn_hook *hook, suspects *self, const void *answers)
{
    RN_TRY(make_room(hook, self, hook->run->samples[RN_TRAIN]));
    const int64_t count = hook->run->task == RN_SINGLE_LABEL
                              ? rank_labels(hook->run, answers, self->ranked)
                              : rank_values(hook, answers, self->ranked);

    self->count = count < MAX_SUSPECTS ? count : MAX_SUSPECTS;
    json_decref(self->shown);
    self->shown = NULL;
    if (count)
        write_table(hook, self);
    return make_room(hook, self, self->count);
}

/* A file that is there may have the user's notes in it, so it stays. */
rn_status suspects_mention(rn_hook *hook, const suspects *self)
{
    const path file = path_to(hook, SUSPECTS_FILE);
    struct stat status;

    if (!self->count)
        return RN_OK;
    if (stat(file.text, &status) != 0 || !status.st_size)
        write_table(hook, self);
    return rn_run_folder(hook)->mention(hook, "review", SUSPECTS_FILE);
}

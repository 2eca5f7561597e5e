/* What the samples add up to: counts, ranges, and the findings about files and classes. */
#include "check_data.h"

#include <runner/private/instances.h>

#include <math.h>
#include <string.h>

enum { IMBALANCE = 10 };

typedef int64_t class_size[RN_SPLITS]; /* readable samples */

void add_finding(audit *self, bool spoils, const char *kind, const char *summary, json_t *rows)
{
    if (json_array_size(rows))
        json_array_append_new(self->findings,
                              json_pack("{ss ss ss sO}", "severity", spoils ? "error" : "warning",
                                        "kind", kind, "summary", summary, "items", rows));
    json_decref(rows);
}

json_t *sample_row(const audit *self, const sample *sample)
{
    return json_pack("{ss so so}", "split", self->data->splits[sample->split].name, "label",
                     label_text(self, sample), "path",
                     self->host->path(self->data, sample->split, sample->index));
}

static void add_remark(const audit *self, json_t *rows, const sample *sample, const char *remark)
{
    json_t *row = sample_row(self, sample);
    const json_t *path = json_object_get(row, "path");
    const size_t length = json_string_length(path);

    if (length && strncmp(remark, json_string_value(path), length) == 0 &&
        strncmp(remark + length, ": ", 2) == 0)
        remark += length + 2;
    json_object_set_new(row, "reason", self->host->text(remark));
    json_array_append_new(rows, row);
}

static void judge_splits(audit *self)
{
    for (const rn_audit_split *split = self->data->splits; split < self->data->splits + RN_SPLITS;
         split++)
        if (split->fault)
            add_finding(self, true, "unusable_split", "A split cannot be opened",
                        json_pack("[{ss so}]", "split", split->name, "reason",
                                  self->host->text(split->fault)));
}

static void judge_omissions(audit *self)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < self->data->omitted_count; i++) {
        const rn_omission *one = &self->data->omitted[i];

        json_array_append_new(
            rows, json_pack("{ss so so}", "split", self->data->splits[one->split].name, "path",
                            self->host->text(one->path), "reason", self->host->text(one->reason)));
    }
    add_finding(self, false, "passed_over", "What looks like a sample, and is none", rows);
}

static void judge_files(audit *self)
{
    json_t *faults = json_array(), *notices = json_array(), *padded = json_array();

    for (const sample *sample = self->samples; sample < self->end; sample++) {
        if (sample->fault)
            add_remark(self, faults, sample, sample->fault);
        else if (sample->length.padded)
            json_array_append_new(padded, sample_row(self, sample));
        if (sample->notice)
            add_remark(self, notices, sample, sample->notice);
    }
    add_finding(self, !self->data->skips, "unreadable",
                self->data->skips ? "Unreadable files, which a run will skip" : "Unreadable files",
                faults);
    add_finding(self, false, "converted", "Files that change on the way in", notices);
    add_finding(self, false, "short_clips", "Clips so short that frames will repeat", padded);
}

typedef struct range {
    double least, most;
} range;

static void widen(range *range, double value)
{
    if (value > 0)
        *range = (struct range){range->most ? fmin(range->least, value) : value,
                                fmax(range->most, value)};
}

static json_t *split_row(const audit *self, int split)
{
    enum { MEASURES = 4, OF_PICTURES = 2 };
    static const char *const measures[MEASURES] = {"height", "width", "frames", "seconds"};
    const size_t kinds = self->data->clips ? MEASURES : OF_PICTURES;
    const bool has_tags = self->data->task == RN_MULTI_LABEL;
    range ranges[MEASURES] = {0};
    json_int_t unreadable = 0, untagged = 0;

    for (const sample *sample = self->samples; sample < self->end; sample++) {
        const double values[] = {(double)sample->height, (double)sample->width,
                                 (double)sample->length.frames,
                                 round(sample->length.seconds * 1000) / 1000};

        unreadable += sample->split == split && sample->fault;
        untagged += sample->split == split && has_tags && !target_of(self, sample)->count;
        for (size_t i = 0; i < kinds && sample->split == split && !sample->fault; i++)
            widen(&ranges[i], values[i]);
    }
    json_t *row = json_pack("{ss sI sI}", "split", self->data->splits[split].name, "samples",
                            (json_int_t)self->data->splits[split].count, "unreadable", unreadable);

    if (has_tags)
        json_object_set_new(row, "untagged", json_integer(untagged));
    for (size_t i = 0; i < kinds; i++)
        json_object_set_new(row, measures[i],
                            ranges[i].most ? json_pack("[oo]", self->host->number(ranges[i].least),
                                                       self->host->number(ranges[i].most))
                                           : json_null());
    return row;
}

static json_t *class_row(const audit *self, const class_size *sizes, int64_t label)
{
    json_t *row = json_pack("{so}", "class", self->host->text(self->data->classes.items[label]));

    for (int split = 0; split < RN_SPLITS; split++)
        if (self->data->splits[split].is_open)
            json_object_set_new(row, self->data->splits[split].name,
                                json_integer(sizes[label][split]));
    return row;
}

static void judge_classes(audit *self, const class_size *sizes, const json_t *rows)
{
    json_t *unknown = json_array(), *untrained = json_array(), *missing = json_array();

    for (size_t label = 0; label < (size_t)self->data->classes.count; label++) {
        const int64_t *size = sizes[label];
        json_t *row = json_array_get(rows, label);
        bool is_missing = false;

        for (int split = 0; split < RN_SPLITS; split++)
            is_missing |= self->data->splits[split].is_open && !size[split];
        if ((int64_t)label >= self->data->model_classes)
            json_array_append(unknown, row);
        else if (self->first_split == RN_TRAIN && !size[RN_TRAIN] && size[RN_VAL] + size[RN_TEST])
            json_array_append(untrained, row);
        else if (is_missing)
            json_array_append(missing, row);
    }
    add_finding(self, true, "unknown_classes", "Labels that are not among the model's classes",
                unknown);
    add_finding(self, true, "untrained_classes", "Classes that are scored, but never trained on",
                untrained);
    add_finding(self, false, "missing_classes", "Classes that a split lacks", missing);
}

/* The largest training class over the smallest, of those that have samples. */
static double judge_balance(audit *self, const class_size *sizes, const json_t *rows)
{
    const bool has_tags = self->data->task == RN_MULTI_LABEL;
    size_t smallest = 0, largest = 0, present = 0;

    for (size_t label = 0; label < (size_t)self->data->model_classes; label++) {
        const int64_t size = sizes[label][RN_TRAIN];

        if (size && (!present++ || size < sizes[smallest][RN_TRAIN]))
            smallest = label;
        largest = size > sizes[largest][RN_TRAIN] ? label : largest;
    }
    if (self->data->splits[RN_TRAIN].is_open && present < (has_tags ? 1U : 2U))
        add_finding(self, true, "too_few_classes",
                    has_tags ? "Training needs samples with a tag"
                             : "Training needs samples of two classes or more",
                    json_pack("[O]", json_array_get(rows, largest)));
    const double ratio =
        present ? (double)sizes[largest][RN_TRAIN] / (double)sizes[smallest][RN_TRAIN] : NAN;

    if (ratio >= IMBALANCE)
        add_finding(
            self, false, "imbalance", "Unbalanced training classes; see train.class_weights",
            json_pack("[OO]", json_array_get(rows, largest), json_array_get(rows, smallest)));
    return ratio;
}

static json_t *to_hundredths(const audit *self, double value)
{
    return self->host->number(round(value * 100) / 100);
}

/* Under data.flow, a value for each channel of the stack. */
static json_t *by_channel(const audit *self, const double *values)
{
    const int64_t count = self->measured ? self->data->channels * self->data->stack_depth : 0;
    json_t *list = json_array();

    for (int64_t c = 0; c < count; c++)
        json_array_append_new(list, to_hundredths(self, values[c % self->data->channels]));
    return list;
}

static void count_sample(const audit *self, const sample *sample, class_size *sizes)
{
    if (self->data->task == RN_SINGLE_LABEL)
        sizes[sample->label][sample->split]++;
    else
        for (int32_t i = 0; i < target_of(self, sample)->count; i++)
            sizes[target_of(self, sample)->tags[i]][sample->split]++;
}

/* Or the tags. NULL for lack of memory. */
static json_t *describe_classes(audit *self)
{
    class_size *counted = NEW(self, (size_t)self->data->classes.count, class_size);
    const class_size *sizes = (const class_size *)counted;

    if (!counted)
        return NULL;
    json_t *classes = json_array();

    for (const sample *sample = self->samples; sample < self->end; sample++)
        if (!sample->fault)
            count_sample(self, sample, counted);
    for (size_t label = 0; label < (size_t)self->data->classes.count; label++)
        json_array_append_new(classes, class_row(self, sizes, (int64_t)label));
    judge_classes(self, sizes, classes);
    json_t *imbalance = to_hundredths(self, judge_balance(self, sizes, classes));

    return json_pack("{so so}", "classes", classes, "imbalance", imbalance);
}

rn_status describe_data(audit *self, json_t *report)
{
    json_t *splits = json_array();

    for (int split = 0; split < RN_SPLITS; split++)
        if (self->data->splits[split].is_open)
            json_array_append_new(splits, split_row(self, split));
    judge_splits(self);
    judge_files(self);
    judge_omissions(self);
    json_t *figures[] = {
        json_pack("{ss so}", "task", task_name(&(rn_run_info){.task = self->data->task}), "splits",
                  splits),
        self->data->task == RN_REGRESSION ? json_pack("{so}", "columns", describe_columns(self))
                                          : describe_classes(self),
        json_pack("{so so}", "mean", by_channel(self, self->mean), "std",
                  by_channel(self, self->std))};
    int failures = 0;

    for (size_t i = 0; i < sizeof figures / sizeof(json_t *); i++)
        failures += json_object_update_new(report, figures[i]) != 0;
    return failures ? rn_fail(self, "out of memory") : RN_OK;
}

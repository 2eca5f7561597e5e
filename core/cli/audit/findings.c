/* What the samples add up to: counts, ranges, and the findings about files and classes. */
#include "core/cli/audit/audit.h"

#include "core/data/sampling.h"

#include <limits.h>
#include <math.h>

enum { IMBALANCE = 10 };

typedef int64_t class_size[SPLITS]; /* readable samples */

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
    char name[PATH_MAX + 32];

    dataset_name(&self->splits[sample->split], sample->index, name, sizeof name);
    return json_pack("{ss so so}", "split", split_names[sample->split], "label",
                     json_text(self->classes.items[sample->label]), "path", json_text(name));
}

static void add_remark(const audit *self, json_t *rows, const sample *sample, const char *remark)
{
    json_t *row = sample_row(self, sample);
    const char *rest = after_prefix(remark, string_at(row, "path"));

    json_object_set_new(row, "reason",
                        json_text(rest && after_prefix(rest, ": ") ? rest + 2 : remark));
    json_array_append_new(rows, row);
}

static void judge_files(audit *self)
{
    json_t *faults = json_array(), *notices = json_array(), *padded = json_array();

    EACH(sample, self->samples) {
        if (sample->fault)
            add_remark(self, faults, sample, sample->fault);
        else if (sample->length.padded)
            json_array_append_new(padded, sample_row(self, sample));
        if (sample->notice)
            add_remark(self, notices, sample, sample->notice);
    }
    add_finding(self, !self->skips, "unreadable",
                self->skips ? "Unreadable files, which a run will skip" : "Unreadable files",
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
    static const char *const measures[] = {"height", "width", "frames", "seconds"};
    const size_t shown = self->config.data.frames ? COUNT(measures) : 2;
    range ranges[COUNT(measures)] = {0};
    json_int_t unreadable = 0;

    EACH(sample, self->samples) {
        const double values[] = {(double)sample->height, (double)sample->width,
                                 (double)sample->length.frames,
                                 round(sample->length.seconds * 1000) / 1000};

        unreadable += sample->split == split && sample->fault;
        for (size_t i = 0; i < shown && sample->split == split && !sample->fault; i++)
            widen(&ranges[i], values[i]);
    }
    json_t *row =
        json_pack("{ss sI sI}", "split", split_names[split], "samples",
                  (json_int_t)dataset_size(&self->splits[split]), "unreadable", unreadable);

    for (size_t i = 0; i < shown; i++)
        json_object_set_new(row, measures[i],
                            ranges[i].most ? json_pack("[oo]", json_value(ranges[i].least),
                                                       json_value(ranges[i].most))
                                           : json_null());
    return row;
}

static json_t *class_row(const audit *self, const class_size *sizes, int64_t label)
{
    json_t *row = json_pack("{so}", "class", json_text(self->classes.items[label]));

    for (int split = 0; split < SPLITS; split++)
        if (self->splits[split].path)
            json_object_set_new(row, split_names[split], json_integer(sizes[label][split]));
    return row;
}

static void judge_classes(audit *self, const class_size *sizes, const json_t *rows)
{
    json_t *unknown = json_array(), *untrained = json_array(), *missing = json_array();

    for (size_t label = 0; label < self->classes.count; label++) {
        const int64_t *size = sizes[label];
        json_t *row = json_array_get(rows, label);
        bool is_missing = false;

        for (int split = 0; split < SPLITS; split++)
            is_missing |= self->splits[split].path && !size[split];
        if ((int64_t)label >= self->model_classes)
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
    size_t smallest = 0, largest = 0, present = 0;

    for (size_t label = 0; label < (size_t)self->model_classes; label++) {
        const int64_t size = sizes[label][RN_TRAIN];

        if (size && (!present++ || size < sizes[smallest][RN_TRAIN]))
            smallest = label;
        largest = size > sizes[largest][RN_TRAIN] ? label : largest;
    }
    if (self->first_split == RN_TRAIN && present < 2)
        add_finding(self, true, "too_few_classes", "Training needs samples of two classes or more",
                    json_pack("[O]", json_array_get(rows, largest)));
    const double ratio =
        present ? (double)sizes[largest][RN_TRAIN] / (double)sizes[smallest][RN_TRAIN] : NAN;

    if (ratio >= IMBALANCE)
        add_finding(
            self, false, "imbalance", "Unbalanced training classes; see train.class_weights",
            json_pack("[OO]", json_array_get(rows, largest), json_array_get(rows, smallest)));
    return ratio;
}

static json_t *to_hundredths(double value)
{
    return json_value(round(value * 100) / 100);
}

/* Under data.flow, a value for each channel of the stack. */
static json_t *by_channel(const audit *self, const double *values)
{
    const int64_t count = self->measured ? self->channels * stack_depth(&self->config.data) : 0;
    json_t *list = json_array();

    for (int64_t c = 0; c < count; c++)
        json_array_append_new(list, to_hundredths(values[c % self->channels]));
    return list;
}

rn_status describe_data(audit *self, json_t *report)
{
    class_size *counted = NEW(self->pool, self->classes.count, class_size);
    const class_size *sizes = (const class_size *)counted;

    NEED(counted);
    json_t *splits = json_array(), *classes = json_array();

    EACH(sample, self->samples)
        counted[sample->label][sample->split] += !sample->fault;
    for (int split = 0; split < SPLITS; split++)
        if (self->splits[split].path)
            json_array_append_new(splits, split_row(self, split));
    for (size_t label = 0; label < self->classes.count; label++)
        json_array_append_new(classes, class_row(self, sizes, (int64_t)label));
    judge_files(self);
    judge_classes(self, sizes, classes);
    json_t *imbalance = to_hundredths(judge_balance(self, sizes, classes));

    NEED(json_object_update_new(report, json_pack("{so so so so so}", "splits", splits, "classes",
                                                  classes, "imbalance", imbalance, "mean",
                                                  by_channel(self, self->mean), "std",
                                                  by_channel(self, self->std))) == 0);
    return RN_OK;
}

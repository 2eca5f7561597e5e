/* What the model is to answer with, and for numbers, the scale on which it learns them. */
#include "../vision.h"

#include "../index/targets.h"

#include <inttypes.h>
#include <math.h>

/* The gap between two floats, as a part of a column's deviation. */
static const double noticeable_step = 0.01, ruinous_step = 0.25;

#define TASKS "single_label, multi_label, regression"

rn_status adopt_task(vision *self, const rn_source_job *job)
{
    const rn_stored_data *stored = &job->stored;
    const char *recorded = json_string_value(json_object_get(stored->preprocessing, "task"));
    const int32_t task = recorded ? position_in(TASKS, recorded) : RN_SINGLE_LABEL;

    if (!stored->preprocessing || !stored->classes.count)
        return RN_OK;
    if (task < 0)
        return refuse("%s is for the task '%s', which this runner lacks; upgrade it", stored->path,
                      recorded);
    /* A resume must choose its columns as the run did, which was before it knew the task. */
    if (job->kind == RN_JOB_TEST || job->kind == RN_JOB_PREDICT || task == RN_SINGLE_LABEL)
        settle_task(&self->readers, task);
    if (self->source->task != task && self->source->task != TASK_UNSETTLED)
        return refuse("%s was trained with data.task = %s, not %s", stored->path,
                      name_of_task(task), name_of_task(self->source->task));
    return RN_OK;
}

column_summary summarise_column(const dataset *data, int64_t column)
{
    const double count = (double)dataset_size(data);
    column_summary self = {.least = INFINITY, .most = -INFINITY};

    EACH(record, data->records) {
        const double value = target_of(data, record)->numbers[column];

        self.least = fmin(self.least, value);
        self.most = fmax(self.most, value);
        self.mean += value;
    }
    self.mean = self.least == self.most ? self.least : self.mean / count;
    EACH(record, data->records)
        self.std += pow(target_of(data, record)->numbers[column] - self.mean, 2);
    self.std = sqrt(self.std / count);
    return self;
}

/* From the key, or else as the model recorded it. Without either, `values` stay as they are. */
static rn_status take_given(const vision *self, const rn_stored_data *stored, const char *key,
                            rn_reals given, double *values)
{
    const json_t *recorded = json_object_get(stored->preprocessing, key);
    const int64_t count = self->source->classes.count;

    if (given.count > 1 && given.count != count)
        return refuse("%s: data.%s has %" PRId64 " values, and there are %" PRId64 " columns",
                      place_of_key(self, key), key, given.count, count);
    for (int64_t c = 0; c < count; c++)
        if (given.count)
            values[c] = given.items[c % given.count];
        else if (recorded)
            values[c] = json_number_value(json_array_get(recorded, (size_t)c));
    return RN_OK;
}

rn_status settle_scale(vision *self, const rn_source_job *job)
{
    const data_settings *data = &self->settings;
    const dataset *train = &self->splits[RN_TRAIN];
    const int64_t count = self->source->classes.count;

    if (self->source->task != RN_REGRESSION)
        return data->target_mean.count || data->target_std.count
                   ? refuse("data.target_mean and data.target_std are for data.task = regression")
                   : RN_OK;
    double *mean = NEW(self->source->pool, 2 * count, double), *std = mean;

    NEED(mean);
    std += count;
    for (int64_t c = 0; c < count; c++) {
        const column_summary found = train->path ? summarise_column(train, c) : (column_summary){0};

        /* The targets are floats, and a constant one must come out as exactly 0. */
        mean[c] = found.std > 0 ? found.mean : (float)found.mean;
        std[c] = found.std > 0 ? found.std : 1;
    }
    TRY(take_given(self, &job->stored, "target_mean", data->target_mean, mean));
    TRY(take_given(self, &job->stored, "target_std", data->target_std, std));
    for (int64_t c = 0; c < count; c++)
        if (!(std[c] > 0))
            return refuse("%s records a target_std that is not above 0", job->stored.path);
    self->source->target_mean = mean;
    self->source->target_std = std;
    return RN_OK;
}

rn_status check_columns(const vision *self)
{
    const rn_texts names = self->source->classes;

    for (int64_t c = 0; c < names.count; c++) {
        const column_summary found = summarise_column(&self->splits[RN_TRAIN], c);
        const float largest = (float)fmax(fabs(found.least), fabs(found.most));
        const double step = nextafterf(largest, INFINITY) - largest;

        if (found.least == found.most)
            tell(&self->listener, RN_WARNING, "'%s' is %.9g in every training sample",
                 names.items[c], found.least);
        else if (step > noticeable_step * found.std) {
            explain("'%s' varies by %.3g around %.15g, where a model's numbers come in steps of "
                    "%.3g: subtract about that mean from the column",
                    names.items[c], found.std, found.mean, step);
            if (step > ruinous_step * found.std)
                return RN_INVALID;
            tell(&self->listener, RN_WARNING, "%s", reason());
            forget_reason();
        }
    }
    return RN_OK;
}

void vision_targets(const rn_source *source, int32_t split, int64_t sample, float *row)
{
    const dataset *data = &((const vision *)source->state)->splits[split];
    const target *target = target_of(data, &data->records.items[sample]);

    for (int32_t i = 0; i < target->count; i++)
        if (source->task == RN_MULTI_LABEL)
            row[target->tags[i]] = 1;
        else
            row[i] = (float)target->numbers[i];
}

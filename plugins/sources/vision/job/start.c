/* What a job checks and says of its data before the first step. */
#include "../vision.h"

#include <inttypes.h>

enum { CLASSES_NAMED = 20, LONGEST_NAME = 60 };

static rn_status check_classes(const vision *self)
{
    const dataset *train = &self->splits[RN_TRAIN];

    if (self->source->task == RN_REGRESSION)
        return check_columns(self);
    if (self->source->classes.count > 1 || self->source->task == RN_MULTI_LABEL)
        return RN_OK;
    explain("there is only one class, '%s', so every answer would be right",
            self->source->classes.items[0]);
    if (train->is_list || train->set_reader || is_supplied(train))
        return RN_INVALID;
    const size_t shared = shared_folder_length(train);

    EACH(record, train->records)
        if (!strchr(record->file + shared, '/')) {
            explain_further(
                "; data.train should hold a folder for each class, or be a list, unless "
                "data.label_pattern takes labels from the files' names");
            return RN_INVALID;
        }
    explain_further("; data.train may be a level too high: try %.*s", (int)shared - 1,
                    train->records.items->file);
    return RN_INVALID;
}

/* PyTorch's recipes give these for pixels that run from 0 to 1. */
static rn_status check_units(const vision *self)
{
    bool small_mean = true, small_std = true;

    for (int64_t c = 0; c < self->preprocessing.channels; c++) {
        small_mean &= self->preprocessing.mean[c] > 0 && self->preprocessing.mean[c] < 1;
        small_std &= self->preprocessing.std[c] < 1;
    }
    if (self->settings.faint || !(small_std || (small_mean && !self->settings.std.count)))
        return RN_OK;
    return refuse("a %s of %g is in 0-1 units, but pixels run from 0 to 255: multiply mean and std "
                  "by 255, or set data.faint = yes if the pictures are really so faint",
                  small_std ? "std" : "mean",
                  small_std ? self->preprocessing.std[0] : self->preprocessing.mean[0]);
}

rn_status vision_check_start(const rn_source *source)
{
    TRY(check_classes(source->state));
    return check_units(source->state);
}

static void write_classes(const vision *self, const int64_t *counts, FILE *out)
{
    const int64_t classes = self->source->classes.count;
    int64_t fewest = INT64_MAX, most = 0;

    fprintf(out, "%" PRId64 " %s:", classes,
            self->source->task == RN_SINGLE_LABEL ? "classes"
            : classes == 1                        ? "tag"
                                                  : "tags");
    for (int64_t i = 0; i < classes; i++) {
        fewest = MIN(fewest, counts[i]);
        most = MAX(most, counts[i]);
        if (i < CLASSES_NAMED)
            fprintf(out, "%s %.*s (%" PRId64 ")", i ? "," : "", LONGEST_NAME,
                    self->source->classes.items[i], counts[i]);
    }
    if (classes > CLASSES_NAMED)
        fprintf(out, " and %" PRId64 " more, from %" PRId64 " to %" PRId64 " samples each",
                classes - CLASSES_NAMED, fewest, most);
}

/* Returns how many samples have no tag. */
static int64_t count_classes(const dataset *data, int64_t *counts)
{
    int64_t untagged = 0;

    EACH(record, data->records) {
        if (data->task == RN_SINGLE_LABEL) {
            counts[record->label]++;
            continue;
        }
        const target *target = target_of(data, record);

        untagged += !target->count;
        for (int32_t i = 0; i < target->count; i++)
            counts[target->tags[i]]++;
    }
    return untagged;
}

static void write_columns(const vision *self, FILE *out)
{
    const rn_texts names = self->source->classes;

    fprintf(out, "%" PRId64 " number%s to learn:", names.count, names.count == 1 ? "" : "s");
    for (int64_t c = 0; c < MIN(names.count, CLASSES_NAMED); c++) {
        const column_summary found = summarise_column(&self->splits[RN_TRAIN], c);

        fprintf(out, "%s %.*s (%.7g to %.7g)", c ? "," : "", LONGEST_NAME, names.items[c],
                found.least, found.most);
    }
    if (names.count > CLASSES_NAMED)
        fprintf(out, " and %" PRId64 " more", names.count - CLASSES_NAMED);
}

rn_status vision_announce(const rn_source *source)
{
    const vision *self = source->state;
    const listener *listener = source->listener;
    int64_t *counts = NEW(self->source->pool, self->source->classes.count, int64_t);
    const char *classes;
    draft draft;

    NEED(counts && draft_open(&draft));
    if (source->task == RN_REGRESSION)
        write_columns(self, draft.out);
    else {
        const int64_t untagged = count_classes(&self->splits[RN_TRAIN], counts);

        write_classes(self, counts, draft.out);
        if (untagged)
            fprintf(draft.out, "; no tag (%" PRId64 ")", untagged);
    }
    NEED(classes = draft_close(&draft, self->source->pool));
    tell(listener, RN_INFO, "%s", classes);
    tell(listener, RN_INFO, "%" PRId64 " samples to train on, and %" PRId64 " to validate on",
         source->splits[RN_TRAIN].count, source->splits[RN_VAL].count);
    if (self->splits[RN_VAL].also_trained)
        tell(listener, RN_WARNING,
             "%" PRId64 " of the validation samples are training samples too, so the scores will "
             "be too good; data.holdout sets samples aside",
             self->splits[RN_VAL].also_trained);
    return RN_OK;
}

void vision_announce_test(const rn_source *source, const rn_stored_data *stored)
{
    const char *key = vision_changed_preprocessing(source, stored->preprocessing);
    const rn_split_facts *scored = &source->splits[RN_TEST];

    if (key)
        tell(source->listener, RN_WARNING, "data.%s is not what %s was trained with", key,
             stored->path);
    if (scored->also_trained)
        tell(source->listener, RN_WARNING,
             "%" PRId64 " of the %" PRId64 " samples are training samples, so these scores are "
             "too good",
             scored->also_trained, scored->count);
}

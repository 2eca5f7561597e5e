/* Labels that would train without complaint, each as a class of its own, and mean something else.
 */
#include "labels.h"

#include "words.h"

#include <stdlib.h>
#include <xxhash.h>

#define IF_CLASSES "; if these are the names of classes, set data.verbatim_labels = yes"

static const char between_words[] = " ,+&/";

/* 0.34, 0,34, 1e-3 or 12% */
static bool is_amount(const char *name)
{
    const char *digits = name + (*name == '-' || *name == '+');
    const char *rest = digits + strspn(digits, "0123456789");

    if (*rest == '.' || *rest == ',') {
        const size_t decimals = strspn(rest + 1, "0123456789");

        if (!decimals || !rest[1 + decimals])
            return decimals;
        rest += 1 + decimals;
    }
    return rest > digits && (same(rest, "%") || (strchr("eE", *rest) && *rest && rest[1] &&
                                                 strchr("+-", rest[1]) && is_number(rest + 2)));
}

/* ImageNet's "tench, Tinca tinca" is one class, so a comma before a space proves nothing. */
static bool is_written_as_list(const char *name)
{
    const char *comma = strchr(name, ',');

    return strpbrk(name, ";|") || (comma && comma[1] != ' ') ||
           (*name == '[' && has_suffix(name, "]")) || (*name == '{' && has_suffix(name, "}")) ||
           after_prefix(name, "('") || (strchr(name, ' ') && !name[strspn(name, "0123456789-, ")]);
}

typedef struct census {
    const dataset *data;
    json_t *words;          /* a set */
    const label *extending; /* the first that is another with a word added */
} census;

/* Counts its words, and says whether they are several that are all labels themselves. */
static rn_status weigh(census *self, const label *label, bool *is_combination)
{
    const json_t *labels = self->data->label_numbers;
    size_t count = 0, known = 0;

    for (const char *word = label->name; *(word += strspn(word, between_words)); count++) {
        const size_t length = strcspn(word, between_words);

        known += json_object_getn(labels, word, length) != NULL;
        NEED(json_object_setn_new_nocheck(self->words, word, length, json_null()) == 0);
        word += length;
        if (*word && !self->extending &&
            json_object_getn(labels, label->name, (size_t)(word - label->name)))
            self->extending = label;
    }
    *is_combination = count > 1 && known == count;
    return RN_OK;
}

static rn_status refuse_tags(const label *label)
{
    return fail("%s: '%s' looks like several labels, and this is not single-label data" IF_CLASSES,
                label->place, label->name);
}

static rn_status examine(census *self)
{
    const dataset *data = self->data;
    size_t splits = 0, bare_splits = 0;
    bool is_combination;

    EACH(label, data->labels) {
        const char *blank = strrchr(label->name, ' ');

        if (is_amount(label->name))
            return fail(
                "%s: '%s' looks like an amount, and this is not single-label data" IF_CLASSES,
                label->place, label->name);
        TRY(weigh(self, label, &is_combination));
        if (is_combination || is_written_as_list(label->name))
            return refuse_tags(label);
        splits += split_called(blank ? blank + 1 : label->name) != NO_SPLIT;
        bare_splits += split_called(label->name) != NO_SPLIT;
    }
    /* Tags that never stand alone still make more sets than there are tags. */
    if (self->extending && json_object_size(self->words) < data->labels.count)
        return refuse_tags(self->extending);
    /* The third of three may be in another language. */
    if ((splits > 1 && splits == data->labels.count) ||
        (bare_splits > 1 && data->labels.count == RN_SPLITS))
        return fail("%s: '%s' names a split, as other labels do: set data.split_column" IF_CLASSES,
                    data->labels.items->place, data->labels.items->name);
    return RN_OK;
}

typedef struct mention {
    uint64_t file;
    const record *record;
} mention;

static int by_file_and_label(const void *a, const void *b)
{
    const mention *one = a, *other = b;

    if (one->file != other->file)
        return one->file < other->file ? -1 : 1;
    return one->record->label - other->record->label;
}

/* Lists of tags or of boxes have a row for each. A few such files are only slips. */
static rn_status expect_one_row_each(const dataset *data, pool *scratch)
{
    enum { RARELY = 10 };
    mention *mentions = NEW(scratch, data->records.count, mention), *end = mentions;
    const mention *first = NULL, *latest = NULL;
    size_t further = 0, files = 0;

    NEED(mentions);
    EACH(record, data->records)
        if (!record->excerpt)
            *end++ = (mention){XXH3_64bits(record->file, strlen(record->file)), record};
    qsort(mentions, (size_t)(end - mentions), sizeof *mentions, by_file_and_label);
    for (const mention *one = mentions + 1; one < end; one++)
        if (one->file == one[-1].file && one->record->label != one[-1].record->label) {
            further++;
            files += !latest || latest->file != one->file;
            first = first && first->record < one->record ? first : one;
            latest = one;
        }
    if (files < 2 || further * RARELY < data->records.count)
        return RN_OK;
    return fail("%s: %s is listed as both '%s' and '%s', and with %zu such files this is not "
                "single-label data; data.verbatim_labels = yes takes each row as it is",
                data->path, first->record->file, data->labels.items[first[-1].record->label].name,
                data->labels.items[first->record->label].name, files);
}

rn_status expect_single_labels(const dataset *data)
{
    census self = {.data = data, .words = json_object()};
    pool scratch = {0};

    NEED(self.words);
    rn_status status = examine(&self);

    if (status == RN_OK)
        status = expect_one_row_each(data, &scratch);
    json_decref(self.words);
    pool_free(&scratch);
    return status;
}

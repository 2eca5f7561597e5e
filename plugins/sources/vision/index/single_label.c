/* Labels that would train without complaint, each as a class of its own, and mean something else.
 */
#include "labels.h"

#include "targets.h"
#include "words.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#define IF_CLASSES "; if these are the names of classes, set data.verbatim_labels = yes"
#define OR_SINGLE ", or to single_label if these are the names of classes"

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
    bool lengths_differ;    /* in words */
} census;

/* Counts its words, and says whether they are several that are all labels themselves. */
static rn_status weigh(census *self, const label *label, bool *is_combination)
{
    const json_t *labels = self->data->label_numbers;
    char *name = pool_format(self->data->pool, "%s", label->name);
    size_t count = 0, known = 0;

    NEED(name);
    for (char *word = name; *(word += strspn(word, between_words)); count++) {
        char *end = word + strcspn(word, between_words);
        const char after = *end;

        *end = '\0';
        known += json_object_get(labels, word) != NULL;
        NEED(json_object_set_new_nocheck(self->words, word, json_null()) == 0);
        if (after && !self->extending && json_object_get(labels, name))
            self->extending = label;
        *end = after;
        word = end;
    }
    *is_combination = count > 1 && known == count;
    return RN_OK;
}

static rn_status refuse_tags(const label *label)
{
    return fail("%s: '%s' looks like several labels: set data.task to multi_label" OR_SINGLE
                "; data.tag_separator says what sets tags apart",
                label->place, label->name);
}

static rn_status refuse_amount(const label *label)
{
    return fail("%s: '%s' looks like an amount: set data.task to regression" OR_SINGLE,
                label->place, label->name);
}

/* Banknotes and speed limits are classes, and so are "1.1 cat" and "1.2 dog". */
static rn_status expect_few_measures(const dataset *data)
{
    const label *first = NULL;
    size_t numbers = 0;
    amount one, previous;

    if (!data->labels.count || !scan_amount(LAST(data->labels).name, &previous))
        previous = (amount){0};
    EACH(label, data->labels) {
        if (!scan_amount(label->name, &one))
            continue;
        const bool is_comparable = !*one.unit || same(one.unit, previous.unit);

        if (!first && (one.has_usual_unit || is_comparable) &&
            (one.decimal_mark || one.thousands_mark))
            first = label;
        numbers += one.has_usual_unit || is_comparable;
        previous = one;
    }
    return first && 2 * numbers > data->labels.count ? refuse_amount(first) : RN_OK;
}

static rn_status examine(census *self)
{
    const dataset *data = self->data;
    bool is_combination;

    TRY(expect_few_measures(data));
    EACH(label, data->labels) {
        if (is_amount(label->name))
            return refuse_amount(label);
        TRY(weigh(self, label, &is_combination));
        if (is_combination || is_written_as_list(label->name))
            return refuse_tags(label);
    }
    /* Tags that never stand alone still make more sets than there are tags. */
    if (self->extending && json_object_size(self->words) < data->labels.count)
        return refuse_tags(self->extending);
    return RN_OK;
}

static rn_status expect_no_splits(const dataset *data)
{
    size_t splits = 0, bare_splits = 0;

    EACH(label, data->labels) {
        const char *blank = strrchr(label->name, ' ');

        splits += split_called(blank ? blank + 1 : label->name) != NO_SPLIT;
        bare_splits += split_called(label->name) != NO_SPLIT;
    }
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
static rn_status find_row_for_each_tag(const dataset *data, pool *scratch, const char **why)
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
    NEED(*why = pool_format(data->pool,
                            "%s is listed as both '%s' and '%s', and %zu files have several rows",
                            first->record->file, data->labels.items[first[-1].record->label].name,
                            data->labels.items[first->record->label].name, files));
    return RN_OK;
}

rn_status expect_single_labels(const dataset *data)
{
    census self = {.data = data, .words = json_object()};

    NEED(self.words);
    const rn_status status = data->readers->settings->task == TASK_AUTO ? examine(&self) : RN_OK;

    json_decref(self.words);
    TRY(status);
    return expect_no_splits(data);
}

static bool is_among(rn_texts known, pool *scratch, const char *name)
{
    EACH(class, known) {
        const char *normal = normal_name(scratch, *class);

        if (normal && same(normal, name))
            return true;
    }
    return false;
}

/* The first label with a fraction, if all are numbers in the same usual unit, or in none. Where
 * commas set the cells apart, "1,5" may as well be two tags. */
static const label *find_amount(const dataset *data, rn_texts known, pool *scratch)
{
    const label *found = NULL;
    amount one, first = {.value = NAN};
    name_list parts;

    EACH(label, data->labels) {
        if (split_label(scratch, label->name, NULL, &parts) != RN_OK)
            return NULL;
        EACH(part, parts) {
            if (!scan_amount(*part, &one) || (*one.unit && !one.has_usual_unit) ||
                (data->separator == ',' && one.decimal_mark == ',' && !*one.unit &&
                 !one.thousands_mark))
                return NULL;
            first = isnan(first.value) ? one : first;
            if (!same(one.unit, first.unit))
                return NULL;
            const bool has_fraction =
                is_amount(*part) || (one.decimal_mark && (*one.unit || one.thousands_mark));

            if (!found && has_fraction && !is_among(known, scratch, label->name))
                found = label;
        }
    }
    return found;
}

static size_t count_blanks(const char *text)
{
    size_t count = 0;

    while (*text)
        count += *text++ == ' ';
    return count;
}

/* Such as "about $1,200" or "1,200-1,500 kg", which are not quite amounts. */
static bool has_commas_in_numbers(const char *name)
{
    if (!strchr(name, ',') || strpbrk(name, ";|") || is_bracketed(name))
        return false;
    for (const char *comma = name; (comma = strchr(comma, ',')); comma++)
        if (comma == name || !isdigit((uint8_t)comma[-1]) || !isdigit((uint8_t)comma[1]))
            return false;
    return name[strspn(name, "0123456789,")];
}

/* Words may be one name, as "hot dog" is, and as many numbers in every row may be measurements. */
static rn_status has_tags(census *self, const label *label, bool *is_sure)
{
    const char *name = label->name;
    bool is_combination;

    *is_sure = false;
    if (scan_amount(name, &(amount){0}) || has_commas_in_numbers(name))
        return RN_OK;
    if (!name[strspn(name, "0123456789-, ")] && !strchr(name, ',')) {
        *is_sure = are_whole_numbers(name) && self->lengths_differ;
        return RN_OK;
    }
    TRY(weigh(self, label, &is_combination));
    *is_sure = is_written_as_list(name) || (is_combination && strchr(name, ','));
    return RN_OK;
}

static rn_status judge(census *self, rn_texts known, pool *scratch, int32_t *task, const char **why)
{
    const dataset *data = self->data;
    const label *amount = find_amount(data, known, scratch);
    bool is_sure;

    forget_reason();
    *task = amount ? RN_REGRESSION : RN_MULTI_LABEL;
    if (amount) {
        NEED(*why = pool_format(data->pool, "'%s' is an amount", amount->name));
        return RN_OK;
    }
    EACH(label, data->labels)
        self->lengths_differ |= count_blanks(label->name) != count_blanks(data->labels.items->name);
    EACH(label, data->labels) {
        TRY(has_tags(self, label, &is_sure));
        if (is_sure && !is_among(known, scratch, label->name)) {
            NEED(*why = pool_format(data->pool, "'%s' is a list of tags", label->name));
            return RN_OK;
        }
    }
    *why = NULL;
    if (!known.count)
        TRY(find_row_for_each_tag(data, scratch, why));
    *task = *why ? RN_MULTI_LABEL : RN_SINGLE_LABEL;
    return RN_OK;
}

rn_status task_of_labels(const dataset *data, rn_texts known, int32_t *task, const char **why)
{
    census self = {.data = data, .words = json_object()};
    pool scratch = {0};

    NEED(self.words);
    const rn_status status = judge(&self, known, &scratch, task, why);

    json_decref(self.words);
    pool_free(&scratch);
    return status;
}

static bool names_things(const char *heading)
{
    return !*heading || rank_as_label(heading) ||
           has_word(heading, "id, ids, identity, person, subject, individual, class, label, "
                             "category, code, sku, item, product, number, no, nr");
}

rn_status doubt_whole_numbers(const dataset *data, pool *scratch, const char *heading)
{
    enum { LEAST_CLASSES = 10, FAR_APART = 10 };
    const size_t classes = data->labels.count;
    size_t *samples = NEW(scratch, classes, size_t), lone = 0;
    double least = INFINITY, most = -INFINITY;
    amount one, first;

    NEED(samples);
    if (classes < LEAST_CLASSES || !scan_amount(data->labels.items->name, &first))
        return RN_OK;
    EACH(record, data->records)
        samples[record->label]++;
    EACH(label, data->labels) {
        /* expect_single_labels refuses those with marks. */
        if (!scan_amount(label->name, &one) || !same(one.unit, first.unit) || one.decimal_mark ||
            one.thousands_mark)
            return RN_OK;
        lone += samples[label - data->labels.items] == 1;
        least = fmin(least, one.value);
        most = fmax(most, one.value);
    }
    if (2 * lone <= classes)
        return RN_OK;
    /* Numbered classes lie close together, or have a heading that says what they are. */
    if (10 * lone >= 9 * data->records.count && most - least > FAR_APART * (double)classes &&
        !names_things(heading))
        return fail("%s: '%s' has %zu different numbers from %.0f to %.0f in %zu rows, which look "
                    "like amounts: set data.task to regression" OR_SINGLE,
                    data->path, heading, classes, least, most, data->records.count);
    tell(data->readers->listener, RN_WARNING,
         "%s: the labels are whole numbers, and %zu of the %zu classes have a single sample; "
         "if they are amounts, set data.task = regression, and if they are classes, single_label",
         data->path, lone, classes);
    return RN_OK;
}

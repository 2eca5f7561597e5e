/* The tags of each sample, from its cell, or from all the rows or folders that it is in. */
#include "targets.h"

#include "copies.h"
#include "labels.h"
#include "words.h"

#include <stdlib.h>
#include <xxhash.h>

typedef struct tagging {
    dataset *data;
    const class_index *known;
    pool scratch;
    const char *separator; /* or NULL */
    uint64_t *marks;       /* by record: the same for those that are one sample */
    int64_t *order;        /* of the records, by their marks */
    bool has_repeats;
} tagging;

static int by_mark(const void *a, const void *b, void *marks)
{
    const int64_t one = *(const int64_t *)a, other = *(const int64_t *)b;
    const uint64_t *mark = marks;

    if (mark[one] != mark[other])
        return mark[one] < mark[other] ? -1 : 1;
    return one < other ? -1 : 1;
}

static uint64_t mark_of(const record *record)
{
    const excerpt *part = record->excerpt;
    const double span[] = {part ? part->start : 0, part ? part->end : 0};

    if (!record->file || record->supply)
        return (uint64_t)record->position;
    return XXH3_64bits_withSeed(record->file, strlen(record->file), XXH3_64bits(span, sizeof span));
}

/* A list names a file again for each tag. Among folders, it is copied into each tag's. */
static rn_status find_repeats(tagging *self)
{
    const dataset *data = self->data;
    const int64_t count = dataset_size(data);

    NEED((self->marks = NEW(&self->scratch, count, uint64_t)) &&
         (self->order = NEW(&self->scratch, count, int64_t)));
    for (int64_t i = 0; i < count; i++)
        self->marks[self->order[i] = i] = mark_of(&data->records.items[i]);
    if (!data->is_list && !data->set_reader && !is_supplied(data))
        TRY(mark_copies(data, self->marks));
    qsort_r(self->order, (size_t)count, sizeof *self->order, by_mark, self->marks);
    for (int64_t i = 1; i < count; i++)
        self->has_repeats |= self->marks[self->order[i]] == self->marks[self->order[i - 1]] &&
                             data->records.items[self->order[i]].label !=
                                 data->records.items[self->order[i - 1]].label;
    return RN_OK;
}

static bool is_known_tag(const tagging *self, const char *name)
{
    return self->known && class_named(self->known, name) >= 0;
}

/* Blanks come last, since a list that sets tags apart in any other way may have them in names. */
static const char *choose_separator(const tagging *self, label_list cells)
{
    static const char *const usual[] = {"|", ";", ","};
    const char *key = self->data->readers->settings->index.tag_separator;
    bool has_parts = self->has_repeats;

    if (*key)
        return same(key, "none") ? NULL : same(key, "blank") ? " " : key;
    if (!self->data->is_list)
        return NULL;
    EACH(cell, cells)
        if (is_bracketed(cell->name))
            return NULL;
    for (size_t i = 0; i < COUNT(usual); i++)
        EACH(cell, cells) {
            if (*cell->name == *PART_MARK)
                has_parts = true;
            else if (strstr(cell->name, usual[i]) && !is_known_tag(self, cell->name))
                return usual[i];
        }
    EACH(cell, cells)
        if (are_whole_numbers(cell->name))
            return " ";
    return has_parts ? NULL : " ";
}

/* As the tags 0 and 1, "0 1 0" would train, and mean nothing. */
static rn_status expect_no_flags(const label *cell, name_list parts)
{
    EACH(part, parts)
        if (truth_of(*part) < 0)
            return RN_OK;
    if (parts.count < 3 && (parts.count < 2 || !same(parts.items[0], parts.items[1])))
        return RN_OK;
    return fail("expected the tags' names or numbers, but '%s' seems to have a 0 or 1 for each "
                "tag; give those a column each, under the tag's name",
                cell->name + (*cell->name == *PART_MARK));
}

static rn_status read_cell(tagging *self, const label *cell)
{
    dataset *data = self->data;
    name_list parts = {.items = (const char *[]){cell->name}, .count = 1};

    if (!is_known_tag(self, cell->name))
        TRY(split_label(&self->scratch, cell->name, self->separator, &parts));
    TRY(expect_no_flags(cell, parts));
    target target = {.tags = NEW(data->pool, parts.count, int32_t)};

    NEED(target.tags);
    EACH(part, parts)
        if (**part)
            TRY(number_label(data, *part, cell->place, 0, &target.tags[target.count++]));
    APPEND(data->pool, data->targets, target);
    return RN_OK;
}

/* The first of these records gets the tags of all, and the others the label -1. */
static rn_status join_records(dataset *data, const int64_t *first, const int64_t *end)
{
    record *records = data->records.items;
    size_t total = 0;

    for (const int64_t *one = first; one < end; one++)
        total += (size_t)target_of(data, &records[*one])->count;
    target all = {.tags = NEW(data->pool, total, int32_t)};

    NEED(all.tags);
    for (const int64_t *one = first; one < end; one++) {
        const target *own = target_of(data, &records[*one]);

        memcpy(all.tags + all.count, own->tags, (size_t)own->count * sizeof *own->tags);
        all.count += own->count;
        records[*one].label = -1;
    }
    records[*first].label = (int32_t)data->targets.count;
    APPEND(data->pool, data->targets, all);
    return RN_OK;
}

static rn_status join_repeats(const tagging *self)
{
    dataset *data = self->data;
    const size_t count = data->records.count;
    const int64_t *const last = self->order + count;

    for (const int64_t *first = self->order, *end = first; first < last; first = end) {
        while (end < last && self->marks[*end] == self->marks[*first])
            end++;
        if (end - first > 1)
            TRY(join_records(data, first, end));
    }
    data->records.count = 0;
    for (size_t i = 0; i < count; i++)
        if (data->records.items[i].label >= 0)
            TRY(dataset_add(data, data->records.items[i]));
    if (data->records.count < count)
        tell(data->readers->listener, RN_INFO,
             "%s: its %zu %s are %zu samples, each with the tags of all its %s", data->path, count,
             data->is_list ? "rows" : "files", data->records.count,
             data->is_list ? "rows" : "copies");
    return RN_OK;
}

static rn_status tag_samples(tagging *self, label_list cells)
{
    bool is_cut_at_blanks = false;

    TRY(find_repeats(self));
    self->separator = choose_separator(self, cells);
    EACH(cell, cells) {
        const pool mark = self->scratch;

        TRY_IN(read_cell(self, cell), "%s", cell->place);
        pool_rewind(&self->scratch, mark);
        is_cut_at_blanks |=
            self->separator && same(self->separator, " ") && LAST(self->data->targets).count > 1;
    }
    if (is_cut_at_blanks && !*self->data->readers->settings->index.tag_separator)
        tell(self->data->readers->listener, RN_INFO,
             "%s: blanks set the tags apart; data.tag_separator = none keeps a cell whole",
             self->data->path);
    return join_repeats(self);
}

rn_status read_tags(dataset *data, label_list cells, const class_index *known)
{
    tagging self = {.data = data, .known = known};
    const rn_status status = tag_samples(&self, cells);

    pool_free(&self.scratch);
    return status;
}

/* Without a 0, numbers may count from 1, unless data.classes vouches for the order. */
void match_tags(dataset *data, const class_index *index)
{
    bool are_positions = data->readers->settings->classes.count || find_label(data, "0");

    EACH(name, index->names)
        are_positions &= !is_number(*name);
    EACH(label, data->labels)
        label->class = are_positions && is_number(label->name) ? class_at(index, label->name)
                                                               : class_named(index, label->name);
}

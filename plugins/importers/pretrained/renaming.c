/* A name is read from left to right. Where a rule's side stands between dots, the other side takes
 * its place, and any other part stays. A side may start with "*", for a number that stays too. A
 * rule with several names on its right joins their tensors along the first axis. */
#include "renaming.h"

#include <stdlib.h>

/* An export brings its own rules, and may come from anywhere. */
enum { MAX_RULES = 1024, MAX_NAME = 1024, MAX_UNUSED_VALUES = 1 << 24 };

typedef struct rule {
    const char *ours, *theirs;
    int64_t piece, pieces; /* which of the joined tensors `theirs` is */
} rule;

typedef struct renamer {
    pool *pool;
    VECTOR(rule) rules;
    const char *prefix; /* to be taken off their names */
    json_t *unused;
} renamer;

typedef struct renamed {
    const char *name;
    int64_t piece, pieces;
    const named_view *original;
} renamed;

rn_status rules_of(call *call, const family *family, bool has_head, json_t **rules)
{
    json_t *names, *unused;

    TRY(values_of(call, family, "names", &names));
    TRY(values_of(call, family, "unused", &unused));
    NEED(*rules = keep(call, json_pack("{sO sO ss}", "names", names, "unused", unused, "prefix",
                                       has_head ? "" : family_key(family, "prefix"))));
    return RN_OK;
}

bool renames_any(const json_t *rules)
{
    return json_object_size(json_object_get(rules, "names")) ||
           json_object_size(json_object_get(rules, "unused"));
}

static const char *without_prefix(const renamer *self, const char *theirs)
{
    return after_prefix(theirs, self->prefix) ? after_prefix(theirs, self->prefix) : theirs;
}

static rn_status add_rule(renamer *self, const char *ours, const char *theirs)
{
    char *rest = pool_format(self->pool, "%s", theirs);
    int64_t pieces = 1;

    NEED(rest);
    for (const char *c = theirs; *c; c++)
        pieces += *c == ',';
    if (self->rules.count + (size_t)pieces > MAX_RULES || strlen(ours) + strlen(theirs) > MAX_NAME)
        return refuse("the rules for names are past the limit of %d, or of %d bytes each",
                      MAX_RULES, MAX_NAME);
    for (int64_t piece = 0; piece < pieces; piece++)
        APPEND(self->pool, self->rules,
               (rule){ours, without_prefix(self, trim(strsep(&rest, ","))), piece, pieces});
    return RN_OK;
}

static rn_status open_renamer(call *call, const json_t *rules, renamer *self)
{
    json_t *names = json_object_get(rules, "names"), *value;
    const char *name;

    *self = (renamer){.pool = &call->memory, .prefix = text_at(rules, "prefix")};
    json_object_foreach(names, name, value)
        TRY(add_rule(self, name, text_at(names, name)));
    NEED(self->unused = keep(call, json_object()));
    json_object_foreach(json_object_get(rules, "unused"), name, value)
        NEED(json_object_set(self->unused, without_prefix(self, name), value) == 0);
    return RN_OK;
}

/* Where `side` ends in the name, if that starts with it; or NULL. */
static const char *match(const char *name, const char *side)
{
    const size_t digits = strspn(name, "0123456789");
    const char *end = *side != '*' ? after_prefix(name, side)
                      : digits     ? after_prefix(name + digits, side + 1)
                                   : NULL;

    return end && end > name && (!*end || *end == '.') ? end : NULL;
}

/* Writes what the start of the name becomes, and gives the rest. */
static const char *rename_start(const renamer *self, const char *name, bool to_ours, renamed *into,
                                FILE *out)
{
    EACH(rule, self->rules) {
        const char *end = match(name, to_ours ? rule->theirs : rule->ours);
        const char *other = to_ours ? rule->ours : rule->theirs;
        const int digits = *other == '*' ? (int)strspn(name, "0123456789") : 0;

        if (!end || (!to_ours && rule->pieces > 1 && rule->piece != into->piece))
            continue;
        if (rule->pieces > 1) {
            into->piece = rule->piece;
            into->pieces = rule->pieces;
        }
        fprintf(out, "%.*s%s", digits, name, other + (*other == '*'));
        return end;
    }
    fwrite(name, 1, strcspn(name, "."), out);
    return name + strcspn(name, ".");
}

/* On the way to their names, `into` says which piece is meant. */
static rn_status rename_one(const renamer *self, bool to_ours, renamed *into)
{
    const char *rest = into->original->name;
    draft draft;

    if (strlen(rest) > MAX_NAME)
        return refuse("the name of a tensor is past the limit of %d bytes", MAX_NAME);
    into->pieces = 1;
    NEED(draft_open(&draft));
    while (*(rest = rename_start(self, rest, to_ours, into, draft.out)))
        fputc(*rest++, draft.out);
    NEED(into->name = draft_close(&draft, self->pool));
    return RN_OK;
}

/* ---- To ours ---- */

/* The order in which safetensors_find seeks them. */
static int by_name_and_piece(const void *a, const void *b)
{
    const renamed *one = a, *other = b;
    const int order = strverscmp(one->name, other->name);

    return order ? order : (int)(one->piece - other->piece);
}

/* A model file holds float32, so other numbers become that. */
static rn_status join(safetensors *file, const renamed *pieces, int64_t count, named_view *whole)
{
    const rn_tensor *first = &pieces->original->view;

    for (int64_t i = 0; i < count; i++) {
        const rn_tensor *piece = &pieces[i].original->view;

        if (count != pieces[i].pieces || pieces[i].piece != i || !same_shape(piece, first) ||
            piece->dtype != first->dtype || (count > 1 && !piece->rank))
            return refuse("%s does not fit the other tensors that make up %s, or one is missing",
                          pieces[i].original->name, pieces->name);
    }
    *whole = (named_view){.name = pool_format(&file->memory, "%s", pieces->name), .view = *first};
    NEED(whole->name);
    if (count == 1 && first->dtype <= RN_F32)
        return RN_OK;
    whole->view.dtype = RN_F32;
    whole->view.shape[0] *= count;
    NEED(whole->view.data = NEW(&file->memory, rn_elements(&whole->view), float));
    for (int64_t i = 0; i < count; i++) {
        const rn_tensor rows = rn_slice(&whole->view, i * row_count(first), row_count(first));

        TRY(copy_tensor(NULL, &rows, &pieces[i].original->view));
    }
    safetensors_let_go(file);
    return RN_OK;
}

rn_status rename_to_ours(call *call, const json_t *rules, safetensors *file)
{
    VECTOR(renamed) all = {0};
    named_views ours = {0};
    renamer self;

    TRY(open_renamer(call, rules, &self));
    EACH(tensor, file->tensors)
        if (!json_object_get(self.unused, tensor->name)) {
            APPEND(self.pool, all, (renamed){.original = tensor});
            TRY(rename_one(&self, true, &LAST(all)));
        }
    if (all.count)
        qsort(all.items, all.count, sizeof(renamed), by_name_and_piece);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && same(all.items[end].name, all.items[first].name))
            end++;
        APPEND(&file->memory, ours, (named_view){0});
        TRY(join(file, all.items + first, (int64_t)(end - first), &LAST(ours)));
    }
    file->tensors = ours;
    return RN_OK;
}

/* ---- To theirs ---- */

static rn_status split(const renamer *self, const named_view *tensor, named_views *theirs)
{
    for (renamed one = {.pieces = 1, .original = tensor}; one.piece < one.pieces; one.piece++) {
        TRY(rename_one(self, false, &one));
        const int64_t rows = row_count(&tensor->view) / one.pieces;
        renamed back = {.original = &(named_view){.name = one.name}};

        TRY(rename_one(self, true, &back));
        if (!same(back.name, tensor->name) || rows * one.pieces != row_count(&tensor->view))
            return refuse("the tensor %s would be taken for one of its library's own",
                          tensor->name);
        APPEND(self->pool, *theirs, *tensor);
        LAST(*theirs).name = one.name;
        if (one.pieces > 1)
            LAST(*theirs).view = rn_slice(&tensor->view, one.piece * rows, rows);
    }
    return RN_OK;
}

/* A strict load asks for these too. */
static rn_status add_zeros(const renamer *self, const char *name, const json_t *sides,
                           named_views *theirs)
{
    const int64_t rank = MIN((int64_t)json_array_size(sides), RN_MAX_RANK);
    int64_t shape[RN_MAX_RANK], count = 1;

    for (int64_t axis = 0; axis < rank; axis++) {
        shape[axis] = json_integer_value(json_array_get(sides, (size_t)axis));
        if (shape[axis] < 1 || shape[axis] > MAX_UNUSED_VALUES / count)
            return refuse("expected a shape such as [1, 384] for %s in [unused]", name);
        count *= shape[axis];
    }
    float *zeros = NEW(self->pool, count, float);

    NEED(zeros);
    APPEND(self->pool, *theirs,
           (named_view){.name = name, .view = rn_array(zeros, RN_F32, rank, shape)});
    return RN_OK;
}

rn_status rename_to_theirs(call *call, const json_t *rules, named_views ours, named_views *theirs)
{
    const char *name;
    json_t *shape;
    renamer self;

    TRY(open_renamer(call, rules, &self));
    *theirs = (named_views){0};
    EACH(tensor, ours)
        TRY(split(&self, tensor, theirs));
    json_object_foreach(self.unused, name, shape)
        TRY(add_zeros(&self, name, shape, theirs));
    return RN_OK;
}

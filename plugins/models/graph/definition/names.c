/* What the name of a layer, a block's use or a section refers to. */
#include "definition.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_NAME = 200 }; /* a block copies its name into each of thousands of layers */

/* How many of the layers' names sort before `name` followed by the character `next`. */
static int count_before(const definition *self, const char *name, int next)
{
    const size_t length = strlen(name);
    int low = 0, high = self->count;

    while (low < high) {
        const int middle = (low + high) / 2;
        const char *other = self->items[self->by_name[middle]].name;
        const int order = strncmp(other, name, length);

        if (order ? order < 0 : other[length] < next)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of the layers whose names go on from `name` with the character `next`. */
static bool has_names(const definition *self, const char *name, char next, layer_range *found)
{
    const int start = count_before(self, name, next), end = count_before(self, name, next + 1);

    *found = (layer_range){MAX_LAYERS, -1};
    for (int i = start; i < end; i++)
        *found =
            (layer_range){MIN(found->first, self->by_name[i]), MAX(found->last, self->by_name[i])};
    return start < end;
}

rn_status check_name(const definition *self, const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    layer_range twin;

    if (!*name || name[strspn(name, allowed)] || strcmp(name, "input") == 0)
        return refuse("a name is made of letters, digits and '_.-', and is not 'input'");
    if (strlen(name) > MAX_NAME)
        return refuse("a name is longer than the limit of %d bytes", MAX_NAME);
    if (has_names(self, name, '\0', &twin))
        return refuse("that name is taken at %s", self->items[twin.first].origin);
    return self->count < MAX_LAYERS ? RN_OK
                                    : refuse("more than the limit of %d layers", MAX_LAYERS);
}

static const char *section_name(const definition *self, layer_range section)
{
    return self->items[section.first].line->section;
}

rn_status enter_layer(definition *self, const layer *fresh)
{
    const int rank = count_before(self, fresh->name, '\0');

    if (!self->count || !same(section_name(self, LAST(self->sections)), fresh->line->section))
        APPEND(self->pool, self->sections, (layer_range){.first = self->count});
    memmove(&self->by_name[rank + 1], &self->by_name[rank],
            (size_t)(self->count - rank) * sizeof *self->by_name);
    self->by_name[rank] = LAST(self->sections).last = self->count;
    self->items[self->count++] = *fresh;
    return RN_OK;
}

static rn_status refuse_name(const definition *self, const char *name)
{
    name_list names = {0};

    EACH(section, self->sections)
        APPEND(self->pool, names, section_name(self, *section));
    EACH(layer, *self)
        if (layer == self->items || layer->line != layer[-1].line)
            APPEND(self->pool, names, layer->line->name);
    explain("there is no module or layer '%s'", name);
    suggest(name, names.items, names.count);
    return RN_INVALID;
}

/* A layer's own name comes first, then a section's, then a prefix such as layer1.0. */
static bool has_range(const definition *self, const char *name, layer_range *found)
{
    if (has_names(self, name, '\0', found))
        return true;
    EACH(section, self->sections)
        if (same(section_name(self, *section), name)) {
            *found = *section;
            return true;
        }
    return has_names(self, name, '.', found);
}

/* "75%" is the model from its start through that share of its blocks. */
static rn_status find_share(const definition *self, const char *name, layer_range *found)
{
    char *end;
    const double share = strtod(name, &end) / 100;

    if (end == name || !same(end, "%") || !(share > 0 && share <= 1))
        return refuse("expected a share of the blocks, above 0%% and up to 100%%, not '%s'", name);
    if (!self->end_of_blocks)
        return refuse("'%s' is a share of the model's blocks or stages, and it has none", name);
    const double depth = fmax(1, round(share * self->items[self->end_of_blocks - 1].depth));

    *found = (layer_range){0, self->end_of_blocks - 1};
    while (found->last > 0 && self->items[found->last].depth > depth)
        found->last--;
    return RN_OK;
}

rn_status find_range(const definition *self, const char *name, layer_range *found)
{
    if (has_suffix(name, "%"))
        return find_share(self, name, found);
    return has_range(self, name, found) ? RN_OK : refuse_name(self, name);
}

static rn_status find_local(const definition *self, const scope *scope, const char *name,
                            layer_range *found)
{
    const char *full = pool_format(self->pool, "%s.%s", scope->name, name);

    NEED(full);
    return has_range(self, full, found)
               ? RN_OK
               : refuse("the block '%s' has no '%s' before this line; its own input is `in`",
                        scope->block, name);
}

rn_status find_source(const definition *self, const scope *scope, const char *name, int *source)
{
    layer_range found = {FROM_INPUT, FROM_INPUT};

    if (!*name)
        found.last = self->latest;
    else if (scope && strcasecmp(name, "in") == 0)
        found.last = scope->input;
    else if (!same(name, "input"))
        TRY(scope ? find_local(self, scope, name, &found) : find_range(self, name, &found));
    *source = found.last;
    return RN_OK;
}

/* What the name of a layer, a block's use or a section refers to. */
#include "definition.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_NAME = 200 }; /* a block copies its name into each of thousands of layers */

rn_status check_name(const definition *self, const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

    if (!*name || name[strspn(name, allowed)] || strcmp(name, "input") == 0)
        return refuse("a name is made of letters, digits and '_.-', and is not 'input'");
    if (strlen(name) > MAX_NAME)
        return refuse("a name is longer than the limit of %d bytes", MAX_NAME);
    for (int i = 0; i < self->count; i++)
        if (strcmp(self->items[i].name, name) == 0)
            return refuse("that name is taken at %s", self->items[i].origin);
    return self->count < MAX_LAYERS ? RN_OK
                                    : refuse("more than the limit of %d layers", MAX_LAYERS);
}

static bool starts_with_name(const layer *layer, const char *name)
{
    const size_t length = strlen(name);

    return strncmp(layer->name, name, length) == 0 &&
           (layer->name[length] == '.' || !layer->name[length]);
}

static rn_status refuse_name(const definition *self, const char *name)
{
    name_list names = {0};

    EACH(layer, *self)
        if (layer == self->items || !same(layer->line->section, layer[-1].line->section))
            APPEND(self->pool, names, layer->line->section);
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
    enum { LAYER, SECTION, PREFIX };

    *found = (layer_range){-1, -1};
    for (int kind = LAYER; kind <= PREFIX && found->first < 0; kind++)
        EACH(layer, *self)
            if (kind == PREFIX ? starts_with_name(layer, name)
                               : same(kind == LAYER ? layer->name : layer->line->section, name))
                *found = (layer_range){found->first < 0 ? layer->position : found->first,
                                       layer->position};
    return found->first >= 0;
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

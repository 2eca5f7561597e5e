#include "names.h"

#include <stdlib.h>

/* Integers are counters that nothing reads, as is PyTorch's count of batches in any type.
 * Tensors with a slash in their names are a checkpoint's, for resuming. */
static bool is_weight(const named_view *tensor)
{
    return !strchr(tensor->name, '/') && tensor->view.dtype >= RN_F32 &&
           !has_suffix(tensor->name, ".num_batches_tracked");
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const offered_weight *)a)->name, ((const offered_weight *)b)->name);
}

offered_weight *find_offered(const offer *self, const char *name)
{
    return self->weights.count ? bsearch(&(offered_weight){.name = name}, self->weights.items,
                                         self->weights.count, sizeof(offered_weight), by_name)
                               : NULL;
}

static rn_status list_under(pool *pool, const safetensors *file, const char *prefix, offer *self)
{
    *self = (offer){.prefix = ""};
    EACH(tensor, file->tensors) {
        const char *name = after_prefix(tensor->name, prefix);

        if (name && is_weight(tensor))
            APPEND(pool, self->weights, (offered_weight){.name = name, .saved = tensor});
    }
    return RN_OK;
}

/* Where `parts` stands in `name` between dots or ends; or NULL. */
static const char *find_parts(const char *name, const char *parts)
{
    const size_t length = strlen(parts);

    for (const char *at = name; (at = strstr(at, parts)) && *at; at++)
        if ((at == name || at[-1] == '.') && (at[length] == '.' || !at[length]))
            return at;
    return NULL;
}

static rn_status translate(pool *pool, const section *library, offer *self)
{
    self->library = library->name;
    EACH(weight, self->weights)
        EACH(rule, library->entries) {
            const char *name = weight->name, *at = find_parts(name, rule->key);

            if (at)
                NEED(weight->name = pool_format(pool, "%.*s%s%s", (int)(at - name), name,
                                                rule->text, at + strlen(rule->key)));
        }
    return RN_OK;
}

static bool ends_with_parts(const char *name, const char *parts)
{
    const size_t length = strlen(name), wanted = strlen(parts);

    return has_suffix(name, parts) && (length == wanted || name[length - wanted - 1] == '.');
}

/* The prefix is what stands before the model's first tensor. Blocks reuse that tensor's name, as
 * in layer1.0.conv1.weight, and what stands before theirs is no prefix. */
static rn_status find_prefix(pool *pool, rn_texts wanted, offer *self)
{
    const char *first = wanted.items[0], *shortest = NULL;

    EACH(weight, self->weights)
        if (ends_with_parts(weight->name, first) &&
            (!shortest || strlen(weight->name) < strlen(shortest)))
            shortest = weight->name;
    if (!shortest)
        return RN_OK;
    EACH(name, wanted)
        if (strlen(*name) > strlen(first) && ends_with_parts(shortest, *name))
            return RN_OK;
    NEED(self->prefix = pool_copy(pool, shortest, strlen(shortest) - strlen(first)));
    return RN_OK;
}

/* A head often has only the start of the prefix: module.fc lies beside module.backbone.conv1. */
static const char *without_prefix(const char *name, const char *prefix)
{
    const char *rest = name;

    for (; *prefix && *name == *prefix; name++, prefix++)
        rest = *name == '.' ? name + 1 : rest;
    return rest;
}

static rn_status rename_all(pool *pool, const section *library, rn_texts wanted, offer *self,
                            int64_t *found)
{
    if (library)
        TRY(translate(pool, library, self));
    if (wanted.count)
        TRY(find_prefix(pool, wanted, self));
    EACH(weight, self->weights)
        weight->name = without_prefix(weight->name, self->prefix);
    if (self->weights.count)
        qsort(self->weights.items, self->weights.count, sizeof(offered_weight), by_name);
    *found = 0;
    EACH(name, wanted)
        *found += find_offered(self, *name) != NULL;
    return RN_OK;
}

static rn_status check_distinct(const safetensors *file, const offer *self)
{
    const offered_weight *weights = self->weights.items;

    for (size_t i = 1; i < self->weights.count; i++)
        if (same(weights[i - 1].name, weights[i].name))
            return refuse("%s has both %s and %s; choose with model.init_prefix", file->path,
                          weights[i - 1].saved->name, weights[i].saved->name);
    return RN_OK;
}

rn_status offer_renamed(call *call, const safetensors *file, const char *prefix, rn_texts wanted,
                        offer *best)
{
    pool *pool = &call->memory;
    tree libraries = {0};
    int64_t most, found;
    offer other;

    if (*prefix && !has_suffix(prefix, "."))
        NEED(prefix = pool_format(pool, "%s.", prefix));
    TRY(list_under(pool, file, prefix, best));
    if (*prefix && !best->weights.count)
        return refuse("no name in %s starts with model.init_prefix, '%s'", file->path, prefix);
    TRY(rename_all(pool, NULL, wanted, best, &most));
    if (most < wanted.count)
        TRY(call->host->read_config(call->host, "runner://weight_names.ini", &libraries));
    EACH(library, libraries) {
        TRY(list_under(pool, file, prefix, &other));
        TRY(rename_all(pool, library, wanted, &other, &found));
        if (found > most) {
            most = found;
            *best = other;
        }
    }
    NEED(best->prefix = pool_format(pool, "%s%s", prefix, best->prefix));
    return check_distinct(file, best);
}

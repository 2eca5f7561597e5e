/* Loads a model's weights from a file that may come from another program. */
#include "core/loop/run.h"

#include "core/loop/weight_names.h"

/* The model's parameters and buffers in turn, those of other stages too; then NULL. */
static const rn_named_tensor *weight_at(run *self, int64_t position)
{
    const rn_named_tensor *tensor = self->network.calls->tensor(&self->network.model, position);

    return tensor && tensor->role != RN_OPTIMIZER_STATE ? tensor : NULL;
}

void initialize_weights(run *self)
{
    for (int64_t i = 0; weight_at(self, i); i++)
        self->network.calls->initialize(&self->network.model, i);
}

static bool in_model(run *self, const char *name)
{
    const rn_named_tensor *weight;

    for (int64_t i = 0; (weight = weight_at(self, i)); i++)
        if (same(weight->name, name))
            return true;
    return false;
}

rn_status load_tensor(run *self, const rn_tensor *to, const rn_placement *at,
                      const rn_tensor *saved)
{
    const rn_tensor whole = rn_whole_of(to, at);

    if (!same_shape(&whole, saved))
        return fail("expected %s, not %s", shape_of(&whole).text, shape_of(saved).text);
    const rn_tensor own = at->whole[0] ? columns_of(saved, at->first[1], to->shape[1]) : *saved;

    for (int64_t row = 0; !at->elsewhere && row < row_count(to); row += rows_in_strip(saved)) {
        const int64_t count = MIN(rows_in_strip(saved), row_count(to) - row);
        const rn_tensor target = rn_slice(to, row, count);
        const rn_tensor source = rn_slice(&own, at->first[0] + row, count);

        TRY(copy_tensor(&self->network.backend, &target, &source));
        safetensors_let_go(&self->loaded.file);
    }
    return RN_OK;
}

static rn_status check_all_used(run *self, const safetensors *file)
{
    EACH(tensor, file->tensors)
        if (is_weight(tensor) && !in_model(self, tensor->name))
            return refuse("%s has the tensor %s, which this model lacks", file->path, tensor->name);
    return RN_OK;
}

/* A head for other classes differs in its first axis alone. */
static bool is_other_head(const rn_named_tensor *weight, const rn_tensor *saved)
{
    rn_tensor resized = rn_whole_of(&weight->value, &weight->placement);

    resized.shape[0] = saved ? saved->shape[0] : 0;
    return weight->per_class && (!saved || same_shape(&resized, saved));
}

static bool names_other_classes(const run *self)
{
    const rn_texts theirs = self->loaded.classes;
    bool differ = theirs.count && theirs.count != self->classes.count;

    for (int64_t i = 0; i < theirs.count && !differ; i++)
        differ = !same(theirs.items[i], self->classes.items[i]);
    return differ;
}

/* Adds the start of a name, such as "layer1", to a list that has room and lacks it. */
static const char *with_part_of(pool *pool, const char *list, const char *name)
{
    enum { LONGEST = 200 };
    char part[LONGEST];

    snprintf(part, sizeof part, "%.*s", (int)strcspn(name, "."), name);
    if (position_in(list, part) >= 0 || has_suffix(list, "..."))
        return list;
    return pool_format(pool, "%s%s%s", list, *list ? ", " : "",
                       strlen(list) < LONGEST ? part : "...");
}

rn_status load_weights(run *self, bool may_reset_head)
{
    const safetensors *file = &self->loaded.file;
    const bool head_is_stale = may_reset_head && names_other_classes(self);
    const char *reset = "", *parts = "";
    const rn_named_tensor *weight;
    size_t loaded = 0;

    for (int64_t i = 0; (weight = weight_at(self, i)); i++) {
        const char *name = weight->name;
        const rn_tensor whole = rn_whole_of(&weight->value, &weight->placement);
        const rn_tensor *saved = safetensors_find(file, name);

        if (saved && same_shape(saved, &whole) && !(head_is_stale && weight->per_class)) {
            TRY(load_tensor(self, &weight->value, &weight->placement, saved));
            NEED(parts = with_part_of(&self->config.pool, parts, name));
            loaded++;
        } else if (may_reset_head && is_other_head(weight, saved)) {
            self->network.calls->initialize(&self->network.model, i);
            NEED(reset =
                     pool_format(&self->config.pool, "%s%s%s", reset, *reset ? ", " : "", name));
        } else if (saved)
            return refuse("%s is %s in %s, and %s in this model", name, shape_of(saved).text,
                          file->path, shape_of(&whole).text);
        else
            return refuse("%s lacks the tensor %s, which this model needs", file->path, name);
    }
    TRY(check_all_used(self, file));
    if (!loaded)
        return refuse("no tensor in %s fits this model", file->path);
    if (may_reset_head)
        tell(&self->config.listener, RN_INFO, "loaded %zu tensors from %s (%s)%s%s", loaded,
             file->path, parts, *reset ? "; reset for the new classes: " : "", reset);
    return RN_OK;
}

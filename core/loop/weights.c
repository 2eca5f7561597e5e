/* Loads a model's weights from a file that may come from another program. */
#include "core/loop/run.h"

static bool in_model(const run *self, const char *name)
{
    EACH(weight, self->weights)
        if (same(weight->shown.name, name))
            return true;
    return false;
}

/* Integer tensors, such as PyTorch's num_batches_tracked, are counters that nothing reads. */
static rn_status check_all_used(const run *self, const safetensors *file)
{
    EACH(tensor, file->tensors)
        if (is_weight_name(tensor->name) && tensor->view.dtype >= RN_F32 &&
            !in_model(self, tensor->name))
            return refuse("%s has the tensor %s, which this model lacks", file->path, tensor->name);
    return RN_OK;
}

/* A head for other classes differs in its first axis alone. */
static bool is_other_head(const weight *weight, const rn_tensor *saved)
{
    rn_tensor resized = *weight->shown.value;

    resized.shape[0] = saved ? saved->shape[0] : 0;
    return weight->tensor->per_class && (!saved || same_shape(&resized, saved));
}

static bool names_other_classes(const run *self)
{
    const rn_texts theirs = self->loaded.classes;
    bool differ = theirs.count && theirs.count != self->classes.count;

    for (int64_t i = 0; i < theirs.count && !differ; i++)
        differ = !same(theirs.items[i], self->classes.items[i]);
    return differ;
}

rn_status load_weights(run *self, bool may_reset_head)
{
    const safetensors *file = &self->loaded.file;
    const bool head_is_stale = may_reset_head && names_other_classes(self);
    const char *reset = "";
    size_t loaded = 0;

    EACH(weight, self->weights) {
        const char *name = weight->shown.name;
        const rn_tensor *saved = safetensors_find(file, name);

        if (saved && same_shape(saved, weight->shown.value) &&
            !(head_is_stale && weight->tensor->per_class)) {
            TRY(copy_tensor(&self->network.backend, weight->shown.value, saved));
            loaded++;
        } else if (may_reset_head && is_other_head(weight, saved))
            NEED(reset =
                     pool_format(&self->config.pool, "%s%s%s", reset, *reset ? ", " : "", name));
        else if (saved)
            return refuse("%s is %s in %s, and %s in this model", name, shape_of(saved).text,
                          file->path, shape_of(weight->shown.value).text);
        else
            return refuse("%s lacks the tensor %s, which this model needs", file->path, name);
    }
    TRY(check_all_used(self, file));
    if (!loaded)
        return refuse("no tensor in %s fits this model", file->path);
    if (may_reset_head)
        tell(&self->config.listener, RN_INFO, "loaded %zu tensors from %s%s%s", loaded, file->path,
             *reset ? "; reset for the new classes: " : "", reset);
    return RN_OK;
}

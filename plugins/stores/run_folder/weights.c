/* Gives a model the weights in the loaded file. */
#include "store.h"

#include <runner/private/importer.h>

/* The model's parameters and buffers in turn, those of other stages too; then NULL. */
static const rn_named_tensor *weight_at(rn_store *self, int64_t position)
{
    const rn_named_tensor *tensor = self->run.model_calls->tensor(self->run.model, position);

    return tensor && tensor->role != RN_OPTIMIZER_STATE ? tensor : NULL;
}

rn_status load_tensor(rn_store *self, const rn_tensor *to, const rn_placement *at,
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

        TRY(copy_tensor(self->run.model->backend, &target, &source));
        safetensors_let_go(&self->state->loaded.file);
    }
    return RN_OK;
}

static rn_status load_weight(void *store, const rn_named_tensor *weight, const rn_tensor *saved)
{
    return load_tensor(store, &weight->value, &weight->placement, saved);
}

static rn_status check_all_used(rn_store *self)
{
    const safetensors *file = &self->state->loaded.file;

    EACH(tensor, file->tensors) {
        const rn_named_tensor *weight;
        int64_t i = 0;

        if (!rn_is_weight_name(tensor->name) || has_suffix(tensor->name, ".num_batches_tracked"))
            continue;
        while ((weight = weight_at(self, i++)) && !same(weight->name, tensor->name)) {
        }
        if (!weight)
            return refuse("%s has the tensor %s, which this model lacks", file->path, tensor->name);
    }
    return RN_OK;
}

/* A file that runner wrote for this very model. */
static rn_status load_exactly(rn_store *self)
{
    const safetensors *file = &self->state->loaded.file;
    const rn_named_tensor *weight;

    for (int64_t i = 0; (weight = weight_at(self, i)); i++) {
        const rn_tensor *saved = safetensors_find(file, weight->name);
        const rn_tensor whole = rn_whole_of(&weight->value, &weight->placement);

        if (!saved || (saved->dtype < RN_F32 && saved->dtype != weight->value.dtype))
            return refuse("%s lacks the tensor %s, which this model needs", file->path,
                          weight->name);
        if (!same_shape(saved, &whole))
            return refuse("%s is %s in %s, and %s in this model", weight->name,
                          shape_of(saved).text, file->path, shape_of(&whole).text);
        TRY(load_weight(self, weight, saved));
    }
    return check_all_used(self);
}

static bool are_other_classes(rn_texts theirs, rn_texts ours)
{
    bool differ = theirs.count && theirs.count != ours.count;

    for (int64_t i = 0; i < theirs.count && !differ; i++)
        differ = !same(theirs.items[i], ours.items[i]);
    return differ;
}

rn_status load_weights(rn_store *self, bool adapts)
{
    const checkpoint *loaded = &self->state->loaded;
    const rn_weights_request request = {
        .file = &loaded->file,
        .model = self->run.model,
        .calls = self->run.model_calls,
        .prefix = adapts ? self->job.init_prefix : "",
        .adapts = adapts,
        .has_other_classes = are_other_classes(loaded->classes, self->run.source->classes),
        .load = load_weight,
        .context = self};
    const rn_importer_host *importer;

    if (adapts && self->loaded.is_int8)
        return refuse("%s is in int8, which cannot be trained; start from its float model",
                      loaded->file.path);
    if (!adapts && loaded->facts)
        return load_exactly(self);
    TRY(self->host->open_importer(self, &importer));
    return importer->calls->load_weights(importer, &request);
}

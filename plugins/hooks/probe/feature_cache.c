/* Runs a model's frozen first layers once for each sample, and not once in each epoch. */
#include "extractor.h"

#include <runner/config.h>

#include <string.h>

typedef struct {
    int64_t layer; /* the last that is skipped */
    extractor extractor;
} feature_cache;

/* Each would make every input a new one. A flip only makes two. */
static rn_status check_inputs_repeat(rn_hook *hook)
{
    static const char *const keys[] = {"data.crop_scale", "data.pad",     "data.jitter",
                                       "data.erase",      "data.augment", "data.frames"};
    const rn_config *config = rn_config_of(hook);

    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const char *value = config->text(config, keys[i]);

        if (*value && strcmp(value, "0") != 0)
            return rn_refuse(hook,
                             "with %s, a sample differs in every epoch, so nothing could be "
                             "cached; unset that key, or switch this hook off",
                             keys[i]);
    }
    return RN_OK;
}

static rn_status create(rn_hook *hook)
{
    feature_cache *self = rn_state(hook);
    bool saves_work = false;

    if (hook->run->job == RN_JOB_TEST || hook->run->job == RN_JOB_PREDICT)
        return RN_OK;
    self->layer = -1;
    for (int64_t i = 0; rn_layer_at(hook, i + 1); i++) {
        const rn_layer_info *layer = rn_layer_at(hook, i);

        if (layer->is_random || (layer->has_weights && !layer->is_frozen))
            break;
        saves_work |= layer->has_weights;
        self->layer = layer->is_cut && saves_work ? i : self->layer;
    }
    if (self->layer < 0)
        return rn_refuse(hook,
                         "the model does not start with frozen layers; name some in model.freeze");
    return check_inputs_repeat(hook);
}

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    feature_cache *self = rn_state(hook);

    (void)step;
    rn_log(hook, RN_INFO, "the layers up to %s run once for each sample",
           rn_layer_at(hook, self->layer)->name);
    return extractor_open(hook, &self->extractor, self->layer, true);
}

static rn_status before_batch(rn_hook *hook, const rn_step *step)
{
    feature_cache *self = rn_state(hook);
    const rn_tensor *batch = step->batch, *outputs;

    /* Another hook may plan steps of other sizes. */
    if (batch->shape[batch->rank - 2] != hook->run->height ||
        batch->shape[batch->rank - 1] != hook->run->width)
        return RN_OK;
    RN_TRY(rn_start_after(hook, self->extractor.layer, &outputs));
    for (int64_t i = 0; i < step->count; i++)
        RN_TRY(extract(hook, &self->extractor, batch, i, rn_slice(outputs, i, 1).data));
    return extractor_finish(hook, &self->extractor);
}

static void destroy(rn_hook *hook)
{
    extractor_close(&((feature_cache *)rn_state(hook))->extractor);
}

/* It comes last, to see the batch as other hooks leave it. */
RN_HOOK(feature_cache, .summary = "Run the model's frozen first layers only once for each sample.",
        .priority = "lowest", .create = create, .destroy = destroy, .before_train = before_train,
        .before_train_iter = before_batch, .before_val_iter = before_batch, .tasks = RN_ANY_TASK);

#include "extractor.h"

#include <runner/config.h>
#include <runner/random.h>

#include <stdlib.h>
#include <string.h>

rn_status extractor_open(rn_hook *hook, extractor *self, int64_t layer, bool caches)
{
    const rn_config *config = rn_config_of(hook);
    const rn_layer_info *info = rn_layer_at(hook, layer);

    *self = (extractor){.layer = info->name,
                        .position = layer,
                        .caches = caches,
                        .width = rn_elements(&info->output)};
    if (strcmp(config->text(config, "parallel.tensor"), "none") != 0 ||
        config->number(config, "parallel.pipeline", 0) > 1)
        return rn_refuse(hook, "it needs the whole model on each rank, and [parallel] splits it");
    return RN_OK;
}

void extractor_close(extractor *self)
{
    cache_close(&self->cache);
    free(self->inputs.data);
    *self = (extractor){0};
}

rn_status extractor_finish(rn_hook *hook, extractor *self)
{
    const rn_tensor *outputs;

    if (!self->waiting)
        return RN_OK;
    RN_TRY(rn_forward_to(hook, &self->inputs, self->layer, &outputs));
    for (int64_t i = 0; i < self->waiting; i++) {
        const rn_tensor there = rn_slice(outputs, i, 1);
        rn_tensor here = there;

        here.data = self->targets[i];
        here.device = RN_HOST;
        RN_TRY(rn_copy(hook, &here, &there));
        cache_add(hook, &self->cache, self->keys[i], self->targets[i]);
    }
    self->computed += self->waiting;
    self->waiting = 0;
    return RN_OK;
}

static rn_status open_cache(rn_hook *hook, extractor *self)
{
    const rn_tensor input = rn_slice(&self->inputs, 0, 1), *there;
    rn_random noise = rn_random_for(0, "witness", 0, 0);
    rn_tensor output;

    for (int64_t i = 0; i < rn_elements(&input); i++)
        if (input.dtype == RN_U8)
            ((uint8_t *)input.data)[i] = (uint8_t)rn_below(&noise, 256);
        else
            ((float *)input.data)[i] = (float)rn_uniform(&noise, -1, 1);
    RN_TRY(rn_forward_to(hook, &input, self->layer, &there));
    RN_TRY(rn_fetch(hook, there, RN_F32, &output));
    return cache_open(hook, &self->cache, self->position,
                      XXH3_128bits(output.data, (size_t)self->width * sizeof(float)));
}

/* A step's batch is in host memory, one whole sample after another. */
rn_status extract(rn_hook *hook, extractor *self, const rn_tensor *batch, int64_t sample,
                  float *target)
{
    const rn_tensor input = rn_slice(batch, sample, 1);
    const size_t bytes = (size_t)(rn_elements(&input) * rn_dtype_size(input.dtype));
    const XXH128_hash_t key = XXH3_128bits(input.data, bytes);

    if (!self->inputs.data) {
        self->inputs = input;
        self->inputs.shape[0] = EXTRACTION_BATCH;
        if (!bytes || !(self->inputs.data = calloc(EXTRACTION_BATCH, bytes)))
            return rn_fail(hook, "out of memory");
        if (self->caches)
            RN_TRY(open_cache(hook, self));
    }
    if (cache_find(&self->cache, key, target))
        return RN_OK;
    memcpy(rn_slice(&self->inputs, self->waiting, 1).data, input.data, bytes);
    self->keys[self->waiting] = key;
    self->targets[self->waiting++] = target;
    return self->waiting == EXTRACTION_BATCH ? extractor_finish(hook, self) : RN_OK;
}

#include "augments.h"

#include "../decode/clip.h"

#include <runner/augment.h>

rn_status open_augments(rn_source *source, rn_texts names, augments *opened)
{
    EACH(name, names) {
        APPEND(source->pool, *opened, NULL);
        TRY(source->instances->open(source->instances, RN_KIND_AUGMENT, *name, &LAST(*opened)));
    }
    return RN_OK;
}

static rn_status apply(rn_live_instance *augment, const rn_sample_request *request,
                       rn_augment_call call)
{
    const rn_augment_descriptor *calls = augment->calls;
    rn_instance *handle = &augment->handle;
    rn_random random =
        rn_random_for(handle->run->seed, handle->name, request->stream[0], request->stream[1]);
    const activity outer = enter_instance(augment, "apply");

    call.random = &random;
    return leave_plugin(outer, calls->apply(handle, &call));
}

rn_status apply_augments(const augments *self, pool *scratch, const rn_sample_request *request,
                         rn_pixels pixels, bool *is_fatal)
{
    const rn_augment_call call = {.size = sizeof call,
                                  .pixels = pixels,
                                  .scratch =
                                      NEW(scratch, pixels.frames * frame_bytes(&pixels), uint8_t),
                                  .epoch = request->epoch,
                                  .sample = request->sample};

    NEED(call.scratch);
    EACH(augment, *self)
        if (apply(*augment, request, call) != RN_OK) {
            *is_fatal = true;
            return RN_FAILED;
        }
    return RN_OK;
}

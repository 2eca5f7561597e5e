/* The contract of <runner/augment.h>. */
#include "core/cli/plugin/check/rig.h"

#include <inttypes.h>

enum { DRAWS = 24 };

static const rn_pixels shapes[] = {{NULL, 1, 12, 12, 1}, {NULL, 1, 9, 20, 3}, {NULL, 1, 21, 7, 1},
                                   {NULL, 1, 2, 2, 3},   {NULL, 3, 8, 11, 1}, {NULL, 2, 12, 12, 3}};

/* It may refuse a shape, as one that changes hues may refuse grey pictures. */
static rn_status augment(rig *rig, fences *fences, int64_t number, int round, uint64_t *digest)
{
    rn_pixels pixels = shapes[number % (int64_t)COUNT(shapes)];
    const int64_t size = pixels.frames * pixels.height * pixels.width * pixels.channels;
    rn_random random = rn_random_for(0, "augment", number, 0);
    uint8_t *scratch = fenced(fences, "the scratch", size, 1);

    NEED(scratch && (pixels.data = fenced(fences, "the pixels", size, 1)));
    memset(scratch, round, (size_t)size);
    for (int64_t i = 0; i < size; i++)
        pixels.data[i] = (uint8_t)rn_random_bits(&random);
    const rn_augment_call call = {.size = sizeof call,
                                  .pixels = pixels,
                                  .scratch = scratch,
                                  .random = &random,
                                  .epoch = number % 4,
                                  .sample = number % TRIAL_SAMPLES};
    const rn_status status = CALL(rig, augment, apply, &call);

    *digest = digest_of((uint64_t)status, pixels.data, (size_t)size);
    TRY_IN(status == RN_FAILED ? status : check_fences(fences),
           "on %" PRId64 " x %" PRId64 " x %" PRId64 " x %" PRId64
           " (frames, height, width, channels)",
           pixels.frames, pixels.height, pixels.width, pixels.channels);
    return RN_OK;
}

static rn_status ask_for_pixels(const questions *self, int64_t number, int round, uint64_t *digest)
{
    fences fences = {0};
    const rn_status status = augment(self->rig, &fences, number, round, digest);

    pool_free(&fences.pool);
    return status;
}

static rn_status check_again(rig *rig)
{
    return check_alike_again(&(questions){rig, NULL, DRAWS * COUNT(shapes), ask_for_pixels});
}

static rn_status check_threads(rig *rig)
{
    return check_alike_on_threads(&(questions){rig, NULL, DRAWS * COUNT(shapes), ask_for_pixels});
}

const rule augment_rules[] = {
    {"it takes pictures and clips, grey and in colour, alike on a second call", check_again},
    {"it is alike on every thread", check_threads},
    {0},
};

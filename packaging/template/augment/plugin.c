/* Gaussian noise, of a strength that is drawn for each sample. */
#include <runner/augment.h>

typedef struct {
    double deviation;
} state;

static const rn_option options[] = {
    RN_REAL(state, deviation, "10", "The greatest strength, in 0-255 units.", .range = "[0, 255]",
            .flags = RN_FIXED),
    RN_OPTIONS_END,
};

static rn_status apply(rn_instance *augment, const rn_augment_call *call)
{
    const state *self = rn_state(augment);
    const rn_pixels pixels = call->pixels;
    const double deviation = rn_uniform(call->random, 0, self->deviation);

    for (int64_t i = 0; i < pixels.frames * pixels.height * pixels.width * pixels.channels; i++) {
        const double value = pixels.data[i] + deviation * rn_normal(call->random);

        pixels.data[i] = (uint8_t)lround(fmin(255, fmax(0, value)));
    }
    return RN_OK;
}

RN_AUGMENT(THE_NAME, sizeof(state), .summary = "Add noise to the pixels.", .options = options,
           .apply = apply);

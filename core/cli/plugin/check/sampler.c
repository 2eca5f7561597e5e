/* The contract of <runner/sampler.h>. */
#include "core/cli/plugin/check/rig.h"

#include <inttypes.h>

enum { EPOCHS = 4, MAX_POSITIONS = 256 };

/* The positions are spread over the epoch, from its first to its last. */
static rn_status ask_for_sample(const questions *self, int64_t number, int round, uint64_t *digest)
{
    rig *rig = self->rig;
    const int64_t epoch = number % EPOCHS, last_tried = self->count / EPOCHS - 1;
    const int64_t position = number / EPOCHS * (rig->info.epoch_samples - 1) / MAX(1, last_tried);
    const activity outer = enter_instance(rig->live, "sample_at");
    const int64_t sample = CALLS(rig, sampler)->sample_at(&rig->live->handle, epoch, position);

    (void)round;
    *digest = (uint64_t)sample;
    return leave_plugin(outer, sample >= 0 && sample < TRIAL_SAMPLES
                                   ? RN_OK
                                   : fail("it gave sample %" PRId64 " of %d, at position %" PRId64
                                          " of epoch %" PRId64,
                                          sample, TRIAL_SAMPLES, position, epoch));
}

static rn_status ask_with(rig *rig, rn_status (*check)(const questions *))
{
    int64_t *length = &rig->info.epoch_samples;
    const activity outer = enter_instance(rig->live, "length");

    if (CALLS(rig, sampler)->length)
        *length = CALLS(rig, sampler)->length(&rig->live->handle);
    TRY(leave_plugin(outer, *length >= 1 && (double)*length <= 1e12
                                ? RN_OK
                                : fail("an epoch must have from 1 to 1e12 samples")));
    return check(&(questions){rig, NULL, EPOCHS * MIN(*length, MAX_POSITIONS), ask_for_sample});
}

static rn_status check_order(rig *rig)
{
    return ask_with(rig, check_alike_again);
}

static rn_status check_threads(rig *rig)
{
    return ask_with(rig, check_alike_on_threads);
}

const rule sampler_rules[] = {
    {"it names samples of the set, and the same ones in any order of asking", check_order},
    {"it is alike on every thread", check_threads},
    {0},
};

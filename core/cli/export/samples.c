/* Picks and loads the samples that an int8 model is made from and checked on. */
#include "core/cli/export/int8.h"

#include <inttypes.h>

enum { FEWEST = 8, FOR_CALIBRATION = 128, FOR_THE_CHECK = 256, BATCH = 8 };

#define BYTES_FOR_CALIBRATION ((size_t)128 << 20) /* clips get fewer samples */

static rn_status take_samples(loader *loader, batch_spec spec, rn_tensor *samples)
{
    const int64_t end = spec.first + spec.count;

    for (; spec.first < end; spec.first += BATCH) {
        batch batch;

        spec.count = MIN(BATCH, end - spec.first);
        TRY(loader_request(loader, spec));
        TRY(loader_take(loader, &batch));
        const rn_tensor place = rn_slice(samples, samples->shape[0], batch.count);

        memcpy(place.data, batch.input.data, tensor_bytes(&place));
        samples->shape[0] += batch.count;
        loader_release(loader);
    }
    return RN_OK;
}

/* Some positions of a shuffled split. Those that cannot be read are left out. */
static rn_status load_samples(run *run, pool *pool, int32_t split, rn_span positions,
                              rn_tensor *samples)
{
    batch_spec spec = standard_spec(&run->source, positions.count);
    feed feed = feed_for(run, RN_VAL);
    loader *loader = NULL;

    *samples = input_like(&run->source, spec);
    NEED(samples->data = NEW(pool, tensor_bytes(samples), char));
    samples->shape[0] = 0;
    spec.first = positions.first;
    feed.split = split;
    feed.length = run->info.samples[split];
    feed.shuffle = feed.skips = true;
    rn_status status = loader_open(&feed, &loader);

    if (status == RN_OK)
        status = take_samples(loader, spec, samples);
    loader_close(loader);
    return status;
}

rn_status draw_samples(run *run, pool *pool, sample_sets *sets)
{
    const int64_t *counts = run->info.samples;
    const rn_tensor one = input_like(&run->source, standard_spec(&run->source, 1));
    const int64_t most =
        MAX(FEWEST, MIN(FOR_CALIBRATION, (int64_t)(BYTES_FOR_CALIBRATION / tensor_bytes(&one))));
    const int32_t first = counts[RN_TRAIN] ? RN_TRAIN : RN_TEST;
    const int32_t second = counts[RN_TEST] >= FEWEST ? RN_TEST : first;
    const int64_t taken = MIN(most, first == second ? counts[first] / 2 : counts[first]);
    const int64_t start = first == second ? taken : 0;

    TRY(load_samples(run, pool, first, (rn_span){0, taken}, &sets->calibration));
    TRY(load_samples(
        run, pool, second,
        (rn_span){start, MIN(counts[second] - start, most * FOR_THE_CHECK / FOR_CALIBRATION)},
        &sets->check));
    if (MIN(sets->calibration.shape[0], sets->check.shape[0]) >= FEWEST)
        return RN_OK;
    return refuse(
        "--int8 needs at least %d samples, half to calibrate on and half to check on, and "
        "%" PRId64 " could be read; a few hundred are best",
        2 * FEWEST, sets->calibration.shape[0] + sets->check.shape[0]);
}

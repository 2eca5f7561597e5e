/* Training batches sent forward for their batch-norm statistics alone. */
#include "core/run/step.h"

#include <inttypes.h>

/* Data that cannot fill a batch makes one short one. */
static int64_t batch_size(const run *run)
{
    return MIN(run->config.train.batch, run->info.epoch_samples);
}

static rn_status rehearse_batch(step *step, loader *loader, hook *hook, rn_callback *after_batch)
{
    TRY(take_filled_batch(step, loader));
    const rn_pass pass = {.purpose = RN_REHEARSE,
                          .step = step->public.index + 1,
                          .splits = 1,
                          .first = step->public.first,
                          .total = step->public.total};

    TRY(show_batch(step));
    TRY(network_forward(&step->run->network, &step->batch.input, pass, &step->logits));
    return after_batch(&hook->handle, &step->public);
}

static rn_status rehearse_batches(step *step, loader *loader, hook *hook, rn_callback *after_batch)
{
    run *run = step->run;
    rn_step *public = &step->public;
    batch_spec spec = standard_spec(&run->source, batch_size(run));
    const pool lent = run->hooks.lent;
    int64_t requested = 0;

    /* A pass that training never makes, so that the shuffle and the augmentation are fresh. */
    spec.pass = -1 - run->progress.at.iter;
    for (; public->index < public->batches; public->index++) {
        for (; requested < public->batches && loader_has_room(loader); spec.first += spec.count) {
            TRY(loader_request(loader, share_of(&run->ranks.layout.data, spec, 1)));
            requested++;
        }
        public->first = share_of(&run->ranks.layout.data, spec, 1).first - spec.first;
        show_progress(step);
        const rn_status status = rehearse_batch(step, loader, hook, after_batch);

        pool_rewind(&run->hooks.lent, lent);
        end_batch(step);
        loader_release(loader);
        TRY(status);
    }
    return RN_OK;
}

rn_status rehearse(run *run, int64_t batches, hook *hook, rn_callback *after_batch)
{
    const int64_t samples = run->info.epoch_samples;
    const uint64_t compute = run->network.ticks; /* this time is the hook's */
    feed feed = feed_for(run, RN_TRAIN);
    step step = step_for(run, RN_TRAIN);
    loader *loader = NULL;

    if (batches > samples / batch_size(run))
        return refuse("%" PRId64 " batches of %" PRId64 " cannot be filled from %" PRId64
                      " training samples",
                      batches, run->config.train.batch, samples);
    /* Statistics can spare a sample, and a failure here would cost the steps since the last save.
     */
    feed.skips = true;
    step.public.batches = batches;
    rn_status status = loader_open(&feed, &loader);

    if (status == RN_OK)
        status = rehearse_batches(&step, loader, hook, after_batch);
    loader_close(loader);
    run->network.ticks = compute;
    return status;
}

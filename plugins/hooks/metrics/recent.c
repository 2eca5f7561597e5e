#include "recent.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Mixup leaves a sample with a part of a tag. It is left out unless that is this near to 0 or 1. */
#define CLEAR 0.1

/* The current stretch; both stretches together; and this rank's samples that neither has yet. */
enum { CURRENT, BOTH, UNPOOLED, PARTS };
enum { COUNTS_A_TAG = sizeof(histogram) / sizeof(int64_t) };

static histogram *part_of(const rn_hook *hook, const recent_scores *self, int part)
{
    return self->counts + part * hook->run->classes;
}

static size_t part_size(const rn_hook *hook)
{
    return (size_t)hook->run->classes * sizeof(histogram);
}

rn_status open_recent_scores(rn_hook *hook, recent_scores *self)
{
    if (!(self->counts = calloc(PARTS, part_size(hook))))
        return rn_fail(hook, "out of memory");
    const rn_tensor pooled =
        rn_vector(self->counts, RN_I64, UNPOOLED * hook->run->classes * COUNTS_A_TAG);

    RN_TRY(rn_keep(hook, "recent_scores", &pooled));
    RN_TRY(rn_keep_real(hook, "seen", &self->seen));
    return rn_keep_real(hook, "in_stretch", &self->in_stretch);
}

static void add_histogram(histogram *to, const histogram *from)
{
    for (int has_tag = 0; has_tag < 2; has_tag++)
        for (int bin = 0; bin < SCORE_BINS; bin++)
            to->counts[has_tag][bin] += from->counts[has_tag][bin];
}

rn_status pool_recent_scores(rn_hook *hook, recent_scores *self)
{
    histogram *fresh = part_of(hook, self, UNPOOLED);
    const rn_tensor shared = rn_vector(fresh, RN_I64, hook->run->classes * COUNTS_A_TAG);

    RN_TRY(rn_sum_over(hook, "world", &shared));
    for (int64_t tag = 0; tag < hook->run->classes; tag++) {
        add_histogram(part_of(hook, self, CURRENT) + tag, fresh + tag);
        add_histogram(part_of(hook, self, BOTH) + tag, fresh + tag);
    }
    memset(fresh, 0, part_size(hook));
    return RN_OK;
}

static rn_status begin_stretch(rn_hook *hook, recent_scores *self)
{
    RN_TRY(pool_recent_scores(hook, self));
    memcpy(part_of(hook, self, BOTH), part_of(hook, self, CURRENT), part_size(hook));
    memset(part_of(hook, self, CURRENT), 0, part_size(hook));
    self->in_stretch = 0;
    return RN_OK;
}

rn_status add_recent_scores(rn_hook *hook, const rn_step *step, recent_scores *self)
{
    const int64_t tags = hook->run->classes;
    histogram *fresh = part_of(hook, self, UNPOOLED);
    rn_tensor logits;

    if (self->in_stretch >= fmin((double)hook->run->epoch_samples, self->seen / 4))
        RN_TRY(begin_stretch(hook, self));
    self->seen += (double)step->total;
    self->in_stretch += (double)step->total;
    if (!step->count)
        return RN_OK;
    RN_TRY(rn_fetch(hook, step->logits, RN_F32, &logits));
    for (int64_t first = 0; first < step->count * tags; first += tags) {
        const float *targets = (float *)step->targets->data + first;
        const double *scores = rn_model_scores(hook)->values(hook, (float *)logits.data + first);

        for (int64_t tag = 0; tag < tags; tag++)
            if (targets[tag] <= CLEAR || targets[tag] >= 1 - CLEAR)
                count_score(&fresh[tag], targets[tag] > CLEAR, scores[tag]);
    }
    return RN_OK;
}

rn_status fit_to_recent_scores(rn_hook *hook, const recent_scores *self)
{
    return fit_to_histograms(hook, part_of(hook, self, BOTH));
}

#include "thresholds.h"

#include <math.h>
#include <stdlib.h>

/* With so many samples, a threshold goes half of the way from 0.5 to the best one, as a logit. */
#define HALF_TRUSTED 10.0

enum { MIDDLE = SCORE_BINS / 2 }; /* the bin that starts at a score of 0.5 */

void count_score(histogram *self, bool has_tag, double score)
{
    const double bin = MIDDLE + floor(BINS_A_UNIT * (log(score) - log1p(-score)));

    if (!isnan(bin))
        self->counts[has_tag][(int)fmin(fmax(bin, 0), SCORE_BINS - 1)]++;
}

static double total_of(const int64_t *counts)
{
    int64_t total = 0;

    for (int bin = 0; bin < SCORE_BINS; bin++)
        total += counts[bin];
    return (double)total;
}

/* The bin from which on giving the tag has the best F1; of equals, the nearest to the middle.
 * Each sample without the tag weighs `weight`. */
static int best_bin(const histogram *self, double weight)
{
    const double with = total_of(self->counts[true]);
    double right = 0, wrong = 0, best_f1 = 0;
    int best = MIDDLE;

    for (int bin = SCORE_BINS - 1; bin > 0; bin--) {
        right += (double)self->counts[true][bin];
        wrong += (double)self->counts[false][bin];
        const double f1 = 2 * right / (with + right + weight * wrong);

        if (f1 > best_f1 || (f1 == best_f1 && abs(bin - MIDDLE) < abs(best - MIDDLE))) {
            best_f1 = f1;
            best = bin;
        }
    }
    return best;
}

/* The last two are the training set's samples with the tag and without. The histogram may have a
 * sample twice, and mixup or a sampler may have made the tag rarer or commoner there. */
static double threshold_for(const histogram *self, double all_with, double all_without)
{
    const double with = total_of(self->counts[true]), without = total_of(self->counts[false]);
    const double evidence = fmin(fmin(with, all_with), fmin(without, all_without));

    if (evidence == 0)
        return 0.5;
    const int bin = best_bin(self, all_without / without * with / all_with);
    const double trust = 1 / (1 + pow(HALF_TRUSTED / evidence, 2));

    return 1 / (1 + exp(-trust * (bin - MIDDLE) / BINS_A_UNIT));
}

rn_status fit_to_histograms(rn_hook *hook, const histogram *histograms)
{
    const rn_run_info *run = hook->run;
    const int64_t tags = run->classes, samples = run->samples[RN_TRAIN];
    double *thresholds = calloc(2 * (size_t)tags, sizeof *thresholds);

    if (!thresholds)
        return rn_fail(hook, "out of memory");
    double *with = thresholds + tags;

    for (int64_t sample = 0; sample < samples; sample++)
        for (int64_t tag = 0; tag < tags; tag++)
            with[tag] += run->targets[RN_TRAIN][sample * tags + tag];
    for (int64_t tag = 0; tag < tags; tag++)
        thresholds[tag] = threshold_for(&histograms[tag], with[tag], (double)samples - with[tag]);
    rn_model_scores(hook)->set_thresholds(hook, thresholds);
    free(thresholds);
    return RN_OK;
}

rn_status fit_to_sheet(rn_hook *hook, const sheet *sheet)
{
    histogram *histograms = calloc((size_t)hook->run->classes, sizeof *histograms);

    if (!histograms)
        return rn_fail(hook, "out of memory");
    for (int64_t row = 0; row < sheet->count; row++)
        for (int64_t tag = 0; tag < hook->run->classes; tag++)
            count_score(&histograms[tag], truth_at(sheet, row, tag) > 0,
                        answer_at(sheet, row, tag));
    const rn_status status = fit_to_histograms(hook, histograms);

    free(histograms);
    return status;
}

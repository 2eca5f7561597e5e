#include "certainty.h"

#include <math.h>
#include <stdlib.h>

/* 95% of a normal distribution lies within this many standard deviations of its mean. */
#define Z 1.959963984540054
/* Scores are added up as whole multiples of 1 / UNIT, so that any order gives the same sum. */
#define UNIT 0x1p30

enum { BINS = 15 };

interval wilson_interval(int64_t correct, int64_t count)
{
    const double right = (double)correct, all = (double)count;
    const double centre = (right + Z * Z / 2) / (all + Z * Z);
    const double margin = Z * sqrt(right * (all - right) / all + Z * Z / 4) / (all + Z * Z);

    return (interval){correct ? centre - margin : 0, correct < count ? centre + margin : 1};
}

double calibration_error(const verdict *verdicts, int64_t count)
{
    int64_t overconfidence[BINS] = {0}, total = 0;

    for (const verdict *one = verdicts; one < verdicts + count; one++) {
        const double score = fmin(fmax(one->top_score, 0), 1);
        const int bin = score > 0 ? (int)ceil(score * BINS) - 1 : 0;

        overconfidence[bin] += llrint((score - (one->predicted == one->label)) * UNIT);
    }
    for (int bin = 0; bin < BINS; bin++)
        total += llabs(overconfidence[bin]);
    return (double)total / UNIT / (double)count;
}

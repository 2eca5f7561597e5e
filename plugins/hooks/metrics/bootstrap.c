#include "bootstrap.h"

#include <runner/random.h>

#include <stdlib.h>
#include <string.h>

/* Of 40 k - 1 draws, the k-th lowest and the k-th highest enclose 95%. A large sheet gets a smaller
 * k, so that all draws together read about BUDGET values. */
enum { DRAWS_A_TAIL = 40, LONGEST_TAIL = 25, BUDGET = 20000000 };

static int ascending(const void *a, const void *b)
{
    const double one = *(const double *)a, other = *(const double *)b;

    return (one > other) - (one < other);
}

static int64_t draws_for(const sheet *sheet)
{
    const int64_t tail = BUDGET / DRAWS_A_TAIL / (sheet->count * (sheet->run->classes + 1));

    return DRAWS_A_TAIL * (tail < 1 ? 1 : tail < LONGEST_TAIL ? tail : LONGEST_TAIL) - 1;
}

rn_status score_with_interval(rn_hook *hook, const sheet *sheet, weighted_score *score,
                              const void *context, interval limits, double *marks)
{
    int32_t *weights = malloc((size_t)sheet->count * sizeof *weights);
    double drawn[DRAWS_A_TAIL * LONGEST_TAIL];
    int64_t count = 0;

    if (!weights)
        return rn_fail(hook, "out of memory");
    for (int64_t draw = 0; draw < draws_for(sheet); draw++) {
        rn_random random = rn_random_for(0, "bootstrap", draw, 0);

        memset(weights, 0, (size_t)sheet->count * sizeof *weights);
        for (int64_t i = 0; i < sheet->count; i++)
            weights[rn_below(&random, sheet->count)]++;
        drawn[count] = score(context, weights);
        count += !isnan(drawn[count]);
    }
    free(weights);
    marks[0] = score(context, NULL);
    marks[1] = marks[2] = NAN;
    if (!count)
        return RN_OK;
    qsort(drawn, (size_t)count, sizeof *drawn, ascending);
    /* Repeated samples flatter a rare tag, so the draws are moved to centre on the score. */
    const double shift = marks[0] - drawn[count / 2];
    const int64_t outside = (count - 1) / DRAWS_A_TAIL;

    marks[1] = fmax(limits.low, fmin(marks[0], drawn[outside] + shift));
    marks[2] = fmin(limits.high, fmax(marks[0], drawn[count - 1 - outside] + shift));
    return RN_OK;
}

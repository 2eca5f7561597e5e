/* A class's AUROC is the chance that one of its samples has a higher score for it than a sample of
 * another class has, with a tie counting half. Every rank knows each sample's score for its own
 * class, and sets its own samples' other scores against those. So no row of scores has to travel.
 */
#include "auroc.h"

#include <math.h>
#include <stdlib.h>

static int by_label_and_score(const void *a, const void *b)
{
    const verdict *one = a, *other = b;

    return one->label != other->label
               ? one->label - other->label
               : (one->log_score > other->log_score) - (one->log_score < other->log_score);
}

/* How many of the sorted verdicts have at least that score. */
static int64_t count_from(float least, const verdict *sorted, int64_t count)
{
    int64_t low = 0, high = count;

    while (low < high) {
        const int64_t middle = (low + high) / 2;

        if (sorted[middle].log_score < least)
            low = middle + 1;
        else
            high = middle;
    }
    return count - low;
}

/* Two for each pair that a member of the class wins, and one for each tie. */
static int64_t points_of(const verdict *members, int64_t count, own_scores own, int64_t classes)
{
    int64_t points = 0;

    for (int64_t i = 0; i < own.count; i++) {
        const float rival = own.log_scores[i * classes + members->label];

        if (own.verdicts[i].label != members->label)
            points += count_from(rival, members, count) +
                      count_from(nextafterf(rival, INFINITY), members, count);
    }
    return points;
}

rn_status measure_auroc(rn_hook *hook, verdict *all, int64_t count, own_scores own, double *auroc)
{
    const int64_t classes = hook->run->classes;
    struct {
        int64_t points, pairs;
    } *tallies = calloc((size_t)classes, sizeof *tallies);
    int64_t present = 0;
    double sum = 0;

    if (!tallies)
        return rn_fail(hook, "out of memory");
    qsort(all, (size_t)count, sizeof *all, by_label_and_score);
    for (int64_t first = 0, end = 0; first < count; first = end, present++) {
        while (end < count && all[end].label == all[first].label)
            end++;
        tallies[present].points = points_of(all + first, end - first, own, classes);
        tallies[present].pairs = hook->run->leads ? (end - first) * (count - (end - first)) : 0;
    }
    const rn_tensor shared = rn_vector(tallies, RN_I64, 2 * present);
    const rn_status status = rn_sum_over(hook, "world", &shared);
    const int64_t skipped = classes == 2;

    for (int64_t i = skipped; i < present; i++)
        sum += (double)tallies[i].points / (2 * (double)tallies[i].pairs);
    free(tallies);
    *auroc = present > 1 ? sum / (double)(present - skipped) : NAN;
    return status;
}

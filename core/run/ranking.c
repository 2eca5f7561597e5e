#include "core/run/ranking.h"

#include "core/base/error.h"

#include <math.h>

/* Of equal scores, the lowest class ranks first. */
static bool is_worse(rn_prediction one, rn_prediction other)
{
    return one.score < other.score || (one.score == other.score && one.index > other.index);
}

/* Fills a hole in a heap whose root is its worst entry. */
static void sift(rn_prediction *heap, int64_t count, int64_t hole, rn_prediction entry)
{
    for (int64_t child; (child = 2 * hole + 1) < count; hole = child) {
        child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], entry))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = entry;
}

rn_status rank_classes(const double *log_scores, const rn_run_info *run, rn_prediction *top,
                       int64_t count)
{
    if (isnan(log_scores[0]))
        return fail(
            "the model's answer is not finite; look at data.mean, data.std and the weights");
    for (int64_t c = 0; c < run->classes; c++) {
        const rn_prediction entry = {run->class_names[c], c, log_scores[c]};

        if (c < count)
            sift(top, count, count - 1 - c, entry);
        else if (is_worse(top[0], entry))
            sift(top, count, 0, entry);
    }
    for (int64_t last = count - 1; last > 0; last--) {
        const rn_prediction worst = top[0];

        sift(top, last, 0, top[last]);
        top[last] = worst;
    }
    for (int64_t i = 0; i < count; i++)
        top[i].score = exp(top[i].score);
    return RN_OK;
}

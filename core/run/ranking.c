#include "core/run/ranking.h"

#include "core/run/targets.h"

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

static bool is_given(const rn_run_info *run, int64_t tag, double score)
{
    return run->thresholds && score >= run->thresholds[tag];
}

/* Higher is earlier. */
static double rank_key(const rn_run_info *run, int64_t c, double log_score)
{
    return run->task == RN_REGRESSION                               ? 0
           : is_given(run, c, run->thresholds ? exp(log_score) : 0) ? exp(log_score) + 1
                                                                    : log_score;
}

int64_t count_given(const rn_run_info *run, const rn_prediction *top, int64_t count)
{
    int64_t given = 0;

    while (given < count && is_given(run, top[given].index, top[given].score))
        given++;
    return run->task == RN_MULTI_LABEL ? given : run->task == RN_REGRESSION ? count : 1;
}

rn_status rank_classes(const double *log_scores, const rn_run_info *run, rn_prediction *top,
                       int64_t count)
{
    for (int64_t c = 0; c < run->classes; c++) {
        const rn_prediction entry = {run->class_names[c], c, rank_key(run, c, log_scores[c])};

        if (isnan(log_scores[c]) || (run->task == RN_REGRESSION && isinf(log_scores[c])))
            return fail(
                "the model's answer is not finite; look at data.mean, data.std and the weights");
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
        top[i].score = value_of(run, top[i].index, log_scores[top[i].index]);
    return RN_OK;
}

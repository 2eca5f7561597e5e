#include "core/loop/ranking.h"

#include <math.h>

void rank_classes(const float *logits, const rn_run_info *run, rn_prediction *top, int64_t count)
{
    double total = 0;

    for (int64_t c = 0; c < run->classes; c++) {
        int64_t place = c < count ? c : count;

        for (; place > 0 && logits[c] > top[place - 1].score; place--)
            if (place < count)
                top[place] = top[place - 1];
        if (place < count)
            top[place] = (rn_prediction){run->class_names[c], c, logits[c]};
    }
    const double highest = top[0].score;

    for (int64_t c = 0; c < run->classes; c++)
        total += exp(logits[c] - highest);
    for (int64_t i = 0; i < count; i++)
        top[i].score = exp(top[i].score - highest) / total;
}

/* Counting changed answers would blame int8 for every near tie, where either answer is as likely to
 * be right. So a change costs the lead that the exact model had given its own answer. */
#include "core/cli/export/int8.h"

#include <math.h>

typedef agreement comparison(const rn_run_info *, const double *exact, const double *rough,
                             int64_t count);

static int64_t highest(const double *values, int64_t count)
{
    int64_t best = 0;

    for (int64_t i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    return best;
}

static agreement of_classes(const rn_run_info *info, const double *exact, const double *rough,
                            int64_t count)
{
    const int64_t was = highest(exact, count), is = highest(rough, count);

    (void)info;
    return (agreement){was == is, exp(exact[was]) - exp(exact[is])};
}

static agreement of_tags(const rn_run_info *info, const double *exact, const double *rough,
                         int64_t count)
{
    agreement all = {1, 0};

    for (int64_t tag = 0; tag < count; tag++) {
        const double bar = info->thresholds[tag], score = exp(exact[tag]);

        if ((score >= bar) != (exp(rough[tag]) >= bar))
            all = (agreement){0, fmin(1, all.loss + fabs(score - bar) / fmax(bar, 1 - bar))};
    }
    return all;
}

/* The numbers are in standard deviations of the training data. */
static agreement of_numbers(const rn_run_info *info, const double *exact, const double *rough,
                            int64_t count)
{
    double squares = 0;

    (void)info;
    for (int64_t i = 0; i < count; i++)
        squares += pow(exact[i] - rough[i], 2) / (double)count;
    return (agreement){1 - squares, squares};
}

static agreement of_features(const rn_run_info *info, const double *exact, const double *rough,
                             int64_t count)
{
    double both = 0, of_exact = 1e-30, of_rough = 1e-30;

    (void)info;
    for (int64_t i = 0; i < count; i++) {
        both += exact[i] * rough[i];
        of_exact += exact[i] * exact[i];
        of_rough += rough[i] * rough[i];
    }
    const double cosine = both / sqrt(of_exact * of_rough);

    return (agreement){cosine, 1 - cosine};
}

static void read_row(run *run, const rn_tensor *logits, int64_t sample, double *row)
{
    const float *values = rn_slice(logits, sample, 1).data;

    if (run->info.classes)
        run->network.calls->log_scores(&run->network.model, values, row);
    for (int64_t i = 0; !run->info.classes && i < logits->shape[1]; i++)
        row[i] = values[i];
}

rn_status compare_answers(run *run, pool *pool, const rn_tensor *exact, const rn_tensor *rough,
                          agreement *mean)
{
    const int64_t samples = exact->shape[0], width = exact->shape[1];
    comparison *compare = !run->info.classes                  ? of_features
                          : run->info.task == RN_SINGLE_LABEL ? of_classes
                          : run->info.task == RN_MULTI_LABEL  ? of_tags
                                                              : of_numbers;
    double *rows = NEW(pool, 2 * width, double);

    NEED(rows);
    *mean = (agreement){0};
    for (int64_t sample = 0; sample < samples; sample++) {
        read_row(run, exact, sample, rows);
        read_row(run, rough, sample, rows + width);
        const agreement one = compare(&run->info, rows, rows + width, width);

        mean->same += one.same / (double)samples;
        mean->loss += one.loss / (double)samples;
    }
    return RN_OK;
}

/* A regression: R², the mean absolute error and the root mean squared error, each as the plain mean
 * over the columns. */
#include "bootstrap.h"
#include "errors.h"
#include "rubric.h"
#include "table.h"

#include <math.h>

enum { MAE = HEADLINE_HIGH + 1, RMSE };

static errors mean_errors(const sheet *sheet, const int32_t *weights)
{
    const double columns = (double)sheet->run->classes;
    errors sum = {0};

    for (int64_t column = 0; column < sheet->run->classes; column++) {
        const errors own = errors_in(sheet, column, weights);

        sum = (errors){sum.mae + own.mae, sum.rmse + own.rmse, sum.r2 + own.r2};
    }
    return (errors){sum.mae / columns, sum.rmse / columns, sum.r2 / columns};
}

static double mean_r2(const void *sheet, const int32_t *weights)
{
    return mean_errors(sheet, weights).r2;
}

static rn_status measure(rn_hook *hook, const sheet *sheet, double *marks)
{
    const errors mean = mean_errors(sheet, NULL);

    marks[MAE] = mean.mae;
    marks[RMSE] = mean.rmse;
    return score_with_interval(hook, sheet, mean_r2, sheet, (interval){-INFINITY, 1}, marks);
}

static rn_status publish_table(rn_hook *hook, const sheet *sheet)
{
    json_t *rows = json_array();

    for (int64_t column = 0; column < hook->run->classes; column++) {
        const errors own = errors_in(sheet, column, NULL);

        rows = with_row(rows, json_pack("{ss so? so? so?}", "column",
                                        hook->run->class_names[column], "mae", json_real(own.mae),
                                        "rmse", json_real(own.rmse), "r2", json_real(own.r2)));
    }
    return publish_rows(hook, "columns", rows);
}

static double squared_error(double answer, double target)
{
    return (answer - target) * (answer - target);
}

const rubric number_rubric = {
    {{"r2", RN_GREATER},
     {"r2_low", RN_NEITHER},
     {"r2_high", RN_NEITHER},
     {"mae", RN_LESS},
     {"rmse", RN_LESS}},
    measure,
    publish_table,
    squared_error,
};

/* How far the answers in one column are from its numbers, in the user's units. */
#ifndef METRICS_ERRORS_H
#define METRICS_ERRORS_H

#include "sheet.h"

typedef struct errors {
    double mae, rmse, r2;
} errors;

/* With each row counted `weights` times, or once for NULL; they must add up to the rows. As in
 * scikit-learn, numbers that are all the same have an r2 of 1 without any error, and else of 0. */
errors errors_in(const sheet *, int64_t column, const int32_t *weights);

#endif

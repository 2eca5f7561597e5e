#include "errors.h"

#include <math.h>

errors errors_in(const sheet *sheet, int64_t column, const int32_t *weights)
{
    const double count = (double)sheet->count;
    double total = 0, absolute = 0, squared = 0, spread = 0;

    for (int64_t row = 0; row < sheet->count; row++)
        total += (weights ? weights[row] : 1) * truth_at(sheet, row, column);
    const double mean = total / count;

    for (int64_t row = 0; row < sheet->count; row++) {
        const double weight = weights ? weights[row] : 1, truth = truth_at(sheet, row, column);
        const double error = answer_at(sheet, row, column) - truth;

        absolute += weight * fabs(error);
        squared += weight * error * error;
        spread += weight * (truth - mean) * (truth - mean);
    }
    return (errors){absolute / count, sqrt(squared / count),
                    spread > 0 ? 1 - squared / spread : squared == 0};
}

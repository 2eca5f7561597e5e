/* How each column of a regression has fared, in a summary of bounded size. */
#ifndef REPORT_NUMBERS_H
#define REPORT_NUMBERS_H

#include "../metrics/sheet.h"

#include <jansson.h>

/* An object with the first "columns", each with its "name", "mae", "rmse" and "r2". The very first
 * also have "points": the true number and the answer in turn, of evenly spaced samples. */
json_t *summarize_numbers(const sheet *);

#endif

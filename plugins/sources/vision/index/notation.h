/* How people write an amount: 0.34, 0,34, 1e-3, 12%, 42.7 mm or $189,909.00. */
#ifndef VISION_NOTATION_H
#define VISION_NOTATION_H

#include <stdbool.h>

enum { MAX_UNIT_BYTES = 24 };

typedef struct amount {
    double value;              /* a doubtful mark counts as a decimal one */
    char unit[MAX_UNIT_BYTES]; /* or the currency; it may be any word that follows the number */
    bool has_usual_unit, is_money;
    char decimal_mark, thousands_mark; /* each may be NUL */
    bool is_doubtful;                  /* as the mark in 1,234 and 1.234 is */
} amount;

/* False for any other text, and for what a float cannot hold. */
bool scan_amount(const char *text, amount *);
/* NaN unless it is an amount with a usual unit, or with none. */
double amount_in(const char *text);

#endif

/* Lends the model the weights of one of the run's files. The page may be about an earlier step, or
 * about an average, and not about the weights that training ended with. */
#ifndef REPORT_WEIGHTS_H
#define REPORT_WEIGHTS_H

#include <runner/hook.h>

/* The model's own values for each weight, or NULL where the file's are the same. */
typedef struct loan {
    float **own;
    int64_t count;
} loan;

/* False if the file is not of that step, or lacks a weight. Either way, end_loan must follow. */
bool lend_weights(rn_hook *, const char *name, int64_t step, loan *);
void end_loan(rn_hook *, loan *);

#endif

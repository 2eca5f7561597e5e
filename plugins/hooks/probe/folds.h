/* The training samples, dealt into folds for cross-validation. */
#ifndef PROBE_FOLDS_H
#define PROBE_FOLDS_H

#include <runner/hook_abi.h>

enum { FOLDS = 5 };

/* Each sample's fold, to be freed; NULL for lack of memory. A group stays whole, and each class
 * is spread as evenly as that allows. */
int8_t *deal_folds(const rn_run_info *);

#endif

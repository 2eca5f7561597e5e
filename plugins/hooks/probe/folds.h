/* The training samples, dealt into folds for cross-validation. */
#ifndef PROBE_FOLDS_H
#define PROBE_FOLDS_H

#include <runner/hook_abi.h>

enum { FOLDS = 5 };

/* Each sample's fold, to be freed; NULL for lack of memory. Each class is spread evenly. */
int8_t *deal_folds(const rn_run_info *);

#endif

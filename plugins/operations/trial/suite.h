/* The conformance suite: a back end's memory functions, and then every operation's cases. */
#ifndef RUNNER_OPERATIONS_SUITE_H
#define RUNNER_OPERATIONS_SUITE_H

#include "trial.h"

typedef struct suite_part {
    const rn_operation *operation;
    const rn_cases *cases; /* NULL after the last part */
} suite_part;

suite_part suite_part_at(int position);

#endif

#ifndef RUNNER_OPERATIONS_STAGING_H
#define RUNNER_OPERATIONS_STAGING_H

#include "call.h"

/* Runs the reference loop on copies of operands that lie on a device. */
rn_status rn_call_on_host(rn_backend *, const rn_choice *, rn_direction, const void *arguments);

#endif

#include "conformance/suite.h"
#include "reference.h"

#include <stdio.h>

static rn_status open_reference(rn_backend *backend)
{
    backend->ops = reference_ops;
    backend->device = RN_HOST;
    snprintf(backend->description, sizeof backend->description, "plain loops on one thread");
    return RN_OK;
}

RN_BACKEND(reference, 0, .summary = "Slow, plain kernels to check the others against.",
           .open = open_reference, .suite_part = suite_part_name, .check = check_part);

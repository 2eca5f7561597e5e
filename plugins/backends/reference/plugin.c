/* A back end with no kernels, so that every operation runs its reference loops. */
#include "plugins/operations/host_memory.h"
#include "plugins/operations/trial/suite.h"

#include <stdio.h>

static rn_status open_reference(rn_backend *backend)
{
    backend->ops = rn_host_memory;
    backend->device = RN_HOST;
    snprintf(backend->description, sizeof backend->description, "plain loops on one thread");
    return RN_OK;
}

static const char *name_of_part(int position)
{
    const rn_cases *cases = suite_part_at(position).cases;

    return cases ? cases->name : NULL;
}

/* The reference cannot differ from itself, so it answers to finite differences as well. */
static rn_status check_part(rn_backend *other, int position, bool *declined)
{
    const suite_part part = suite_part_at(position);
    int64_t checked = 0;

    RN_TRY(compare_backends((candidates){other, 1, false}, part.operation, part.cases, declined));
    if (other->kernels.count || other->device != RN_HOST)
        return RN_OK;
    *declined = false;
    return check_gradients(other->host, part.operation, part.cases, &checked);
}

RN_BACKEND(reference, 0, .summary = "Slow, plain kernels to check the others against.",
           .open = open_reference, .suite_part = name_of_part, .check = check_part);

/* What hooks and signals have asked of the loop. Whatever one rank is asked, all do. */
#ifndef RUNNER_REQUESTS_H
#define RUNNER_REQUESTS_H

#include "core/run/messages.h"

#include <stdatomic.h>

typedef struct requests {
    const ranks *ranks;
    messages *messages;          /* whose warnings travel with the requests */
    const atomic_int *interrupt; /* NULL, or nonzero after a signal */
    bool validation;
    bool set_aside;  /* a validation was cut short, so all of these wait for the resume */
    pool memory;     /* for `saves`, until they are made */
    name_list saves; /* the files' names */
    char stop[512];  /* the reason; empty if there is none */
} requests;

rn_status request_save(requests *, const char *name);
/* All ranks call it. `interrupted`, if not NULL, tells whether any has had a signal. */
rn_status merge_requests(requests *, bool *interrupted);

static inline bool is_interrupted(const requests *self)
{
    return self->interrupt && *self->interrupt;
}

#endif

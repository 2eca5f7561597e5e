/* Back-end memory as host memory, for a plugin to work on. On a device that means copies. */
#ifndef RUNNER_GRAPH_LOANS_H
#define RUNNER_GRAPH_LOANS_H

#include "device.h"

/* What becomes of the values. */
typedef enum loan_terms {
    TO_READ,
    TO_WRITE, /* all of them */
    TO_CHANGE,
    TO_ADD_TO, /* they start at zero */
    TO_SPOIL,  /* they may be changed, and the back end's stay as they are */
} loan_terms;

typedef struct loan {
    void *there, *here;
    size_t bytes;
} loan;

typedef struct loans {
    device *device;
    pool memory;
    VECTOR(loan) to_return;
} loans;

/* `pointer` is the address of the pointer to set. If `there` is NULL, it gets zeros to spoil. */
rn_status borrow(loans *, void *there, size_t bytes, loan_terms, void *pointer);
/* Passes the status on. After a failure nothing is copied back. */
rn_status end_loans(loans *, rn_status);

#endif

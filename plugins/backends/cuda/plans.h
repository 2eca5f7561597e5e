/* cuDNN's plans: a graph of operations, and an engine that runs it. Each is made once and kept. */
#ifndef CUDA_PLANS_H
#define CUDA_PLANS_H

#include "descriptors.h"

enum { MOST_OPERANDS = 16, MOST_OPERATIONS = 24, MOST_PARTS = 4 * MOST_OPERATIONS };

/* Whatever tells one plan from another. */
typedef struct plan_key {
    int64_t numbers[24];
} plan_key;

typedef struct plan {
    plan_key key;
    descriptor parts[MOST_PARTS], operations[MOST_OPERATIONS], graph;
    int part_count, operation_count, operand_count;
    int64_t most_workspace;

    /* engines.c */
    descriptor heuristics, engine, execution; /* the last is NULL if no engine is left */
    int64_t mode, proposal;                   /* the next to try */
    int64_t workspace_bytes;                  /* that callers bring: the first engine's */
    void *own_workspace;                      /* for a later engine that needs more */
    bool has_run;
    struct plan *next;
} plan;

/* NULL after a failure. A new plan has no operations, and the caller describes them. */
plan *plan_for(gpu *, const plan_key *);
void close_plans(gpu *);

enum { INTERMEDIATE = -1 };

typedef struct tensor {
    int operand; /* its place among those that the plan runs on, or INTERMEDIATE */
    bool narrow, is_on_host;
    int rank;
    int64_t shape[RN_MAX_RANK], strides[RN_MAX_RANK];
} tensor;

/* The plan owns what these make. */
descriptor add_tensor(gpu *, plan *, tensor);
descriptor add_part(gpu *, plan *, cudnnBackendDescriptorType_t, const attribute *);
void add_operation(gpu *, plan *, cudnnBackendDescriptorType_t, const attribute *);
/* After the last operation: looks for an engine. */
void finish_plan(gpu *, plan *, int64_t most_workspace);

/* engines.c. The first moves on to the next engine that suits the settings. The second is false if
 * none of them can run the plan, and the device is unharmed. */
int64_t next_engine(gpu *, plan *); /* returns its workspace's size */
bool run_plan(gpu *, plan *, void *const operands[], void *workspace);

#endif

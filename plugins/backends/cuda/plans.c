#include "plans.h"

#include <stdlib.h>
#include <string.h>

plan *plan_for(gpu *self, const plan_key *key)
{
    plan *found = self->plans;

    while (found && memcmp(&found->key, key, sizeof *key) != 0)
        found = found->next;
    if (!found && (found = calloc(1, sizeof *found))) {
        found->key = *key;
        found->next = self->plans;
        self->plans = found;
    }
    if (!found)
        note_failure(self, "out of memory");
    return healthy(self) ? found : NULL;
}

/* What cuDNN will not finalize leaves the plan without an engine, which is no failure yet. */
descriptor add_part(gpu *self, plan *plan, cudnnBackendDescriptorType_t type,
                    const attribute *attributes)
{
    const bool is_sound = !plan->part_count || plan->parts[plan->part_count - 1];

    return plan->parts[plan->part_count++] =
               is_sound ? try_descriptor(self, type, attributes) : NULL;
}

void add_operation(gpu *self, plan *plan, cudnnBackendDescriptorType_t type,
                   const attribute *attributes)
{
    plan->operations[plan->operation_count++] = add_part(self, plan, type, attributes);
}

descriptor add_tensor(gpu *self, plan *plan, tensor its)
{
    const cudnnDataType_t type = its.narrow ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
    const bool is_virtual = its.operand == INTERMEDIATE;
    const int64_t id = 1 + (is_virtual ? MOST_OPERANDS + plan->part_count : its.operand);

    if (its.operand >= plan->operand_count)
        plan->operand_count = its.operand + 1;
    return add_part(self, plan, CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                    ATTRIBUTES(ONE(TENSOR_DATA_TYPE, DATA_TYPE, &type),
                               MANY(TENSOR_DIMENSIONS, INT64, its.rank, its.shape),
                               MANY(TENSOR_STRIDES, INT64, its.rank, its.strides),
                               ONE(TENSOR_UNIQUE_ID, INT64, &id),
                               ONE(TENSOR_BYTE_ALIGNMENT, INT64, &(int64_t){ACCESS}),
                               ONE(TENSOR_IS_VIRTUAL, BOOLEAN, &is_virtual),
                               ONE(TENSOR_IS_BY_VALUE, BOOLEAN, &its.is_on_host)));
}

void finish_plan(gpu *self, plan *plan, int64_t most_workspace)
{
    plan->graph = add_part(self, plan, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                           ATTRIBUTES(MANY(OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR,
                                           plan->operation_count, plan->operations),
                                      ONE(OPERATIONGRAPH_HANDLE, HANDLE, &self->cudnn)));
    plan->most_workspace = most_workspace;
    plan->workspace_bytes = plan->graph ? next_engine(self, plan) : 0;
}

void close_plans(gpu *self)
{
    for (plan *old; (old = self->plans); free(old)) {
        free_descriptor(self, old->execution);
        free_descriptor(self, old->engine);
        free_descriptor(self, old->heuristics);
        while (old->part_count)
            free_descriptor(self, old->parts[--old->part_count]);
        RELEASE(cudaFree, old->own_workspace);
        self->plans = old->next;
    }
}

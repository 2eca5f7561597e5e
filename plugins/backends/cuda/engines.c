/* Picks among cuDNN's engines by its heuristics, never by timing them: the same shape gets the
 * same engine in every run, which an exact resume needs. */
#include "plans.h"

#include <stdlib.h>

static bool is_ruled_out(const gpu *self, cudnnBackendNumericalNote_t note)
{
    switch (note) {
    case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
        return self->settings.deterministic;
    case CUDNN_NUMERICAL_NOTE_TENSOR_CORE: /* on float32 operands, that is tf32 */
        return self->settings.precision == FLOAT32;
    case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
        return true;
    default:
        return false;
    }
}

static bool suits_settings(gpu *self, descriptor configuration)
{
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    descriptor engine = blank_descriptor(self, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    bool suits = true;

    read_attribute(self, configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                   1, &engine);
    const int64_t count =
        read_attribute(self, engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                       CUDNN_NUMERICAL_NOTE_TYPE_COUNT, notes);

    for (int64_t i = 0; i < count && i < CUDNN_NUMERICAL_NOTE_TYPE_COUNT; i++)
        suits = suits && !is_ruled_out(self, notes[i]);
    free_descriptor(self, engine);
    return suits;
}

/* The heuristics also propose engines that turn out not to take the shape. */
static bool try_engine(gpu *self, plan *plan, descriptor configuration, int64_t *workspace_bytes)
{
    descriptor execution = try_descriptor(
        self, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
        ATTRIBUTES(ONE(EXECUTION_PLAN_ENGINE_CONFIG, BACKEND_DESCRIPTOR, &configuration),
                   ONE(EXECUTION_PLAN_HANDLE, HANDLE, &self->cudnn)));

    if (execution &&
        read_attribute(self, execution, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                       1, workspace_bytes) &&
        *workspace_bytes <= plan->most_workspace) {
        plan->execution = execution;
        plan->engine = configuration;
    } else
        free_descriptor(self, execution);
    return plan->execution;
}

static void try_proposals(gpu *self, plan *plan, int64_t *workspace_bytes)
{
    const int64_t most = read_attribute(self, plan->heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                        CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, NULL);
    descriptor *proposals = most ? calloc((size_t)most, sizeof *proposals) : NULL;

    if (!proposals)
        return;
    for (int64_t i = 0; i < most; i++)
        proposals[i] = blank_descriptor(self, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    const int64_t count = read_attribute(self, plan->heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                         CUDNN_TYPE_BACKEND_DESCRIPTOR, most, proposals);

    for (int64_t i = 0; i < most; i++)
        if (i >= plan->proposal && i < count && !plan->execution &&
            suits_settings(self, proposals[i]) &&
            try_engine(self, plan, proposals[i], workspace_bytes))
            plan->proposal = i + 1;
        else
            free_descriptor(self, proposals[i]);
    free(proposals);
}

int64_t next_engine(gpu *self, plan *plan)
{
    static const cudnnBackendHeurMode_t modes[] = {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK};
    int64_t workspace_bytes = 0;

    free_descriptor(self, plan->execution);
    free_descriptor(self, plan->engine);
    plan->execution = plan->engine = NULL;
    for (; plan->mode < (int64_t)(sizeof modes / sizeof *modes); plan->mode++) {
        free_descriptor(self, plan->heuristics);
        plan->heuristics = try_descriptor(
            self, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
            ATTRIBUTES(ONE(ENGINEHEUR_OPERATION_GRAPH, BACKEND_DESCRIPTOR, &plan->graph),
                       ONE(ENGINEHEUR_MODE, HEUR_MODE, &modes[plan->mode])));
        if (plan->heuristics)
            try_proposals(self, plan, &workspace_bytes);
        if (plan->execution)
            return workspace_bytes;
        plan->proposal = 0;
    }
    return 0;
}

static cudnnStatus_t execute(gpu *self, const plan *plan, void *const operands[], void *workspace)
{
    int64_t ids[MOST_OPERANDS];

    for (int i = 0; i < plan->operand_count; i++)
        ids[i] = i + 1;
    descriptor pack = new_descriptor(
        self, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
        ATTRIBUTES(MANY(VARIANT_PACK_DATA_POINTERS, VOID_PTR, plan->operand_count, operands),
                   MANY(VARIANT_PACK_UNIQUE_IDS, INT64, plan->operand_count, ids),
                   ONE(VARIANT_PACK_WORKSPACE, VOID_PTR, &workspace)));
    const cudnnStatus_t status =
        pack ? self->nvidia.cudnnBackendExecute(self->cudnn, plan->execution, pack)
             : CUDNN_STATUS_SUCCESS;

    free_descriptor(self, pack);
    return status;
}

/* The step's memory was planned for the first engine, so a hungrier one brings its own. */
static void replace_engine(gpu *self, plan *plan)
{
    const int64_t workspace_bytes = next_engine(self, plan);

    RELEASE(cudaFree, plan->own_workspace);
    plan->own_workspace = NULL;
    if (workspace_bytes > plan->workspace_bytes)
        (void)CUDA(self, cudaMalloc, &plan->own_workspace, (size_t)workspace_bytes);
    remark(self, "an engine of cuDNN's failed to run, and was passed over");
}

/* An engine that finalizes may still fail to run. Once one has run it stays, since graphs have
 * captured it and its rounding is part of the run. */
bool run_plan(gpu *self, plan *plan, void *const operands[], void *workspace)
{
    while (healthy(self) && plan->execution) {
        const cudnnStatus_t status =
            execute(self, plan, operands, plan->own_workspace ? plan->own_workspace : workspace);

        if (status == CUDNN_STATUS_SUCCESS || plan->has_run || !may_try_another(self)) {
            plan->has_run = true;
            note_cudnn(self, "cudnnBackendExecute", status);
            return true;
        }
        replace_engine(self, plan);
    }
    return !healthy(self);
}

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
static bool try_engine(gpu *self, plan *plan, descriptor configuration, int64_t most_workspace)
{
    descriptor execution =
        DESCRIBE(try_descriptor, self, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                 ONE(EXECUTION_PLAN_ENGINE_CONFIG, BACKEND_DESCRIPTOR, &configuration),
                 ONE(EXECUTION_PLAN_HANDLE, HANDLE, &self->cudnn));

    if (execution &&
        read_attribute(self, execution, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                       1, &plan->workspace_bytes) &&
        plan->workspace_bytes <= most_workspace) {
        plan->execution = execution;
        plan->engine = configuration;
    } else
        free_descriptor(self, execution);
    return plan->execution;
}

static void try_proposals(gpu *self, plan *plan, int64_t most_workspace)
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

    for (int64_t i = 0; i < most; i++) {
        const bool taken = i < count && !plan->execution && suits_settings(self, proposals[i]) &&
                           try_engine(self, plan, proposals[i], most_workspace);

        if (!taken)
            free_descriptor(self, proposals[i]);
    }
    free(proposals);
}

bool choose_engine(gpu *self, plan *plan, int64_t most_workspace)
{
    static const cudnnBackendHeurMode_t modes[] = {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK};

    for (size_t i = 0; i < sizeof modes / sizeof *modes && !plan->execution; i++) {
        free_descriptor(self, plan->heuristics);
        plan->heuristics =
            DESCRIBE(try_descriptor, self, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
                     ONE(ENGINEHEUR_OPERATION_GRAPH, BACKEND_DESCRIPTOR, &plan->graph),
                     ONE(ENGINEHEUR_MODE, HEUR_MODE, &modes[i]));
        if (plan->heuristics)
            try_proposals(self, plan, most_workspace);
    }
    return plan->execution;
}

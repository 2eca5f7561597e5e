/* The functions behind the hooks' host table. <runner/hook.h> says what each does. */
#ifndef RUNNER_HOST_H
#define RUNNER_HOST_H

#include "core/run/step.h"

#include <runner/models.h>
#include <runner/scores.h>

static inline run *run_of(rn_hook *handle)
{
    return ((hook *)handle)->run;
}

static inline rn_status require_all_ranks(rn_hook *handle, const char *deed)
{
    return ((hook *)handle)->calls->ranks == RN_ALL_RANKS
               ? RN_OK
               : refuse("%s takes every rank, and the hook does not run on all", deed);
}

static inline rn_status require_task_known(rn_hook *handle)
{
    return suits_task(((hook *)handle)->calls->tasks, handle->run) ? RN_OK
                                                                   : refuse_misreading(handle);
}

static inline rn_status require_idle_model(rn_hook *handle, const char *deed)
{
    const network *network = &run_of(handle)->network;

    return network->is_allocated && !network->is_running
               ? RN_OK
               : fail("%s cannot run from create or from a module callback", deed);
}

static inline rn_status require_one_stage(rn_hook *handle, const char *deed)
{
    return run_of(handle)->ranks.layout.stages == 1 &&
                   run_of(handle)->ranks.layout.micro_batches == 1
               ? RN_OK
               : refuse("%s does not go with parallel.pipeline or parallel.micro_batches", deed);
}

/* Declares host_NAME with the type of the table's slot NAME. */
#define HOST_FUNCTION(slot) __typeof__(*hook_host.slot) host_##slot

/* host_tensors.c */
HOST_FUNCTION(weight_at);
HOST_FUNCTION(new_tensor);
HOST_FUNCTION(copy);
HOST_FUNCTION(fetch);
HOST_FUNCTION(blend);
HOST_FUNCTION(swap);
HOST_FUNCTION(normalize);
HOST_FUNCTION(keep);
HOST_FUNCTION(keep_in_place_of);
HOST_FUNCTION(saved);

/* host_ranks.c */
HOST_FUNCTION(sum_over);
HOST_FUNCTION(gather);

/* host_model.c */
HOST_FUNCTION(soft_labels);
HOST_FUNCTION(sample_path);
HOST_FUNCTION(sample_pixels);
HOST_FUNCTION(rehearse);
HOST_FUNCTION(wrap_test);
extern const rn_scores scores_extension;

/* host_passes.c */
HOST_FUNCTION(forward);
__typeof__(*((rn_network *)0)->forward_to) host_forward_to;
__typeof__(*((rn_network *)0)->begin_pass) host_begin_pass;
__typeof__(*((rn_network *)0)->end_pass) host_end_pass;
__typeof__(*((rn_network *)0)->add_loss_term) host_add_loss_term;
/* A hook's tensor, as the source would have laid it out. */
rn_status copy_as_input(run *, pool *, const rn_tensor *batch, rn_tensor *input);

/* host_layers.c, host_models.c and host_answers.c */
extern const rn_network network_extension;
extern const rn_models models_extension;
extern const rn_answers answers_extension;

/* host_attach.c */
HOST_FUNCTION(attach);
HOST_FUNCTION(detach);
HOST_FUNCTION(take_bytes);

#endif

/* The functions behind the hooks' host table. <runner/hook.h> says what each does. */
#ifndef RUNNER_HOST_H
#define RUNNER_HOST_H

#include "core/run/step.h"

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
HOST_FUNCTION(forward);
HOST_FUNCTION(rehearse);
HOST_FUNCTION(wrap_test);
extern const rn_scores scores_extension;

/* host_attach.c */
HOST_FUNCTION(attach);
HOST_FUNCTION(detach);
HOST_FUNCTION(take_bytes);

#endif

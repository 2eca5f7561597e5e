/* The run folder, for a hook that writes or deletes files there. A run touches only what it wrote,
 * and these calls tell a hook what that is. They are for the leading rank of a training run, from
 * before_run on. A name is that of a file in hook->run->dir, with its extension. */
#ifndef RUNNER_FOLDER_H
#define RUNNER_FOLDER_H

#include <runner/hook.h>

#define RN_FOLDER "runner.folder/1"

typedef struct rn_folder {
    /* At before_run, for each name that the hook will write: refuses the run if the name is taken.
     * So that a refused run leaves nothing behind, create no file until before_train. */
    rn_status (*reserve)(rn_hook *, const char *name);

    /* Nonzero if this run, for certain, saved that checkpoint under that name. Delete no other. */
    int32_t (*owns)(rn_hook *, const char *name);

    /* A validation score of one of the run's checkpoints; NaN if there is no such file or score.
     * If the validation data has changed since, the checkpoint is measured again and corrected.
     * If the chosen checkpoint is gone, a model that was made from it answers in its place.
     * The metric "iter" is the step that it was saved at. */
    rn_status (*score)(rn_hook *, const char *name, const char *metric, double *value);

    /* Nonzero if the run was resumed on other validation pictures than it was saved with, so that
     * the scores that a hook has kept no longer hold. */
    int32_t (*validation_changed)(rn_hook *);

    /* At before_run: model.safetensors is to be made from this checkpoint, if it exists by the
     * end, rather than from the last. The first hook to choose decides. */
    rn_status (*choose)(rn_hook *, const char *name);

    /* The checkpoint that has been chosen, which may not exist yet; or NULL. */
    const char *(*chosen)(rn_hook *);

    /* Lists a file for the user, under a short title, in the lines that a run ends with. */
    rn_status (*mention)(rn_hook *, const char *title, const char *name);
} rn_folder;

/* NULL on a host of ABI 1.0: compile with -DRN_ABI_NEEDED=1 to rule that out. */
static inline const rn_folder *rn_run_folder(rn_hook *hook)
{
    return (const rn_folder *)rn_extension(hook, RN_FOLDER);
}

#endif

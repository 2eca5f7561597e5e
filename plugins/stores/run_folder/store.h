/* The store that keeps a run in one folder, as safetensors files.
 *
 *     checkpoint.c    reads such a file: a checkpoint, a model or an export
 *     folder.c        chooses and locks the folder, and knows which files in it are the run's
 *     save.c          writes checkpoints, with assemble.c if the model is spread over ranks
 *     resume_point.c  finds the one to resume from; changes.c and restore.c do the rest
 *     ship.c          leaves the model of a finished run, which model_file.c writes */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "folder.h"
#include "model_file.h"

#include <runner/private/importer.h>

typedef struct rn_store_state {
    checkpoint loaded; /* the file that the job starts from */
    tree recorded;     /* the resolved config, as a checkpoint will give it back */
    run_folder folder;
    named_views kept; /* by hooks */
    bool is_resumed, is_config_recorded, validation_changed;
} rn_store_state;

/* Declares a function with the name and the type of a slot of the descriptor. */
#define STORE_FUNCTION(slot) __typeof__(*((rn_store_descriptor *)0)->slot) slot

/* loaded.c */
rn_status open_store(rn_store *);
void close_store(rn_store *);
rn_status load_file(rn_store *, const char *given);
STORE_FUNCTION(unload);
/* Tells the host of the file in state->loaded. */
rn_status present_loaded(rn_store *);
rn_status loaded_as_config(rn_store *, bool tta, const char **text);
STORE_FUNCTION(add_data_of_run);
STORE_FUNCTION(take_config);

/* published.c */
STORE_FUNCTION(read_stored_config);
/* As checkpoint_open, for a repository too, and an export that has another library's names. */
rn_status open_model(rn_store *, const char *path, checkpoint *);
model_writer write_export;

/* weights.c */
STORE_FUNCTION(load_weights);
/* Copies this rank's part of `saved`, which has the shape of the whole. */
rn_status load_tensor(rn_store *, const rn_tensor *to, const rn_placement *,
                      const rn_tensor *saved);

/* model_hooks.c */
STORE_FUNCTION(check_config_fits);
STORE_FUNCTION(restore_model_hooks);
rn_status record_influences(rn_store *, pool *, json_t *facts); /* all ranks call it */
void restore_influence(rn_store *, const rn_stored_hook *);

/* kept.c */
STORE_FUNCTION(keep);
STORE_FUNCTION(kept_in_file);

/* save.c */
STORE_FUNCTION(save);
rn_status list_state(rn_store *, pool *, bool to_restore, named_views *);

/* assemble.c: all ranks call it with their own tensors; the status is the leader's alone. */
rn_status write_together(rn_store *, pool *, const char *path, named_views own, json_t *metadata);

/* resume_point.c */
STORE_FUNCTION(find_resume_point);

/* restore.c */
STORE_FUNCTION(read_progress);
STORE_FUNCTION(restore);
rn_status restore_hook(rn_store *, const rn_stored_hook *);

/* changes.c: refuses what a resume may not change. `changed` tells of the recipe or the hooks. */
rn_status compare_with_checkpoint(rn_store *, bool report, bool *changed);
rn_status compare_layers(const rn_store *);
void report_plugin_changes(const rn_store *);

/* ship.c */
STORE_FUNCTION(ship);
STORE_FUNCTION(export_model);
STORE_FUNCTION(export_int8);
/* Opens one of the run's checkpoints, after correcting scores that no longer hold. The file is left
 * empty if there is no sound one. */
rn_status open_record(rn_store *, const char *name, checkpoint *);

/* describe.c */
STORE_FUNCTION(summarize);
STORE_FUNCTION(describe);

/* for_hooks.c */
extern const rn_folder folder_extension;
/* A hook's call brings only its handle, so this tells the way from that to its store. */
void serve_hooks(const rn_store_services *);

static inline bool is_model_spread(const rn_store *self)
{
    return self->run.layout->stages > 1 || self->run.layout->grid_size > 1;
}

#endif

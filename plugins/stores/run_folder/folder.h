/* The run folder: choosing it, keeping it to one process, and knowing which files are the run's. */
#ifndef STORE_FOLDER_H
#define STORE_FOLDER_H

#include "checkpoint.h"

typedef struct run_folder {
    int lock;
    run_id id;            /* empty until it is known */
    bool held_this_run;   /* when the job started; if not, whatever was there is someone else's */
    const char *recorded; /* the config in config.ini then, or NULL */
    name_list strangers;  /* checkpoints with this id that a copy of the run saved */
    const char *chosen;   /* the checkpoint to make the model from; or NULL */
    json_t *records;      /* by name, the facts that hooks have asked for at this hook point */
    uint64_t records_at;  /* which that is, as the store counts them */
} run_folder;

/* <runner/private/store.h> describes these three. */
rn_status follow_moved_run(rn_store *, origin, const char **dir);
rn_status claim_folder(rn_store *);
rn_status record_config(rn_store *, bool has_work);

/* For a resume, on the leading rank: locks the folder, and learns from its config.ini whether it
 * holds a run, and which. */
rn_status reopen_folder(rn_store *);
rn_status folder_path(rn_store *, pool *, const char *name, const char **path);

typedef enum ownership {
    NAME_FREE,
    NAME_OURS,
    NAME_DAMAGED, /* no one can tell whose: a save may replace it, but it is never pruned */
    NAME_FOREIGN,
} ownership;

/* Fails if the file cannot be read just now. */
rn_status owner_of_checkpoint(rn_store *, const char *name, ownership *);
bool may_delete_checkpoint(rn_store *, const char *name);
/* Refuses a name that the run is going to write, if someone else's file has it. */
rn_status reserve_name(rn_store *, const char *name);

#endif

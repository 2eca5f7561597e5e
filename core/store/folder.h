/* The run folder: choosing it, keeping it to one process, and knowing which files are the run's. */
#ifndef RUNNER_LOOP_FOLDER_H
#define RUNNER_LOOP_FOLDER_H

#include "core/store/checkpoint.h"

#define CONFIG_FILE "config.ini"

struct run;

typedef struct mention {
    const char *title, *path;
} mention;

typedef struct run_folder {
    int lock;
    run_id id;            /* empty until it is known */
    bool held_this_run;   /* when the job started; if not, whatever was there is someone else's */
    const char *recorded; /* the config in config.ini then, or NULL */
    name_list strangers;  /* checkpoints with this id that a copy of the run saved */
    const char *chosen;   /* the checkpoint to make the model from; or NULL */
    json_t *records;      /* by name, the facts that hooks have asked for at this hook point */
    VECTOR(mention) mentions;
} run_folder;

/* A run folder's config.ini means the folder that it lies in, wherever that was at first. */
rn_status follow_moved_run(struct run *);
/* For a resume, on the leading rank: locks the folder, and learns from its config.ini whether it
 * holds a run, and which. */
rn_status reopen_folder(struct run *);
/* Makes and locks the folder, and refuses one that holds another run or the names of this one. */
rn_status claim_folder(struct run *);
rn_status record_config(struct run *);
rn_status folder_path(struct run *, pool *, const char *name, const char **path);

typedef enum ownership {
    NAME_FREE,
    NAME_OURS,
    NAME_DAMAGED, /* no one can tell whose: a save may replace it, but it is never pruned */
    NAME_FOREIGN,
} ownership;

/* Fails if the file cannot be read just now. */
rn_status owner_of_checkpoint(struct run *, const char *name, ownership *);
bool may_delete_checkpoint(struct run *, const char *name);
/* Refuses a name that the run is going to write, if someone else's file has it. */
rn_status reserve_name(struct run *, const char *name);

#endif

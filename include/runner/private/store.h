/* The store interface: all that the core knows of checkpoints, model files and the run folder.
 * Versioned with the build.
 *
 * The core says what a run's state is (rn_run_state) and when to save it. The store decides how
 * that is written, which files are the run's own, which of them a resume starts from, and which
 * becomes the model. A training run makes these calls, in this order:
 *
 *     find_resume_point, take_config, claim_folder,
 *     read_progress and restore (only in a resume), record_config,
 *     save (whenever a hook or a signal asks), ship
 *
 * From `find_resume_point` on, every rank makes each call. */
#ifndef RUNNER_PRIVATE_STORE_H
#define RUNNER_PRIVATE_STORE_H

#include "core/base/tensor.h"
#include "core/base/tree.h"

#include <runner/folder.h>
#include <runner/private/source.h>

#define RN_CHECKPOINT_SUFFIX ".safetensors"
#define RN_LAST_CHECKPOINT "last" RN_CHECKPOINT_SUFFIX
#define RN_MODEL_FILE "model" RN_CHECKPOINT_SUFFIX
#define RN_CONFIG_FILE "config.ini"

typedef struct rn_store rn_store;
struct ranks;
struct rn_importer_host;

/* ---- What is stored ---- */

/* The next batch. */
typedef struct rn_cursor {
    int64_t iter;
    int64_t pass, index; /* passes over the data completed, and batches in this one */
    int64_t offset;      /* samples used in this one */
} rn_cursor;

typedef struct rn_progress {
    rn_cursor at;
    int64_t updates;
    int64_t accumulated; /* batches in the gradient since the last update */
    int64_t skipped;
    int64_t seen_by_init; /* validation samples that model.init was trained on */
    double rate_factor;
    double *thresholds; /* as in rn_run_info */
} rn_progress;

typedef struct rn_held_weight {
    rn_weight public; /* first, for the host's functions to find the rest */
    const rn_named_tensor *tensor;
    rn_tensor stand_in; /* if it has data, checkpoints present this instead */
} rn_held_weight;

typedef VECTOR(rn_held_weight) rn_held_weights;

/* What a hook has been seen to do to the model's values. Checkpoints hold these numbers. */
enum {
    RN_CHANGES_NOTHING,
    RN_CHANGES_TRAINING,      /* and no validation has yet shown what it does there */
    RN_CHANGES_TRAINING_ONLY, /* as a kind of dropout would */
    RN_CHANGES_ANSWERS,
};

typedef struct rn_stored_hook {
    rn_hook *handle;
    const rn_hook_descriptor *calls;
    int32_t *influence; /* RN_CHANGES_NOTHING or a fellow */
    const bool *adds_fields;
} rn_stored_hook;

/* The live parts of a job that a checkpoint is written from and restored to. */
typedef struct rn_run_state {
    const rn_run_info *info;
    const struct ranks *ranks; /* for the host's functions */
    const rn_layout *layout;
    int leader;
    const rn_source *source;
    rn_model *model;
    const rn_model_descriptor *model_calls;
    const rn_held_weights *weights;
    bool has_link; /* the loss turns logits into scores in its own way, and so is part of the model
                    */
    VECTOR(rn_stored_hook) hooks;
    rn_progress *progress;
} rn_run_state;

/* What had been asked of the loop when it saved, and is still to be done after a resume. */
typedef struct rn_pending {
    const char *stop;     /* the reason; or NULL or empty */
    bool owes_validation; /* one was cut short */
    name_list saves;      /* that wait for it */
} rn_pending;

/* ---- What is read ---- */

/* The file that a job starts from. It is all zeros if there is none. */
typedef struct rn_loaded_file {
    const char *path;
    bool is_checkpoint; /* and so can be resumed from */
    bool is_int8;
    named_views tensors;
    rn_stored_data data;
    json_t *thresholds; /* an array, or NULL */
    tree config;
    tree preprocessing;     /* as keys of [data] */
    tree run_folder_config; /* in a test of a run folder, its config.ini */
} rn_loaded_file;

/* Tensors with a slash in their names are for resuming; the rest are the model. */
static inline bool rn_is_weight_name(const char *name)
{
    return !strchr(name, '/');
}

/* What a header alone tells. */
typedef struct rn_file_summary {
    bool is_checkpoint, is_export;
    double weight_bytes;
} rn_file_summary;

typedef struct rn_store_job {
    const char *config_path;        /* which a new folder is named after; or NULL */
    const char *dir;                /* run.dir */
    const char *init, *init_prefix; /* as in [model] */
    int64_t seed;
    bool resume;
    const char *resume_from;
} rn_store_job;

typedef struct rn_key_facts {
    bool exists, is_fixed;
    bool is_as_before; /* its value leaves a run that was stored without the key as it was */
} rn_key_facts;

typedef struct rn_store_host {
    char *(*reason_buffer)(void); /* for share_reasons */
    rn_status (*parse_ini)(pool *, char *text, origin, tree *);
    rn_status (*find_source)(const rn_source_descriptor **);
    /* core/ranks/ranks.h describes these three. */
    rn_status (*agree)(const struct ranks *, rn_status);
    rn_status (*share_text)(const struct ranks *, pool *, const char **text);
    rn_status (*gather)(const rn_group *, pool *, const void *mine, size_t size, bytes *all);
    rn_key_facts (*key_facts)(const rn_store *, const char *section, const char *key);
    /* Of runner and of each plugin that the job has loaded, by name. */
    json_t *(*versions)(const rn_store *);
    rn_status (*open_importer)(const rn_store *, const struct rn_importer_host **);
} rn_store_host;

/* What only a whole job can do for its store. */
typedef struct rn_store_services {
    rn_store *(*store_of)(rn_hook *);
    /* Tests a file on the run's validation samples, in a job of this process alone. `test` is that
     * job's store. Unless it is NULL, close it even after a failure. */
    rn_status (*open_test)(rn_store *, const char *path, rn_store **test, json_t **scores);
    void (*close_test)(rn_store *test);
} rn_store_services;

typedef struct rn_mention {
    const char *title, *path;
} rn_mention;

struct rn_store {
    /* The host sets these. A store that only reads files needs nothing from `job` on. */
    const rn_store_host *host;
    const struct rn_store_descriptor *calls;
    struct rn_store_state *state;
    pool *pool; /* outlives the store */
    const listener *listener;
    void *owner; /* for the host's functions */
    rn_store_job job;
    rn_run_state run;
    const rn_store_services *services;
    uint64_t hook_points; /* counts them, as hooks may change files between one and the next */

    /* The store sets these. */
    rn_loaded_file loaded;
    const char *resolved; /* the config as text, before scaling */
    const char *dir;      /* the run folder, once it is claimed */
    /* On the leading rank: the facts of the model that the run has left, and other files to name.
     */
    json_t *shipped;
    VECTOR(rn_mention) mentions;
};

typedef struct rn_store_descriptor {
    RN_DESCRIPTOR_FIELDS;
    /* Close it even after a failure. */
    rn_status (*open)(rn_store *);
    void (*close)(rn_store *);

    /* ---- Models. `given` is a file, a run folder that stands for one, or a repository. ---- */

    /* Checks every byte, and fills in `loaded`. */
    rn_status (*load)(rn_store *, const char *given);
    void (*unload)(rn_store *);
    /* INI text for the loaded model: its layers, its preprocessing, the hooks that are part of it,
     * and with `tta` its views. It names no path, so a model cannot lead to code of its choosing.
     */
    rn_status (*model_as_config)(rn_store *, bool tta, const char **text);
    /* Adds a run folder's data to that text; for a job that `has_own_data`, only enough to tell
     * which samples were trained on. */
    rn_status (*add_data_of_run)(rn_store *, const char *folder, bool has_own_data,
                                 const char **text);
    /* Refuses a config, as written, that would make the loaded model answer otherwise. */
    rn_status (*check_config_fits)(rn_store *, const tree *written);
    /* Whether [hook.NAME] changes the loaded model's answers. */
    bool (*changes_answers)(const rn_store *, const char *name);
    /* If it `adapts`, they are a start for training, and may be another model's. */
    rn_status (*load_weights)(rn_store *, bool adapts);
    /* With `may_be_unknown`, any hook counts if the file does not say which are part of it. */
    rn_status (*restore_model_hooks)(rn_store *, bool may_be_unknown);
    /* A tensor of the loaded file, or NULL. */
    const rn_tensor *(*saved)(const rn_store *, const char *name);

    /* ---- Training runs ---- */

    /* A run folder's config.ini means the folder that it lies in, wherever that was at first. If
     * that is where run.dir was written, this corrects `dir`. */
    rn_status (*follow_moved_run)(rn_store *, origin, const char **dir);
    /* For config_request.read_stored. Of `job`, it needs only what concerns resuming. */
    rn_status (*read_stored_config)(void *store, const char *dir, tree *);
    /* Loads the newest sound checkpoint of the job's run, if it resumes and has one. */
    rn_status (*find_resume_point)(rn_store *);
    /* Refuses a resolved config that could not be read back. */
    rn_status (*take_config)(rn_store *, const char *resolved);
    /* Makes and locks the folder. It refuses one that holds another run or the names of this one,
     * and whatever a resume may not change. */
    rn_status (*claim_folder)(rn_store *);
    /* Writes config.ini, at most once. A resume leaves the config that made the run until it knows
     * that it `has_work`. */
    rn_status (*record_config)(rn_store *, bool has_work);
    rn_status (*path_of)(rn_store *, pool *, const char *name, const char **path);
    rn_status (*read_progress)(rn_store *);
    /* All the rest. The saves in `pending` are names as hooks ask for them. */
    rn_status (*restore)(rn_store *, rn_pending *);
    /* Writes one checkpoint under each of the file names, and takes those that are someone else's
     * off the list. */
    rn_status (*save)(rn_store *, pool *scratch, name_list *files, const rn_pending *,
                      json_t *scores);
    /* Leaves the model of a run that is over. */
    rn_status (*ship)(rn_store *);

    /* ---- For hooks ---- */

    /* As rn_keep and rn_saved. */
    rn_status (*keep)(rn_store *, const rn_hook *, const char *name, const rn_tensor *,
                      rn_placement);
    const rn_tensor *(*kept_in_file)(const rn_store *, const rn_hook *, const char *name);
    const rn_folder *for_hooks;

    /* ---- For the command line ---- */

    /* The file that `given` stands for. */
    rn_status (*find_model)(pool *, const char *given, const char **path);
    /* It fills in what it can even if the file is damaged. */
    rn_status (*summarize)(const char *path, rn_file_summary *);
    /* The loaded file, as `runner inspect --json` shows it. */
    json_t *(*describe)(const rn_store *);
    /* Writes the loaded model, with the job's config and preprocessing. A path that ends in a slash
     * gets a repository. */
    rn_status (*export_model)(rn_store *, const char *path);
    /* The same with those tensors, and with `facts` about them for `describe`. */
    rn_status (*export_int8)(rn_store *, const char *path, const rn_int8_result *, json_t *facts);
} rn_store_descriptor;

#endif

/* A safetensors file, with the metadata that make it a checkpoint or a model if it has them. */
#ifndef STORE_CHECKPOINT_H
#define STORE_CHECKPOINT_H

#include "plugins/formats/safetensors/safetensors.h"

#include <runner/private/store.h>

#define CHECKPOINT_VERSION "1"
#define MODEL_VERSION 1

typedef enum file_kind {
    FILE_OF_WEIGHTS, /* from another program */
    FILE_EXPORT,     /* one of release 1.0 has the classes and preprocessing, but no more */
    FILE_MODEL,      /* what a finished run leaves to be shipped */
    FILE_CHECKPOINT,
} file_kind;

typedef struct checkpoint {
    safetensors file;
    file_kind kind;
    bool is_damaged; /* after a failure: the content is at fault, not memory or permissions */

    /* Each is NULL or empty in a file that lacks it. */
    json_t *facts; /* the step, the scores, the data's fingerprints and the hooks */
    json_t *preprocessing, *class_list, *plugins;
    rn_texts classes;
    tree config; /* of a model or an export, only what defines the model */
} checkpoint;

/* Reading a file takes no store, so opening any store sets these, always to the same. */
extern const rn_store_host *_Atomic store_host;
extern const rn_source_descriptor *_Atomic source_calls;

/* Close it even after a failure. RN_INVALID means a sound file of a later format. */
rn_status checkpoint_open(checkpoint *, const char *path);
/* The same without reading the tensors' bytes, so without the checksum. */
rn_status checkpoint_peek(checkpoint *, const char *path);
/* The last step of opening, for one whose `file` the importer has opened. */
rn_status checkpoint_read_metadata(checkpoint *);
void checkpoint_close(checkpoint *);

static inline bool is_resumable(const checkpoint *self)
{
    return self->kind == FILE_CHECKPOINT && self->facts;
}

/* Tells one run's checkpoints from another's. They hold it, and so does config.ini. The first
 * digits come of the recipe alone, and a model holds those, as it must not depend on its folder. */
enum { ID_DIGITS = 16, RECIPE_DIGITS = 8 };

typedef struct run_id {
    char digits[ID_DIGITS + 1];
} run_id;

run_id id_from(uint64_t hash);
run_id id_of(const checkpoint *);
/* Other weights may be kept in a run folder too, under names that no save gave them. */
bool was_saved_as(const checkpoint *, const char *name);

/* Writes the checkpoint to `path`, with its facts as they now stand, and this id. */
rn_status checkpoint_rewrite(checkpoint *, run_id, rn_backend *, const char *path);

/* Whether its weights are a stand-in, such as an average, for those that were being trained. */
bool holds_average(const checkpoint *);

/* The facts "data" and "digests" each hold a hash of the training set and one of the validation
 * set. One that the file lacks is 0. */
json_t *hashes_as_json(uint64_t train, uint64_t val);
uint64_t stored_hash(const checkpoint *, const char *fact, int32_t phase);
rn_stored_data data_of(const checkpoint *);

/* Metadata values must be strings. Takes `value`, and dumps it with Jansson's `flags`. */
json_t *as_metadata(json_t *value, size_t flags);

#endif

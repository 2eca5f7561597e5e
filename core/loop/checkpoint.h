/* A safetensors file, with the notes that make it a checkpoint if it has them. */
#ifndef RUNNER_CHECKPOINT_H
#define RUNNER_CHECKPOINT_H

#include "core/config/tree.h"
#include "core/loop/safetensors.h"

#define CHECKPOINT_VERSION "1"
#define CHECKPOINT_SUFFIX ".safetensors"

typedef struct checkpoint {
    safetensors file;
    /* These are NULL or empty in a file of weights alone. */
    json_t *progress, *preprocessing, *class_list;
    rn_texts classes;
    tree config;
} checkpoint;

/* Close it even after a failure. RN_INVALID means a sound file of a later format. */
rn_status checkpoint_open(checkpoint *, const char *path);
/* The same without reading the tensors' bytes, so without the checksum. */
rn_status checkpoint_peek(checkpoint *, const char *path);
void checkpoint_close(checkpoint *);

/* Metadata values must be strings. Takes `value`, and dumps it with Jansson's `flags`. */
json_t *as_note(json_t *value, size_t flags);

/* Tensors with a slash in their names are for resuming; the rest are the model. */
static inline bool is_weight_name(const char *name)
{
    return !strchr(name, '/');
}

/* INI text for the model and its preprocessing, and the options of `hook_section` (or NULL).
 * It names no path, so a checkpoint cannot lead to code of its choosing. */
rn_status checkpoint_as_config(checkpoint *, const char *hook_section, const char **text);

#endif

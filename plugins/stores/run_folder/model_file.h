/* The part of a checkpoint that is the model, and the file that holds that part alone. */
#ifndef STORE_MODEL_FILE_H
#define STORE_MODEL_FILE_H

#include "checkpoint.h"

/* The hook section that gives the views under --tta. A model carries its options. */
#define TTA_SECTION "hook.tta"

/* Stands for a path in a hook's options, which the user of the model must give again. */
#define WITHHELD "(withheld)"

/* Whether it is hf://OWNER/NAME, or a folder with such files. */
bool is_repository(const char *given);

/* `given` itself, or if that is a run folder, the file in it that stands for the run. */
rn_status find_model(pool *, const char *given, const char **path);

/* INI text for the layers, the preprocessing, the hooks that are part of the model, and with `tta`
 * its views. It names no path, so a model cannot lead to code of its choosing. */
rn_status model_as_config(checkpoint *, bool tta, const char **text);

/* A [data] section, or nothing for a file that records no preprocessing. */
rn_status preprocessing_as_keys(checkpoint *, tree *);

/* Whether [hook.NAME] changes the model's scores; and whether it does that or adds fields to them.
 */
bool changes_answers(const checkpoint *, const char *hook);
bool is_model_hook(const checkpoint *, const char *name);
/* As rn_run_state.has_link. */
bool has_link(const checkpoint *);

typedef rn_status model_writer(void *context, const char *path, named_views, json_t *metadata);

typedef struct model_request {
    const tree *config;    /* gives the layers and the hooks' options */
    json_t *preprocessing; /* which may differ from the source's, through overrides */
    json_t *facts;         /* are added to the source's, or take their place */
    model_writer *write;   /* in place of safetensors_write; or NULL */
    void *context;
    const rn_int8_result *int8; /* its tensors take their namesakes' place; or NULL */
} model_request;

/* Writes the model in `source`, with no optimizer state, paths or file names. */
rn_status write_model_file(checkpoint *source, model_request, rn_backend *, const char *path);

#endif

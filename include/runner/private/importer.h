/* The plugin that reads what other programs have written, and writes for them. A repository is a
 * published model: hf://OWNER/NAME, or a folder with such files. Versioned with the build. */
#ifndef RUNNER_PRIVATE_IMPORTER_H
#define RUNNER_PRIVATE_IMPORTER_H

#include "core/base/tensor.h"
#include "core/base/tree.h"

#include <runner/private/hub.h>
#include <runner/private/model.h>

#define RN_IMPORTER_NAME "pretrained"

/* The file that makes a folder a repository. */
#define RN_REPOSITORY_CONFIG "config.json"
/* The metadata of an export whose tensors have another library's names. */
#define RN_NAMES_METADATA "runner.names"

struct safetensors;

typedef struct rn_importer_host rn_importer_host;

struct rn_importer_host {
    const struct rn_importer_descriptor *calls;
    char *(*reason_buffer)(void); /* for share_reasons */
    void (*tell)(const rn_importer_host *, int32_t level, const char *text);
    /* PACK://FILE, with its bases. */
    rn_status (*read_config)(const rn_importer_host *, const char *name, tree *);
    /* Each pack that has configs in turn, with the bundled one last; then a name of NULL. */
    rn_status (*pack)(const rn_importer_host *, size_t position, const char **name,
                      const char **folder);
    rn_status (*open_hub)(const rn_importer_host *, const rn_hub_descriptor **);
};

/* A file of weights, and the model that is to receive them. */
typedef struct rn_weights_request {
    const struct safetensors *file;
    rn_model *model;
    const rn_model_descriptor *calls;
    const char *prefix;     /* only the names that start with it count */
    bool adapts;            /* they are a start for training, and need not be this very model's */
    bool has_other_classes; /* the file names its classes, and they are not the model's */
    /* Copies this rank's part of `saved`, which has the shape of the whole. */
    rn_status (*load)(void *context, const rn_named_tensor *, const rn_tensor *saved);
    void *context;
} rn_weights_request;

typedef struct rn_definition_request {
    const char *repository;
    const tree *written; /* the job's config so far */
    const tree *stored;  /* that of the run or model that it goes on from; it may be empty */
} rn_definition_request;

/* A model that has a model.origin, as it would be written to a model file. */
typedef struct rn_export_request {
    const char *path; /* of a file; or with a slash at its end, of a repository */
    const char *origin;
    const tree *config;
    named_views tensors;
    json_t *metadata;
    rn_backend *backend;
} rn_export_request;

typedef struct rn_importer_descriptor {
    RN_DESCRIPTOR_FIELDS;
    rn_status (*load_weights)(const rn_importer_host *, const rn_weights_request *);
    /* INI text for what model.pretrained stands for: layers, preprocessing and model.origin. */
    rn_status (*define)(const rn_importer_host *, const rn_definition_request *, pool *,
                        char **text);
    /* Opens a repository, or a file that has RN_NAMES_METADATA, so that it looks like a model file:
     * it has runner's names and metadata. A model without a head has no classes. For one that
     * `is_start` for training, no names are sought elsewhere. Close the file even after a failure.
     */
    rn_status (*open)(const rn_importer_host *, const char *name, bool is_start,
                      struct safetensors *);
    /* Writes the model for the library that it came from. */
    rn_status (*write)(const rn_importer_host *, const rn_export_request *);
} rn_importer_descriptor;

#define RN_IMPORTER(name, ...) \
    RN_DESCRIBE(rn_importer_descriptor, RN_KIND_IMPORTER, #name, 0, __VA_ARGS__)

#endif

/* The plugin that reads what other programs have written. Versioned with the build. */
#ifndef RUNNER_PRIVATE_IMPORTER_H
#define RUNNER_PRIVATE_IMPORTER_H

#include <runner/private/kinds.h>
#include <runner/private/model.h>

#define RN_IMPORTER_NAME "pretrained"

struct safetensors;

typedef struct rn_importer_host rn_importer_host;

struct rn_importer_host {
    char *(*reason_buffer)(void); /* for share_reasons */
    void (*tell)(const rn_importer_host *, int32_t level, const char *text);
    /* Every `name = text` of a bundled config, under its section's full name. */
    rn_status (*read_config)(const rn_importer_host *, const char *name, rn_layer_lines *);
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

typedef struct rn_importer_descriptor {
    RN_DESCRIPTOR_FIELDS;
    rn_status (*load_weights)(const rn_importer_host *, const rn_weights_request *);
} rn_importer_descriptor;

#define RN_IMPORTER(name, ...) \
    RN_DESCRIBE(rn_importer_descriptor, RN_KIND_IMPORTER, #name, 0, __VA_ARGS__)

#endif

/* A hub turns the name of a published model, such as hf://timm/resnet18.a1_in1k, into a folder on
 * this machine. It downloads what the folder lacks. Any number of processes may ask at once. */
#ifndef RUNNER_HUB_H
#define RUNNER_HUB_H

#include <runner/private/kinds.h>

#include <limits.h>

/* The bundled hub, and how the names that it takes begin. */
#define RN_HUB_NAME "huggingface"
#define RN_HUB_SCHEME "hf://"

typedef struct rn_hub_file {
    /* "config.json"; or "model.safetensors, weights.safetensors" for the first that exists. */
    const char *names;
    bool is_optional;
} rn_hub_file;

typedef struct rn_hub_request {
    const char *model; /* hf://OWNER/NAME, or hf://OWNER/NAME@REVISION */
    /* All come from one commit of the repository, so ask for them in one request. */
    const rn_hub_file *files;
    size_t file_count;

    char *(*reason_buffer)(void); /* the host's, where a failure is explained */
    /* Each may be NULL. All are called on the caller's thread, with `context`. */
    void (*hear)(void *context, int32_t level, const char *text);
    /* In bytes, while a file arrives, and last with `done` equal to `total`. False stops the
     * download, which then fails, and goes on from there when it is next asked for. */
    bool (*progress)(void *context, const char *file, int64_t done, int64_t total);
    /* Called once, when the first file is in the folder and before any other is downloaded. A
     * failure ends the request. Lowering the count drops optional files from the end. */
    rn_status (*review)(void *context, const char *folder, size_t *file_count);
    void *context;
} rn_hub_request;

typedef struct rn_hub_descriptor {
    RN_DESCRIPTOR_FIELDS;
    /* The folder has each file under its name in the repository. Its own name is the commit's.
     * RN_INVALID means a wrong name, a missing file or a closed door; RN_FAILED, any other fault.
     */
    rn_status (*fetch)(const rn_hub_request *, char folder[PATH_MAX]);
} rn_hub_descriptor;

#define RN_HUB(name, ...) RN_DESCRIBE(rn_hub_descriptor, RN_KIND_HUB, #name, 0, __VA_ARGS__)

#endif

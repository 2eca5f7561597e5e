/* The files of a published model: those of a folder, or those that the hub fetches into one. */
#ifndef RUNNER_PRETRAINED_REPOSITORY_H
#define RUNNER_PRETRAINED_REPOSITORY_H

#include "call.h"

#define WEIGHTS_FILE "model.safetensors"
#define PREPROCESSOR_FILE "preprocessor_config.json"

/* The files that are fetched, in order. A caller may stop after any of them. */
enum { UP_TO_CONFIG = 1, UP_TO_WEIGHTS, UP_TO_PREPROCESSOR };

typedef struct repository {
    const char *name, *folder;
} repository;

/* Refuses a model by its config, before its weights are fetched, or says which files it needs. */
typedef rn_status config_review(call *, const json_t *config, size_t *file_count);

/* Without a review, only the config is fetched. */
rn_status repository_open(call *, const char *name, config_review *, repository *);

rn_status find_file(call *, const repository *, const char *file, const char **path);
bool has_file(call *, const repository *, const char *file);
/* The file must hold an object. */
rn_status read_json(call *, const repository *, const char *file, json_t **);

#endif

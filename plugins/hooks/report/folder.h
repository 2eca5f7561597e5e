/* The files of the run folder that the report reads and writes. Each reader returns NULL for a file
 * that is missing or not as expected. */
#ifndef REPORT_FOLDER_H
#define REPORT_FOLDER_H

#include <runner/folder.h>

#include <jansson.h>
#include <limits.h>
#include <stdio.h>

#define MODEL_FILE "model.safetensors"

/* A file is written under its name and this, and then renamed. */
#define PARTIAL_SUFFIX ".partial"

typedef struct path {
    char text[PATH_MAX];
} path;

path path_to(const rn_hook *, const char *name);

typedef bool file_writer(FILE *, const void *content);

/* Replaces the file, all at once. Returns 0, or errno's value. */
int replace_file(const char *path, file_writer *, const void *content);

/* The first few megabytes of a regular file, to be freed. */
char *read_text(const char *path);
json_t *read_config(const rn_hook *);

/* A checkpoint or a model. The pointers are NULL for what could not be read. */
typedef struct tensor_file {
    FILE *stream;
    json_t *header, *facts;
    int64_t data_start;
} tensor_file;

tensor_file open_tensor_file(const rn_hook *, const char *name);
void close_tensor_file(tensor_file *);
/* Moves the stream to a tensor's bytes, and returns how many they are; or -1. */
int64_t seek_tensor(const tensor_file *, const char *name);

/* The "file", "step" and "scores" of one of the run's checkpoints, and the summary of the
 * "validation" that this hook kept in it, unless the file has been measured again since. */
json_t *read_model(const rn_hook *, const char *name);
/* Did the run end at this step, and leave its model? One that was interrupted did not. */
bool has_shipped(const rn_hook *, int64_t step);

#endif

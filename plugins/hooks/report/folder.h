/* The files of the run folder that the report reads. Each reader returns NULL for a file that is
 * missing or not as expected. */
#ifndef REPORT_FOLDER_H
#define REPORT_FOLDER_H

#include <runner/folder.h>

#include <jansson.h>
#include <limits.h>

typedef struct path {
    char text[PATH_MAX];
} path;

path path_to(const rn_hook *, const char *name);

/* The first few megabytes of a regular file, to be freed. */
char *read_text(const char *path);
json_t *read_config(const rn_hook *);

/* The "file", "step" and "scores" of one of the run's checkpoints, and the summary of the
 * "validation" that this hook kept in it, unless the file has been measured again since. */
json_t *read_model(const rn_hook *, const char *name);

#endif

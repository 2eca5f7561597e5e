/* Paths, folders, and files that appear whole or not at all. */
#ifndef RUNNER_FILES_H
#define RUNNER_FILES_H

#include "core/base/pool.h"

#include <limits.h>
#include <stdio.h>

/* `path` made absolute against the folder `base`, with a leading "~/" expanded. */
char *absolute_path(pool *, const char *base, const char *path);
char *parent_of(pool *, const char *path);
const char *last_component(const char *path);
bool is_folder(const char *path);
/* Whether anything has this name, even a broken link. */
bool is_taken(const char *path);
/* Whether both exist, and lead to one place. */
bool is_same_file(const char *path, const char *other);
rn_status make_folders(const char *path);

/* The names in a folder that do not start with a dot, in byte order. */
rn_status list_folder(pool *, const char *path, name_list *names);

/* A whole file of at most `limit` bytes, with a NUL after it. */
rn_status read_file(pool *, const char *path, size_t limit, char **content, size_t *size);
/* The same for UTF-8 text; a byte-order mark is dropped. */
rn_status read_text(pool *, const char *path, size_t limit, char **text);

/* Has `write` fill a temporary file, syncs that, and renames it to `path`. Processes may
 * do so in one folder at once, and each first removes what killed ones have left there.
 * A file that is replaced passes on its permissions. */
typedef rn_status file_writer(FILE *, const void *context);
rn_status write_atomically(const char *path, file_writer *write, const void *context);
rn_status write_text_atomically(const char *path, const char *text);
rn_status copy_atomically(const char *path, const char *original);

#endif

/* Each of these names becomes part of a path, so none is used until it has been checked here. */
#ifndef HUGGINGFACE_NAMES_H
#define HUGGINGFACE_NAMES_H

#include "core/base/text.h"

enum { SHA1_DIGITS = 40, SHA256_DIGITS = 64 };

typedef struct repository {
    const char *owner, *name;
    const char *revision; /* a branch, a tag or a commit */
} repository;

rn_status parse_repository(pool *, const char *model, repository *);
/* From a list such as "a.json, b.json". */
rn_status parse_file_names(pool *, const char *list, name_list *);

/* Both accept NULL. */
bool is_commit(const char *);
bool is_checksum(const char *);

#endif

/* The environment variables of Hugging Face's own client, with its defaults and its precedence. */
#ifndef HUGGINGFACE_SETTINGS_H
#define HUGGINGFACE_SETTINGS_H

#include "core/base/text.h"

typedef struct settings {
    const char *cache;    /* an absolute path */
    const char *endpoint; /* with no slash at the end */
    const char *token;    /* these four may be NULL */
    const char *authorities_file, *authorities_folder;
    const char *http_proxy;             /* the one that libcurl would not find by itself */
    long answer_timeout, stall_timeout; /* in seconds */
    bool is_offline, avoids_links;
} settings;

rn_status read_settings(pool *, settings *);

#endif

/* A key's regular expression, which picks a part out of each path. */
#ifndef VISION_PATTERN_H
#define VISION_PATTERN_H

#include "core/base/error.h"

#include <limits.h>
#include <regex.h>
#include <stdbool.h>

typedef struct pattern {
    const char *key; /* NULL if there is no pattern */
    regex_t regex;
} pattern;

/* An empty text is no pattern. */
rn_status pattern_open(pattern *, const char *key, const char *text);
void pattern_close(pattern *);
/* What its first parentheses match, or else all that it does. Fails if it does not match. */
rn_status pattern_find(const pattern *, const char *path, char part[PATH_MAX]);

#endif

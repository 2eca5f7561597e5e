#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t start_of_character(const char *text, size_t at)
{
    while (at > 0 && (text[at] & 0xc0) == 0x80)
        at--;
    return at;
}

static char *shortened(const char *text, size_t limit)
{
    const size_t length = strlen(text);
    char *copy;

    if (length <= limit)
        return strdup(text);
    return asprintf(&copy, "%.*s\u2026%.*s", (int)start_of_character(text, limit / 2), text,
                    (int)(limit / 2 + 3), text + start_of_character(text, length - limit / 2)) < 0
               ? NULL
               : copy;
}

json_t *clipped_text(const char *text, size_t limit)
{
    char *copy = shortened(text, limit);
    json_t *string = json_string(copy);

    if (copy && !string) {
        for (char *byte = copy; *byte; byte++)
            if (*byte & 0x80)
                *byte = '?';
        string = json_string(copy);
    }
    free(copy);
    return string;
}

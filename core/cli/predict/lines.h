/* The lines of standard input. Unlike stdio, this can tell whether another one is waiting, and its
 * memory does not grow with a line that never ends. */
#ifndef RUNNER_LINES_H
#define RUNNER_LINES_H

#include "core/base/error.h"

#include <limits.h>

typedef struct input_line {
    char text[PATH_MAX]; /* without its LF or CRLF, and cut short if it does not fit */
    size_t length;       /* of all of it */
} input_line;

/* It starts zeroed. */
typedef struct line_reader {
    char bytes[1 << 12];
    size_t at, size;
    input_line begun;
    bool has_ended;
} line_reader;

/* None is `found` at the end of the input, or if it would have to wait and may not. */
rn_status read_line(line_reader *, bool may_wait, input_line *, bool *found);

#endif

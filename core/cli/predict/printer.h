/* Prints the answers of `runner predict`: a table, JSON or CSV, in the form that suits the task. */
#ifndef RUNNER_PRINTER_H
#define RUNNER_PRINTER_H

#include "core/cli/cli.h"

#include <runner/runner.h>

/* A part of a video, in seconds. */
typedef struct stretch {
    double start, end;
} stretch;

/* For one sample, or for one window of it. */
typedef struct answer {
    const char *path;
    const stretch *window;    /* or NULL */
    const rn_prediction *top; /* as rank_classes leaves them */
    int64_t count, given;     /* of those: all, and the first ones, which the sample has */
    json_t *fields;           /* from hooks, and from --sort */
    rn_tensor features;       /* under --features */
} answer;

typedef struct printer {
    const command_line *line;
    const rn_run_info *run;
    int label_width;
    json_t *columns;   /* the first answer's fields, whose names head the further columns */
    bool shows_errors; /* among the answers, so that CSV has a column for them */
} printer;

printer printer_for(const command_line *, const rn_run_info *);
void printer_close(printer *);
void print_answer(printer *, const answer *);
/* The table and CSV start with a heading, which goes by the fields of some answer. */
bool needs_heading(const printer *);
void print_heading(printer *, const answer *);
/* One line in place of an answer, after the heading. */
void print_error(const printer *, const char *path, const char *error);

/* An event is an answer with a window and one class. These also print --vtt. */
void print_event_heading(const printer *);
void print_event(const printer *, const answer *);

static inline bool is_unknown(const answer *answer)
{
    return json_is_false(json_object_get(answer->fields, "known"));
}

#endif

/* The named numbers of one moment, and the ways to show them. */
#ifndef LOGGER_RECORD_H
#define LOGGER_RECORD_H

#include <runner/hook.h>

#include <stdio.h>

enum { MAX_FIELDS = 4096 + 2, LINE_SIZE = 4000 };

typedef struct field {
    const char *name;
    double value;
} field;

typedef struct record {
    int32_t phase;
    int64_t epoch, iter; /* both count from 1; the epoch is 0 in a run measured in iterations */
    int64_t done, total; /* batches */
    int count;
    field fields[MAX_FIELDS];
} record;

/* Each fills a buffer of LINE_SIZE. */
void format_line(const record *, char *line);
void format_bar(const record *, int columns, char *line);
bool write_json(const record *, FILE *);

#endif

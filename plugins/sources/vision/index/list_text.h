/* A list file as UTF-8 text with rows and columns, whatever form it came in. */
#ifndef VISION_LIST_TEXT_H
#define VISION_LIST_TEXT_H

#include "location.h"

enum { MAX_LIST_BYTES = 1 << 30 };

typedef struct list_text {
    const char *text;
    int lines_added;    /* at the start, which the file does not have */
    const char *folder; /* that the file is in; for a pipe, the working directory */
} list_text;

rn_status read_list(pool *, const location *, list_text *);

/* foreign.c: each of these writes a CSV file. */
rn_status convert_json_lines(FILE *, const char *path, char *text);
/* An array of objects, each of which counts as a line. */
rn_status convert_json_array(FILE *, const char *path, const char *text);
/* HMDB51 has a file for each class and fold, as CLASS_test_split1.txt. One stands for its fold. */
bool is_hmdb_list(const char *path);
rn_status convert_hmdb(FILE *, pool *, const char *path);

#endif

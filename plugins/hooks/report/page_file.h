/* The page on disk. */
#ifndef REPORT_PAGE_FILE_H
#define REPORT_PAGE_FILE_H

#include <jansson.h>

/* Replaces the page, all at once, with one that shows `data`. Returns 0, or errno's value. */
int write_page(const char *path, const json_t *data);
/* The data of the page that is there; NULL if the file is missing, or is not a report. */
json_t *read_page(const char *path);

#endif

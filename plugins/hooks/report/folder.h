/* The files of the run folder that the report reads and writes. Readers return NULL for a file
 * that is missing or not as expected. */
#ifndef REPORT_FOLDER_H
#define REPORT_FOLDER_H

#include <runner/hook.h>

#include <jansson.h>

/* Replaces the page, all at once, with one that shows `data`. Returns 0, or errno's value. */
int write_page(const rn_hook *, const json_t *data);
/* The data of the page that is there. */
json_t *read_page(const rn_hook *);

json_t *read_config(const rn_hook *);
/* The "file", "step" and "scores" of the checkpoint NAME.safetensors. */
json_t *read_scores(const rn_hook *, const char *name);

#endif

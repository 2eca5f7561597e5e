/* How each tag has fared, in a summary of bounded size. */
#ifndef REPORT_TAGS_H
#define REPORT_TAGS_H

#include "../metrics/sheet.h"

#include <jansson.h>

/* An object with "tags", each with its "name", "threshold" and any "ap"; the "samples" that have
 * it, those that were "given" it, and the "correct" ones among those. Of too many, the commonest.
 * The commonest of all also have a "curve": rows of score, given and correct. */
json_t *summarize_tags(const sheet *);

#endif

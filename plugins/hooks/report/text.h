/* Users' text, made fit for JSON and bounded in size. */
#ifndef REPORT_TEXT_H
#define REPORT_TEXT_H

#include <jansson.h>

enum { MAX_NAME = 100, MAX_LINE = 600 };

/* Beyond `limit` bytes, the middle gives way to an ellipsis. If the text is not UTF-8, all that
 * is not ASCII becomes '?'. */
json_t *clipped_text(const char *text, size_t limit);

#endif

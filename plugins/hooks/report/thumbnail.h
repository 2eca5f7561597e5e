/* Small pictures that a page can carry inside itself. */
#ifndef REPORT_THUMBNAIL_H
#define REPORT_THUMBNAIL_H

#include <runner/pixels.h>

#include <jansson.h>

enum { PICTURE_SIDE = 144 }; /* the most, for a single picture */

/* An object with a data "url" and the number of "panels" that lie side by side in it: a few of a
 * clip's frames, or of the channels if those are neither grey nor colour. Frames also have an
 * "aspect": the width of one over its height. A build that cannot make one gives only the reason,
 * as "absent". */
json_t *thumbnail(const rn_pixels *);

#endif

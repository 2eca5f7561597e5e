/* Files that look like samples, and are none. */
#ifndef VISION_FORMATS_H
#define VISION_FORMATS_H

#include "../decode/readers.h"

/* Why a file of this name is no sample even if a reader would take its content; or NULL. */
const char *why_not_a_sample(const readers *, const char *path);
/* Whether it is named as pictures or videos are, in any format at all. */
bool has_media_extension(const readers *, const char *path);
/* Whether this entry of a folder marks regions of other pictures: masks/ beside images/, or
 * a_mask.png beside a.png, if it is drawn as a mask is. */
bool is_mask(const readers *, const char *path, name_list neighbours);
/* frames.c: whether a folder's x and y, or u and v, are its flow, and not two clips. To a model of
 * colours they are so only beside frames of colour. */
bool is_clip_with_flow(const readers *, const char *folder);
/* Fails for a file that must not be opened as a sample: a pipe, say, would wait for a writer. */
rn_status refuse_special_file(const char *path);

#endif

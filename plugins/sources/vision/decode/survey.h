/* A look at a few samples of a set, before any is used. The same set gives the same answer. */
#ifndef VISION_SURVEY_H
#define VISION_SURVEY_H

#include "../index/dataset.h"

/* Tells the readers' budget what the set's pictures take to decode. It reads headers alone. */
void survey_sizes(const dataset *);

/* The sides of a sample once it is upright, from its header; 0 if it has none. */
outline peek_at_outline(const dataset *, const record *);

/* Refuses keys of decoding that make no sense. If data.pixel_range is unset and `data` is not NULL,
 * sets it from that set's pictures of more than 8 bits; the others are not decoded. */
rn_status settle_decoding(readers *, const dataset *data);

#endif

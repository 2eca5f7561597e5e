/* From a picture as its file stores it, to upright 8-bit pixels without alpha. */
#ifndef VISION_RASTER_H
#define VISION_RASTER_H

#include "../settings.h"

#include <runner/reader.h>

/* What the background is chosen by, if data.background is unset. Start from zero. */
typedef struct backdrop {
    int64_t outline, light, dark; /* its length, and how much of it is nearly white or black */
    bool shows;                   /* some pixel was not opaque */
    bool is_settled;              /* until then, each picture adds its outline */
} backdrop;

/* Checks a reader's description, and fills in what it left at zero. */
rn_status complete_raster(rn_raster *, const data_settings *);
/* The bytes that its data takes, before and while it is flattened. */
size_t raster_room(const rn_raster *, const data_settings *);
/* In place. `notice` is set if the user should know how the values were taken. */
rn_status flatten_raster(rn_raster, const decoding_settings *, backdrop *, rn_pixels *,
                         const char **notice);

static inline bool is_turned(int64_t orientation)
{
    return orientation >= 2 && orientation <= 8;
}

/* `upright` has data of the same size, and gets its height and width. */
void turn_upright(const rn_pixels *stored, int64_t orientation, rn_pixels *upright);

#endif

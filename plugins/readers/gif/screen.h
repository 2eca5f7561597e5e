/* Steps through a GIF's frames, each of which paints over a part of the one before. */
#ifndef GIF_SCREEN_H
#define GIF_SCREEN_H

#include <runner/reader.h>

#include <gif_lib.h>

enum { RGBA = 4 };

typedef struct screen {
    rn_reader *reader;
    GifFileType *gif;
    int height, width;
    GraphicsControlBlock control; /* of the frame that was found last */
    uint8_t *pixels;              /* RGBA; the caller's */
    uint8_t *earlier;             /* as large, for a frame that is to be undone; or NULL */
} screen;

rn_status refuse_gif(rn_reader *, int error);

/* Reads on to the pixels of the next frame, if there is one. Then call one of the next two. */
rn_status find_frame(screen *, bool *found);
rn_status skip_frame(screen *);
rn_status paint_frame(screen *);

/* Before the first frame is painted. */
void clear_screen(screen *);
/* After a frame has been shown: does to it what the file asks. */
void dispose_of_frame(screen *);

#endif

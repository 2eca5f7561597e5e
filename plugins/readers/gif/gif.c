/* A GIF's first frame as a picture, or all of its frames as a clip. */
#include "screen.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Browsers show a frame with a shorter delay, in hundredths of a second, for a tenth. */
enum { LEAST_DELAY = 2, USUAL_DELAY = 10, MAX_FRAMES = 200000 };

typedef struct source {
    const uint8_t *at, *end;
} source;

typedef struct animation {
    screen screen;
    FILE *file;
    double *times;
    long *ends; /* of each frame in the file */
    bool is_damaged;
    int64_t shown; /* the frame that is on the screen, or -1 if it must start again */
} animation;

static int32_t accepts(const uint8_t *start, uint64_t size)
{
    return size >= 6 && (memcmp(start, "GIF87a", 6) == 0 || memcmp(start, "GIF89a", 6) == 0);
}

static int on_read(GifFileType *gif, GifByteType *bytes, int wanted)
{
    source *self = gif->UserData;
    const int count = self->end - self->at < wanted ? (int)(self->end - self->at) : wanted;

    memcpy(bytes, self->at, (size_t)count);
    self->at += count;
    return count;
}

/* A frame is decoded whole, however little of it is on the screen. */
static rn_status expect_frame(screen *self, rn_sample *sample)
{
    const GifImageDesc *frame = &self->gif->Image;
    bool found;

    RN_TRY(find_frame(self, &found));
    if (!found)
        return refuse_gif(self->reader, self->gif->Error);
    return rn_check_size(self->reader, sample, frame->Height | !frame->Height,
                         frame->Width | !frame->Width);
}

/* A picture's screen grows to hold its frame. A clip's frames are cut to it, as in FFmpeg. */
static rn_status begin_screen(screen *self, rn_sample *sample, bool is_clip)
{
    const GifFileType *gif = self->gif;

    RN_TRY(expect_frame(self, sample));
    const bool may_grow = !is_clip || !gif->SHeight || !gif->SWidth;
    const int bottom = gif->Image.Top + gif->Image.Height,
              right = gif->Image.Left + gif->Image.Width;

    self->height = may_grow && bottom > gif->SHeight ? bottom : gif->SHeight;
    self->width = may_grow && right > gif->SWidth ? right : gif->SWidth;
    return rn_check_size(self->reader, sample, self->height, self->width);
}

static rn_raster raster_for(const screen *self)
{
    return (rn_raster){
        .height = self->height, .width = self->width, .channels = RGBA, .alpha = RN_STRAIGHT_ALPHA};
}

static rn_status read_first_frame(screen *self, rn_sample *sample)
{
    RN_TRY(begin_screen(self, sample, false));
    rn_raster raster = raster_for(self);

    RN_TRY(rn_make_raster(self->reader, sample, &raster));
    self->pixels = raster.data;
    clear_screen(self);
    RN_TRY(paint_frame(self));
    bool has_more;

    if (find_frame(self, &has_more) == RN_OK && has_more)
        sample->notice = RN_FIRST_ONLY;
    return RN_OK;
}

static rn_status decode(rn_reader *reader, const uint8_t *file, uint64_t size, rn_sample *sample)
{
    source source = {file, file + size};
    int error = 0;
    screen self = {.reader = reader, .gif = DGifOpen(&source, on_read, &error)};

    if (!self.gif)
        return refuse_gif(reader, error);
    const rn_status status = read_first_frame(&self, sample);

    DGifCloseFile(self.gif, NULL);
    return status;
}

static int on_read_file(GifFileType *gif, GifByteType *bytes, int wanted)
{
    return (int)fread(bytes, 1, (size_t)wanted, gif->UserData);
}

static rn_status reopen(animation *self)
{
    int error = D_GIF_ERR_READ_FAILED;

    DGifCloseFile(self->screen.gif, NULL);
    self->screen.gif =
        fseek(self->file, 0, SEEK_SET) == 0 ? DGifOpen(self->file, on_read_file, &error) : NULL;
    if (self->screen.gif)
        return RN_OK;
    refuse_gif(self->screen.reader, error);
    return RN_FAILED;
}

/* The frame that has just been passed. */
static rn_status add_frame(animation *self, rn_clip *clip, double end_time)
{
    double *times = realloc(self->times, (size_t)(clip->frames + 2) * sizeof *times);

    if (!times)
        return rn_out_of_memory(self->screen.reader);
    clip->times = self->times = times;
    long *ends = realloc(self->ends, (size_t)(clip->frames + 1) * sizeof *ends);

    if (!ends)
        return rn_out_of_memory(self->screen.reader);
    self->ends = ends;
    ends[clip->frames] = ftell(self->file);
    times[0] = 0;
    times[++clip->frames] = end_time;
    return RN_OK;
}

/* A file that breaks off has the frames before the break. */
static rn_status list_frames(animation *self, rn_clip *clip)
{
    screen *screen = &self->screen;
    int64_t hundredths = 0;

    RN_TRY(reopen(self));
    for (bool found; clip->frames < MAX_FRAMES;) {
        if (find_frame(screen, &found) != RN_OK || (found && skip_frame(screen) != RN_OK)) {
            self->is_damaged = true;
            return clip->frames && screen->gif->Error != D_GIF_ERR_NOT_ENOUGH_MEM &&
                           !ferror(self->file)
                       ? RN_OK
                       : RN_FAILED;
        }
        if (!found) {
            self->is_damaged = screen->gif->Error == D_GIF_ERR_WRONG_RECORD;
            return RN_OK;
        }
        hundredths +=
            screen->control.DelayTime < LEAST_DELAY ? USUAL_DELAY : screen->control.DelayTime;
        RN_TRY(add_frame(self, clip, (double)hundredths / 100));
    }
    return rn_fail(screen->reader, "the GIF reaches the limit of %d frames", MAX_FRAMES);
}

static void close_clip(rn_reader *reader, rn_clip *clip)
{
    animation *self = clip->handle;

    (void)reader;
    DGifCloseFile(self->screen.gif, NULL);
    free(self->screen.pixels);
    free(self->times);
    free(self->ends);
    if (self->file)
        fclose(self->file);
    free(self);
}

static rn_status open_clip(rn_reader *reader, const char *path, rn_clip *clip)
{
    animation *self = clip->handle = malloc(sizeof *self);

    if (!self)
        return rn_out_of_memory(reader);
    *self = (animation){.screen.reader = reader, .file = fopen(path, "rbe"), .shown = -1};
    const rn_status status =
        self->file ? list_frames(self, clip)
                   : rn_fail(reader, "the file cannot be opened: %s", strerror(errno));

    if (status != RN_OK)
        close_clip(reader, clip);
    return status;
}

/* The rows of a frame that follow any damage keep what was on the screen. */
static rn_status paint_what_remains(animation *self, int64_t index)
{
    self->is_damaged |= paint_frame(&self->screen) != RN_OK;
    if (fseek(self->file, self->ends[index], SEEK_SET) != 0)
        return rn_fail(self->screen.reader, "the file cannot be read: %s", strerror(errno));
    return RN_OK;
}

static rn_status start_again(animation *self, rn_sample *sample)
{
    screen *screen = &self->screen;

    RN_TRY(reopen(self));
    RN_TRY(begin_screen(screen, sample, true));
    const size_t size = (size_t)screen->height * (size_t)screen->width * RGBA;

    free(screen->pixels);
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): an empty screen was refused. */
    if (!(screen->pixels = malloc(2 * size)))
        return rn_out_of_memory(screen->reader);
    screen->earlier = screen->pixels + size;
    clear_screen(screen);
    return paint_what_remains(self, 0);
}

static rn_status read_frame(rn_reader *reader, const rn_clip *clip, int64_t index,
                            rn_sample *sample)
{
    animation *self = clip->handle;
    screen *screen = &self->screen;
    int64_t shown = self->shown;

    self->shown = -1; /* in case of a failure */
    if (shown < 0 || index < shown) {
        RN_TRY(start_again(self, sample));
        shown = 0;
    }
    for (; shown < index; shown++) {
        dispose_of_frame(screen);
        RN_TRY(expect_frame(screen, sample));
        RN_TRY(paint_what_remains(self, shown + 1));
    }
    self->shown = index;
    rn_raster raster = raster_for(screen);
    const size_t size = (size_t)(screen->earlier - screen->pixels);

    raster.library_bytes = 2 * size;
    RN_TRY(rn_make_raster(reader, sample, &raster));
    memcpy(raster.data, screen->pixels, size);
    if (self->is_damaged)
        sample->notice = RN_DAMAGED_CLIP;
    return RN_OK;
}

RN_READER(gif, 0, .summary = "GIF pictures and animations, through giflib.", .extensions = "gif",
          .accepts = accepts, .decode = decode, .open_clip = open_clip, .read_frame = read_frame,
          .close_clip = close_clip);

#include "screen.h"

#include <string.h>

rn_status refuse_gif(rn_reader *reader, int error)
{
    const char *why = GifErrorString(error);

    return error == D_GIF_ERR_NOT_ENOUGH_MEM
               ? rn_out_of_memory(reader)
               : rn_fail(reader, "truncated or damaged GIF: %s", why ? why : "it has no frame");
}

static rn_status check(const screen *self, int result)
{
    return result == GIF_OK ? RN_OK : refuse_gif(self->reader, self->gif->Error);
}

static rn_status read_extension(screen *self)
{
    GifByteType *block;
    int code;

    RN_TRY(check(self, DGifGetExtension(self->gif, &code, &block)));
    if (block && code == GRAPHICS_EXT_FUNC_CODE)
        DGifExtensionToGCB(block[0], block + 1, &self->control);
    while (block)
        RN_TRY(check(self, DGifGetExtensionNext(self->gif, &block)));
    return RN_OK;
}

/* Many files end without the mark that says so. */
rn_status find_frame(screen *self, bool *found)
{
    GifRecordType record = UNDEFINED_RECORD_TYPE;

    self->control = (GraphicsControlBlock){.TransparentColor = NO_TRANSPARENT_COLOR};
    while (DGifGetRecordType(self->gif, &record) == GIF_OK && record == EXTENSION_RECORD_TYPE) {
        RN_TRY(read_extension(self));
        record = UNDEFINED_RECORD_TYPE;
    }
    *found = record == IMAGE_DESC_RECORD_TYPE;
    return *found ? check(self, DGifGetImageDesc(self->gif)) : RN_OK;
}

rn_status skip_frame(screen *self)
{
    GifByteType *block;
    int code_size;

    RN_TRY(check(self, DGifGetCode(self->gif, &code_size, &block)));
    while (block)
        RN_TRY(check(self, DGifGetCodeNext(self->gif, &block)));
    return RN_OK;
}

static void put(const screen *self, int y, int x, const ColorMapObject *palette, int index,
                uint8_t alpha)
{
    const GifColorType colour =
        palette && index < palette->ColorCount ? palette->Colors[index] : (GifColorType){0};

    if (y < self->height && x < self->width)
        memcpy(self->pixels + ((size_t)y * (size_t)self->width + (size_t)x) * RGBA,
               (uint8_t[]){colour.Red, colour.Green, colour.Blue, alpha}, RGBA);
}

/* The ground is the file's background, or clear if it has none or the frame has a clear colour. */
static void erase(const screen *self, GifImageDesc area)
{
    const ColorMapObject *palette = self->gif->SColorMap;
    const bool has_clear = self->control.TransparentColor != NO_TRANSPARENT_COLOR;
    const int index = has_clear ? self->control.TransparentColor : self->gif->SBackGroundColor;

    for (int y = area.Top; y < area.Top + area.Height; y++)
        for (int x = area.Left; x < area.Left + area.Width; x++)
            put(self, y, x, palette, index, has_clear || !palette ? 0 : UINT8_MAX);
}

static size_t size_of(const screen *self)
{
    return (size_t)self->height * (size_t)self->width * RGBA;
}

void clear_screen(screen *self)
{
    erase(self, (GifImageDesc){.Height = self->height, .Width = self->width});
}

void dispose_of_frame(screen *self)
{
    if (self->control.DisposalMode == DISPOSE_BACKGROUND)
        erase(self, self->gif->Image);
    else if (self->control.DisposalMode == DISPOSE_PREVIOUS)
        memcpy(self->pixels, self->earlier, size_of(self));
}

static rn_status paint_row(screen *self, int y)
{
    const GifImageDesc *frame = &self->gif->Image;
    GifPixelType indices[UINT16_MAX];

    RN_TRY(check(self, DGifGetLine(self->gif, indices, frame->Width)));
    for (int x = 0; x < frame->Width; x++)
        if (indices[x] != self->control.TransparentColor)
            put(self, frame->Top + y, frame->Left + x,
                frame->ColorMap ? frame->ColorMap : self->gif->SColorMap, indices[x], UINT8_MAX);
    return RN_OK;
}

rn_status paint_frame(screen *self)
{
    /* The last of these is the one pass of a frame that is not interlaced. */
    static const struct {
        int first, step;
    } passes[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}, {0, 1}};
    const GifImageDesc *frame = &self->gif->Image;

    if (self->earlier && self->control.DisposalMode == DISPOSE_PREVIOUS)
        memcpy(self->earlier, self->pixels, size_of(self));
    if (!frame->Height || !frame->Width)
        return skip_frame(self);
    for (int pass = frame->Interlace ? 0 : 4; pass < (frame->Interlace ? 4 : 5); pass++)
        for (int y = passes[pass].first; y < frame->Height; y += passes[pass].step)
            RN_TRY(paint_row(self, y));
    return RN_OK;
}

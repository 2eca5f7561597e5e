/* Has libtiff read a file in memory, and keep its messages off the terminal. */
#include "tiff.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static _Thread_local page *being_read;

static tmsize_t on_read(thandle_t context, void *bytes, tmsize_t wanted)
{
    page *self = context;
    const size_t left = self->offset < self->picture->size ? self->picture->size - self->offset : 0;
    const size_t count = left < (size_t)wanted ? left : (size_t)wanted;

    if (count)
        memcpy(bytes, self->picture->file + self->offset, count);
    self->offset += count;
    return (tmsize_t)count;
}

static toff_t on_size(thandle_t context)
{
    return ((const page *)context)->picture->size;
}

static toff_t on_seek(thandle_t context, toff_t offset, int whence)
{
    page *self = context;

    return self->offset = offset + (whence == SEEK_CUR   ? self->offset
                                    : whence == SEEK_END ? on_size(self)
                                                         : 0);
}

static int on_map(thandle_t context, void **bytes, toff_t *size)
{
    *bytes = (void *)((const page *)context)->picture->file;
    *size = on_size(context);
    return 1;
}

static int on_close(thandle_t context)
{
    (void)context;
    return 0;
}

#if TIFFLIB_VERSION >= 20221213 /* 4.5 */

/* Warnings come here too, with no buffer. Returning 1 keeps libtiff from printing. */
__attribute__((format(printf, 4, 0))) static int
on_message(TIFF *tiff, void *buffer, const char *module, const char *format, va_list arguments)
{
    (void)tiff, (void)module;
    if (buffer)
        vsnprintf(buffer, MESSAGE_SIZE, format, arguments);
    return 1;
}

static TIFF *open_tiff(page *self)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();

    if (!options)
        return NULL;
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_message, self->message);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_message, NULL);
    TIFF *tiff = TIFFClientOpenExt("", "r", self, on_read, on_read, on_seek, on_close, on_size,
                                   on_map, NULL, options);

    TIFFOpenOptionsFree(options);
    return tiff;
}

#else

/* Here the handlers are the whole process's, so messages about other files are passed on. */
static TIFFErrorHandler others_error, others_warning;

__attribute__((format(printf, 2, 0))) static void on_error(const char *module, const char *format,
                                                           va_list arguments)
{
    if (being_read)
        vsnprintf(being_read->message, MESSAGE_SIZE, format, arguments);
    else if (others_error)
        others_error(module, format, arguments);
}

static void on_warning(const char *module, const char *format, va_list arguments)
{
    if (!being_read && others_warning)
        others_warning(module, format, arguments);
}

static void set_handlers(void)
{
    others_error = TIFFSetErrorHandler(on_error);
    others_warning = TIFFSetWarningHandler(on_warning);
}

static TIFF *open_tiff(page *self)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, set_handlers);
    return TIFFClientOpen("", "r", self, on_read, on_read, on_seek, on_close, on_size, on_map,
                          NULL);
}

#endif

rn_status with_open_tiff(page *self, rn_status (*read)(page *))
{
    being_read = self;
    self->tiff = open_tiff(self);
    const rn_status status = self->tiff ? read(self) : refuse_damaged_tiff(self);

    if (self->tiff)
        TIFFClose(self->tiff);
    being_read = NULL;
    return status;
}

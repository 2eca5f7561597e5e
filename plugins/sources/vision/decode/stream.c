#include "stream.h"

#include "core/base/files.h"

/* What is wrong with a file is told when it is opened as a clip. */
reader *stream_reader_for(const readers *readers, const char *path)
{
    reader *found = NULL;

    if (readers->settings->flow || is_folder(path) ||
        find_clip_reader(readers, path, &found) != RN_OK)
        return NULL;
    return found && can_stream(found) ? found : NULL;
}

rn_status stream_open(stream *self, const dataset *data, int64_t sample, canvas *canvas,
                      double rate)
{
    const record *record = &data->records.items[sample];
    reader *reader = is_whole_file(record) ? stream_reader_for(data->readers, record->file) : NULL;

    *self = (stream){.is_streamed = reader, .rate = rate};
    if (reader) {
        self->clip = (clip){.readers = data->readers, .path = record->file, .canvas = canvas};
        TRY(reader_open_stream(reader, record->file, &self->clip.video));
        self->clip.reader = reader;
    } else {
        TRY(dataset_open_uncached(data, sample, canvas, &self->clip));
    }
    self->is_timed = reader || self->clip.times;
    return RN_OK;
}

void stream_close(stream *self)
{
    clip_close(&self->clip);
}

rn_status stream_advance(stream *self, bool *has_frame)
{
    clip *clip = &self->clip;
    double end = self->end;

    if (self->is_streamed)
        TRY(reader_advance(clip->reader, clip->path, &clip->video, clip->canvas, &end));
    *has_frame = self->frames < (self->is_streamed ? clip->video.frames : clip->frames);
    if (!*has_frame)
        return RN_OK;
    self->frames++;
    self->start = self->end;
    self->end = self->is_streamed ? end
                : clip->times     ? clip->times[self->frames]
                                  : (double)self->frames / self->rate;
    return RN_OK;
}

rn_status stream_frame(stream *self, rn_pixels *frame)
{
    self->clip.cannot_seek = self->is_streamed;
    return clip_frame(&self->clip, self->frames - 1, frame);
}

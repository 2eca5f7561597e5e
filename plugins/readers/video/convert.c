/* From a decoded frame to what a player shows: RGB, square pixels, upright. */
#include "../tone_map.h"
#include "video.h"

#include <libavutil/pixdesc.h>

enum { MAX_STRETCH = 8, UNITY = 1 << 16 };

rn_status settle_size(video *self)
{
    const AVRational aspect =
        av_guess_sample_aspect_ratio(self->container, self->stream, self->pass.frame);
    const double stretch = aspect.num > 0 ? av_q2d(aspect) : 1;

    if (stretch > MAX_STRETCH || stretch < 1.0 / MAX_STRETCH)
        return rn_fail(self->reader, "its pixels have the impossible shape %d:%d", aspect.num,
                       aspect.den);
    self->height = self->pass.frame->height;
    self->width = FFMAX(1, (int)lround(self->pass.frame->width * stretch));
    return RN_OK;
}

/* The scaler knows the formats that are of full range without a tag, such as grey. */
static void set_colours(struct SwsContext *scaler, scaler_input input)
{
    const int *matrix = sws_getCoefficients(input.matrix);
    int *usual_matrix, is_full_range = 0, unused;

    sws_getColorspaceDetails(scaler, &usual_matrix, &is_full_range, &usual_matrix, &unused, &unused,
                             &unused, &unused);
    sws_setColorspaceDetails(scaler, matrix, is_full_range || input.is_full_range, matrix, 1, 0,
                             UNITY, UNITY);
}

static rn_status prepare_scaler(video *self, enum AVPixelFormat output)
{
    const AVFrame *frame = self->pass.frame;
    const bool is_untagged_hdr = (output == AV_PIX_FMT_RGB48 || output == AV_PIX_FMT_RGBA64) &&
                                 frame->colorspace == AVCOL_SPC_UNSPECIFIED;
    const scaler_input input = {frame->height,
                                frame->width,
                                frame->format,
                                is_untagged_hdr ? AVCOL_SPC_BT2020_NCL : (int)frame->colorspace,
                                frame->color_range == AVCOL_RANGE_JPEG,
                                output};

    if (!self->rgb->data[0] || self->rgb->format != output) {
        av_frame_unref(self->rgb);
        self->rgb->format = output;
        self->rgb->height = self->height;
        self->rgb->width = self->width;
        NEED(self, av_frame_get_buffer(self->rgb, 0) == 0);
    }
    if (self->scaler && memcmp(&input, &self->scaler_input, sizeof input) == 0)
        return RN_OK;
    sws_freeContext(self->scaler);
    self->scaler_input = input;
    self->scaler =
        sws_getContext(input.width, input.height, input.format, self->width, self->height, output,
                       SWS_BILINEAR | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, NULL, NULL, NULL);
    if (!self->scaler)
        return rn_fail(self->reader, "its frames cannot be converted to RGB");
    set_colours(self->scaler, input);
    return RN_OK;
}

static rn_status scale(video *self, enum AVPixelFormat output)
{
    const AVFrame *frame = self->pass.frame;

    RN_TRY(prepare_scaler(self, output));
    const int error = sws_scale(self->scaler, (const uint8_t *const *)frame->data, frame->linesize,
                                0, frame->height, self->rgb->data, self->rgb->linesize);

    return error < 0 ? fail_with(self, "its frames cannot be converted to RGB", error) : RN_OK;
}

static bool is_clear(const AVFrame *rgba)
{
    for (ptrdiff_t y = 0; y < rgba->height; y++)
        for (ptrdiff_t x = 0; x < rgba->width; x++)
            if (rgba->data[0][y * rgba->linesize[0] + 4 * x + 3])
                return false;
    return true;
}

static rn_status map_tones(video *self, int channels)
{
    const AVFrame *frame = self->pass.frame, *rgb = self->rgb;

    RN_TRY(scale(self, channels == 4 ? AV_PIX_FMT_RGBA64 : AV_PIX_FMT_RGB48));
    NEED(self, self->tone_map || (self->tone_map = av_mallocz(sizeof(tone_map))));
    prepare_tone_map(self->tone_map, (int)frame->color_trc, (int)frame->color_primaries);
    for (ptrdiff_t y = 0; y < rgb->height; y++) {
        uint8_t *row = rgb->data[0] + y * rgb->linesize[0];

        for (ptrdiff_t x = 0; x < rgb->width; x++)
            map_tone(self->tone_map, (const uint16_t *)row + channels * x, channels,
                     row + channels * x);
    }
    return RN_OK;
}

/* Leaves pixels of three bytes, or four with alpha, at the start of each row of `rgb`. */
static rn_status make_bytes(video *self, int channels)
{
    if (self->sample->decoding->tone_map && is_hdr((int)self->pass.frame->color_trc))
        return map_tones(self, channels);
    return scale(self, channels == 4 ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24);
}

static rn_status make_rgb(video *self, int *channels)
{
    *channels =
        av_pix_fmt_desc_get(self->pass.frame->format)->flags & AV_PIX_FMT_FLAG_ALPHA ? 4 : 3;
    RN_TRY(make_bytes(self, *channels));
    /* Windows programs leave the fourth byte of a pixel at zero, and mean nothing by it. */
    if (*channels == 3 || strcmp(self->container->iformat->name, "avi") != 0 ||
        !is_clear(self->rgb))
        return RN_OK;
    *channels = 3;
    return make_bytes(self, *channels);
}

/* A stored pixel (x, y) is shown at (m[0] x + m[3] y, m[1] x + m[4] y). */
static const int32_t *display_matrix(const AVStream *stream)
{
    static const int32_t upright[9] = {[0] = UNITY, [4] = UNITY};
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
    const AVPacketSideData *tag =
        av_packet_side_data_get(stream->codecpar->coded_side_data,
                                stream->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    const void *matrix = tag ? tag->data : NULL;
#else
    const void *matrix = av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
#endif

    return matrix ? matrix : upright;
}

/* Copies the frame so that the output's rows and columns advance by these many bytes. */
static void copy_turned(const AVFrame *rgb, ptrdiff_t down, ptrdiff_t right, const rn_pixels *to)
{
    const uint8_t *row =
        rgb->data[0] - FFMIN(0, down) * (to->height - 1) - FFMIN(0, right) * (to->width - 1);

    for (int64_t y = 0; y < to->height; y++) {
        uint8_t *target = to->data + y * to->width * to->channels;

        if (right == to->channels)
            memcpy(target, row + y * down, (size_t)(to->width * to->channels));
        else if (to->channels == 3) /* a copy of a known size takes no call */
            for (int64_t x = 0; x < to->width; x++)
                memcpy(target + x * 3, row + y * down + x * right, 3);
        else
            for (int64_t x = 0; x < to->width; x++)
                memcpy(target + x * 4, row + y * down + x * right, 4);
    }
}

/* The host lays a raster on the background. */
static rn_status make_room(video *self, rn_pixels *room)
{
    if (room->channels == 3) {
        RN_TRY(rn_make_pixels(self->reader, self->sample, 1, room->height, room->width, 3));
        room->data = self->sample->pixels.data;
        return RN_OK;
    }
    rn_raster raster = {.height = room->height,
                        .width = room->width,
                        .channels = 4,
                        .colours = 3,
                        .alpha = RN_STRAIGHT_ALPHA};

    RN_TRY(rn_make_raster(self->reader, self->sample, &raster));
    room->data = raster.data;
    return RN_OK;
}

rn_status convert_frame(video *self)
{
    const int32_t *m = display_matrix(self->stream);
    const bool sideways = llabs(m[1]) > llabs(m[0]);
    const AVFrame *rgb = self->rgb;
    int channels;

    RN_TRY(rn_check_size(self->reader, self->sample, self->height, self->width));
    RN_TRY(make_rgb(self, &channels));
    const ptrdiff_t along_x = m[sideways ? 1 : 0] < 0 ? -channels : channels;
    const ptrdiff_t along_y = m[sideways ? 3 : 4] < 0 ? -rgb->linesize[0] : rgb->linesize[0];
    rn_pixels room = {NULL, 1, sideways ? self->width : self->height,
                      sideways ? self->height : self->width, channels};

    RN_TRY(make_room(self, &room));
    copy_turned(rgb, sideways ? along_x : along_y, sideways ? along_y : along_x, &room);
    if (av_pix_fmt_desc_get(self->pass.frame->format)->comp[0].depth > 8)
        self->sample->notice = "videos of more than 8 bits are scaled down to 8";
    return RN_OK;
}

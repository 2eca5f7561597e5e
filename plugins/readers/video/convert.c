/* From a decoded frame to what a player shows: RGB, square pixels, upright. */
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
    const bool is_untagged_hdr =
        output == AV_PIX_FMT_RGB48 && frame->colorspace == AVCOL_SPC_UNSPECIFIED;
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

/* Leaves three bytes a pixel at the start of each row of `rgb`. */
static rn_status make_rgb(video *self)
{
    if (self->sample->decoding->tone_map && is_hdr(self->pass.frame)) {
        RN_TRY(scale(self, AV_PIX_FMT_RGB48));
        return map_tones(self);
    }
    return scale(self, AV_PIX_FMT_RGB24);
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
        uint8_t *target = to->data + y * to->width * 3;

        if (right == 3)
            memcpy(target, row + y * down, (size_t)to->width * 3);
        else
            for (int64_t x = 0; x < to->width; x++)
                memcpy(target + x * 3, row + y * down + x * right, 3);
    }
}

rn_status convert_frame(video *self)
{
    rn_sample *sample = self->sample;
    const int32_t *m = display_matrix(self->stream);
    const bool sideways = llabs(m[1]) > llabs(m[0]);
    const AVFrame *frame = self->pass.frame, *rgb = self->rgb;

    RN_TRY(rn_make_pixels(self->reader, sample, 1, sideways ? self->width : self->height,
                          sideways ? self->height : self->width, 3));
    RN_TRY(make_rgb(self));
    const ptrdiff_t along_x = m[sideways ? 1 : 0] < 0 ? -3 : 3;
    const ptrdiff_t along_y = m[sideways ? 3 : 4] < 0 ? -rgb->linesize[0] : rgb->linesize[0];

    copy_turned(rgb, sideways ? along_x : along_y, sideways ? along_y : along_x, &sample->pixels);
    if (av_pix_fmt_desc_get(frame->format)->comp[0].depth > 8)
        sample->notice = "videos of more than 8 bits are scaled down to 8";
    return RN_OK;
}

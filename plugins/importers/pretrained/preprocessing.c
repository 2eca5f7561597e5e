#include "library.h"

#include <math.h>

enum { MAX_CHANNELS = 64, MAX_SIDE = 16384 };

/* 0.485 * 255 is to be 123.675, and not the number beside it. */
static double rounded(double value)
{
    return round(value * 1e9) / 1e9;
}

/* One number for each channel; or NULL if `given` is neither that nor a single number. */
static json_t *scaled(const json_t *given, int64_t channels, double factor)
{
    json_t *values = json_array();

    for (int64_t c = 0; values && c < channels; c++) {
        const json_t *value =
            (int64_t)json_array_size(given) == channels ? json_array_get(given, (size_t)c) : given;

        if (!json_is_number(value) ||
            json_array_append_new(values, json_real(rounded(json_number_value(value) * factor)))) {
            json_decref(values);
            values = NULL;
        }
    }
    return values;
}

rn_status put_preprocessing(const preprocessing *how, json_t *data)
{
    if (how->channels < 1 || how->channels > MAX_CHANNELS)
        return refuse("expected from 1 to %d channels", MAX_CHANNELS);
    if (MIN(how->height, how->width) < 1 || MAX(how->height, how->width) > MAX_SIDE)
        return refuse("expected an input with sides from 1 to %d", MAX_SIDE);
    if (!(how->crop_ratio >= 0.1 && how->crop_ratio <= 1))
        return refuse("expected a crop that keeps from 0.1 to all of a side");
    if (how->stretches && how->crop_ratio < 1)
        return refuse("runner lacks a preprocessing that stretches a picture and then crops it");
    if (json_object_set_new(data, "mean", scaled(how->mean, how->channels, how->unit)) ||
        json_object_set_new(data, "std", scaled(how->std, how->channels, how->unit)))
        return refuse("expected a mean and a deviation for each of its channels");
    NEED(json_object_update_new(
             data, json_pack("{s[II] sI ss ss sf}", "size", (json_int_t)how->height,
                             (json_int_t)how->width, "channels", (json_int_t)how->channels,
                             "resize", how->stretches ? "stretch" : "crop", "interpolation",
                             how->is_bicubic ? "bicubic" : "bilinear", "crop_ratio",
                             round(how->crop_ratio * 1e12) / 1e12)) == 0);
    return RN_OK;
}

rn_status get_preprocessing(call *call, const json_t *data, preprocessing *how)
{
    const json_t *size = json_object_get(data, "size");
    const int64_t channels = json_integer_value(json_object_get(data, "channels"));

    *how = (preprocessing){
        .channels = channels,
        .height = json_integer_value(json_array_get(size, 0)),
        .width = json_integer_value(json_array_get(size, 1)),
        .stretches = same(text_at(data, "resize"), "stretch"),
        .is_bicubic = same(text_at(data, "interpolation"), "bicubic"),
        .crop_ratio = number_at(data, "crop_ratio"),
        .mean = keep(call, scaled(json_object_get(data, "mean"), channels, 1.0 / WHITE)),
        .std = keep(call, scaled(json_object_get(data, "std"), channels, 1.0 / WHITE)),
        .unit = WHITE};
    NEED(how->mean && how->std);
    if (json_object_get(data, "frames") || same(text_at(data, "resize"), "pad") ||
        (!how->stretches && how->height != how->width))
        return refuse("its library cannot crop to a shape that is not square, pad or read clips as "
                      "this model does; export the weights alone, to a .safetensors file");
    return RN_OK;
}

#include "samples.h"

#include "text.h"
#include "thumbnail.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static json_t *path_of(rn_hook *hook, int32_t phase, int64_t sample)
{
    const char *path = rn_sample_path(hook, phase, sample);

    return clipped_text(path ? path : "", MAX_LINE);
}

/* The tensor's shape over an array whose channels vary fastest, as those of rn_pixels do. */
static rn_tensor channels_last(float *values, const rn_tensor *like)
{
    rn_tensor view = rn_array(values, RN_F32, like->rank, like->shape);

    view.strides[1] = 1;
    for (int64_t axis = 2; axis < view.rank; axis++)
        view.strides[axis] *= view.shape[1];
    return view;
}

static void restore_bytes(const rn_run_info *run, const float *values, int64_t count,
                          bool are_normalized, uint8_t *bytes)
{
    for (int64_t i = 0; i < count; i += run->channels)
        for (int64_t c = 0; c < run->channels; c++) {
            const double value = values[i + c];
            const double level = are_normalized ? value * run->std[c] + run->mean[c] : value;

            bytes[i + c] = level > 0 ? (uint8_t)lrint(level < 255 ? level : 255) : 0;
        }
}

static json_t *input_picture(rn_hook *hook, const rn_tensor *input)
{
    const int64_t count = rn_elements(input), channels = input->shape[1];
    const int64_t height = input->shape[input->rank - 2], width = input->shape[input->rank - 1];
    const rn_pixels pixels = {malloc((size_t)count), count / (channels * height * width), height,
                              width, channels};
    float *values = malloc((size_t)count * sizeof *values);
    const rn_tensor view = channels_last(values, input);
    json_t *picture = NULL;

    if (pixels.data && values && rn_copy(hook, &view, input) == RN_OK) {
        restore_bytes(hook->run, values, count, input->dtype != RN_U8, pixels.data);
        picture = thumbnail(&pixels);
    }
    free(values);
    free(pixels.data);
    return picture;
}

/* A sample's tags or numbers as the list has them, whatever mixup has made of them since. */
static json_t *targets_text(const rn_run_info *run, int64_t sample)
{
    const float *targets = run->targets[RN_TRAIN] + sample * run->classes;
    char text[MAX_LINE] = "";
    int used = 0;

    for (int64_t c = 0; c < run->classes && used < MAX_NAME; c++) {
        const char *comma = used ? ", " : "";
        const size_t room = sizeof text - (size_t)used;

        if (run->task == RN_REGRESSION)
            used += snprintf(text + used, room, "%s%.4g", comma, targets[c]);
        else if (targets[c] > 0)
            used += snprintf(text + used, room, "%s%s", comma, run->class_names[c]);
    }
    return clipped_text(used ? text : "(no tag)", MAX_LINE);
}

json_t *show_batch(rn_hook *hook, const rn_step *step)
{
    const rn_run_info *run = hook->run;
    const int64_t most = gallery_size(run);
    const rn_tensor first_labels =
        rn_slice(step->labels, 0, step->count < most ? step->count : most);
    float labels[MAX_PICTURES];

    if (rn_read(hook, &first_labels, labels) != RN_OK)
        return NULL;
    json_t *rows = json_array();

    for (int64_t i = 0; i < first_labels.shape[0]; i++) {
        const rn_tensor input = rn_slice(step->batch, i, 1);
        json_t *label = run->task == RN_SINGLE_LABEL
                            ? clipped_text(run->class_names[(int64_t)labels[i]], MAX_NAME)
                            : targets_text(run, step->samples[i]);

        json_array_append_new(rows, json_pack("{so so so*}", "label", label, "path",
                                              path_of(hook, RN_TRAIN, step->samples[i]), "picture",
                                              input_picture(hook, &input)));
    }
    return json_pack("{sI so}", "step", (json_int_t)step->iter + 1, "samples", rows);
}

json_t *show_mistakes(rn_hook *hook, int32_t phase, const json_t *mistakes)
{
    json_t *rows = json_deep_copy(mistakes), *row;
    size_t i;

    json_array_foreach(rows, i, row) {
        const int64_t sample = json_integer_value(json_object_get(row, "sample"));
        rn_pixels pixels;

        json_object_set_new(row, "path", path_of(hook, phase, sample));
        if (rn_sample_pixels(hook, phase, sample, &pixels) == RN_OK)
            json_object_set_new(row, "picture", thumbnail(&pixels));
    }
    return rows;
}

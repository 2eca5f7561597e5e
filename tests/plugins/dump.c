/* Appends each batch and its logits to batch.f32 and logits.f32, in PyTorch's order. In a test it
 * also writes each decoded picture to pixels.u8, and its path and size to pixels.txt. */
#include <runner/hook.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    bool again;
} dump;

static const rn_option options[] = {
    RN_BOOL(dump, again, "no", "Also run the batch through rn_forward, into again.f32."),
    RN_OPTIONS_END,
};

static rn_status append(rn_hook *hook, const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "a");

    if (!file)
        return rn_fail(hook, "cannot open %s", path);
    fwrite(bytes, 1, size, file);
    fclose(file);
    return RN_OK;
}

static rn_status append_tensor(rn_hook *hook, const char *path, const rn_tensor *tensor)
{
    const size_t size = (size_t)rn_elements(tensor) * sizeof(float);
    float *values = malloc(size);
    rn_status status = values ? rn_read(hook, tensor, values) : RN_FAILED;

    if (status == RN_OK)
        status = append(hook, path, values, size);
    free(values);
    return status;
}

static rn_status after_iter(rn_hook *hook, const rn_step *step)
{
    const rn_tensor *again;
    rn_pixels pixels;
    char line[4096];

    if (((const dump *)rn_state(hook))->again) {
        RN_TRY(rn_forward(hook, step->batch, &again));
        RN_TRY(append_tensor(hook, "again.f32", again));
    }
    for (int64_t i = 0; step->phase == RN_TEST && i < step->count; i++) {
        RN_TRY(rn_sample_pixels(hook, RN_TEST, step->samples[i], &pixels));
        RN_TRY(append(hook, "pixels.u8", pixels.data,
                      (size_t)(pixels.height * pixels.width * pixels.channels)));
        const int length = snprintf(line, sizeof line, "%" PRId64 " %" PRId64 " %" PRId64 " %s\n",
                                    pixels.height, pixels.width, pixels.channels,
                                    rn_sample_path(hook, RN_TEST, step->samples[i]));

        RN_TRY(append(hook, "pixels.txt", line, (size_t)length));
    }
    RN_TRY(append_tensor(hook, "batch.f32", step->batch));
    return append_tensor(hook, "logits.f32", step->logits);
}

RN_HOOK(dump, .summary = "Write tensors to files.", .options = options,
        .after_train_iter = after_iter, .after_test_iter = after_iter);

/* For the tests of windows. As a hook, it does not know a sample that starts with a black pixel.
 * Preloaded, it counts the frames that FFmpeg decodes, and writes the count to "decoded". */
#include <runner/answers.h>

#include <dlfcn.h>
#include <stdio.h>

static long decoded;

__attribute__((visibility("default"))) int avcodec_receive_frame(void *decoder, void *frame);

/* FFmpeg was loaded with the reader, and is found only through that. */
int avcodec_receive_frame(void *decoder, void *frame)
{
    int (*original)(void *, void *);
    Dl_info caller;

    dladdr(__builtin_return_address(0), &caller);
    void *reader = dlopen(caller.dli_fname, RTLD_NOW | RTLD_NOLOAD);

    *(void **)&original = dlsym(reader, "avcodec_receive_frame");
    dlclose(reader);
    const int error = original(decoder, frame);

    decoded += error == 0;
    return error;
}

__attribute__((destructor)) static void write_count(void)
{
    FILE *file = decoded ? fopen("decoded", "w") : NULL;

    if (file) {
        fprintf(file, "%ld", decoded);
        fclose(file);
    }
}

static rn_status after_test_iter(rn_hook *hook, const rn_step *step)
{
    for (int64_t i = 0; i < step->count; i++) {
        const rn_tensor sample = rn_slice(step->batch, i, 1);
        rn_tensor values;
        float sum = 0;

        RN_TRY(rn_fetch(hook, &sample, RN_F32, &values));
        for (int64_t c = 0; c < 3; c++)
            sum += ((const float *)values.data)[c * rn_elements(&values) / 3];
        RN_TRY(rn_add_flag(hook, i, "known", sum > 0));
    }
    return RN_OK;
}

RN_HOOK_NAMED("onlooker", char, .summary = "Doubts the dark.", .after_test_iter = after_test_iter);

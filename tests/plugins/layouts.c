/* Drives the real gpu_normalize module with a batch of any shape, through the real host. The loader
 * only makes NCHW batches, so this stands between the two and supplies the tensor itself. */
#include <runner/hook.h>
#include <runner/random.h>

#include <dlfcn.h>
#include <string.h>

enum { MAX_VALUES = 4096, MAX_CHANNELS = 16 };

typedef struct {
    const char *module;
    rn_ints shape;
    int64_t axis;
    int32_t format;
    bool channels_last;
} layouts;

static const rn_option options[] = {
    RN_PATH(layouts, module, NULL, "gpu_normalize.so."),
    RN_INTS(layouts, shape, NULL, "Of the batch."),
    RN_INT(layouts, axis, NULL, "Where its channels are."),
    RN_CHOICE(layouts, format, "auto", "For input_format.",
              .choices = "auto, NCHW, NCTHW, NCHW_Flow, NPTCHW"),
    RN_BOOL(layouts, channels_last, "no", "Store the channels innermost."),
    RN_OPTIONS_END,
};

static rn_hook *real;
static rn_module_callback *attached;

static rn_status new_tensor(rn_hook *guest, const rn_tensor *like, const rn_tensor **made)
{
    (void)guest;
    return rn_new_tensor(real, like, made);
}

static rn_status copy(rn_hook *guest, const rn_tensor *to, const rn_tensor *from)
{
    (void)guest;
    return rn_copy(real, to, from);
}

static rn_status normalize(rn_hook *guest, const rn_tensor *to, const rn_tensor *bytes,
                           int64_t axis, const rn_tensor *mean, const rn_tensor *std)
{
    (void)guest;
    return rn_normalize(real, to, bytes, axis, mean, std);
}

static rn_status attach(rn_hook *guest, const char *module, int32_t position,
                        rn_module_callback *callback, int64_t *handle)
{
    (void)guest, (void)module, (void)position;
    attached = callback;
    *handle = 1;
    return RN_OK;
}

static rn_status take_bytes(rn_hook *guest, int64_t handle, const double *mean, const double *std)
{
    (void)guest, (void)handle, (void)mean, (void)std;
    return RN_OK;
}

static rn_tensor batch_like(const layouts *self, int32_t dtype)
{
    rn_tensor like = rn_array(NULL, dtype, self->shape.count, self->shape.items);

    for (int64_t axis = self->axis + 1; self->channels_last && axis < like.rank; axis++)
        like.strides[axis] *= like.shape[self->axis];
    if (self->channels_last)
        like.strides[self->axis] = 1;
    return like;
}

static rn_status compare(rn_hook *guest, const layouts *self)
{
    const rn_tensor bytes = batch_like(self, RN_U8), floats = batch_like(self, RN_F32);
    const rn_tensor plain = rn_array(NULL, RN_F32, bytes.rank, bytes.shape);
    static float given[MAX_VALUES], got[MAX_VALUES];
    rn_random random = rn_random_for(0, "bytes", 0, 0);
    rn_module_call call = {.size = sizeof call};
    int exact = 0;

    for (int64_t i = 0; i < MAX_VALUES; i++)
        given[i] = (float)rn_below(&random, 256);
    RN_TRY(rn_new_tensor(real, &bytes, &call.input));
    RN_TRY(rn_new_tensor(real, &floats, &call.replacement));
    RN_TRY(rn_write(real, call.input, given));
    RN_TRY(attached(guest, &call));
    RN_TRY(rn_read(real, call.replacement, got));
    for (int64_t i = 0; i < rn_elements(&plain); i++) {
        const int64_t c = i / plain.strides[self->axis] % plain.shape[self->axis];

        exact += got[i] == (given[i] - (float)guest->run->mean[c]) / (float)guest->run->std[c];
    }
    rn_log(real, RN_INFO, "exact=%d", call.replaced ? exact : 0);
    return RN_OK;
}

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    static _Alignas(max_align_t) char state[1024];
    const layouts *self = rn_state(hook);
    const rn_hook_descriptor *module = dlsym(dlopen(self->module, RTLD_NOW), "rn_plugin");
    const rn_hook_host host = {.explain = hook->host->explain,
                               .new_tensor = new_tensor,
                               .copy = copy,
                               .normalize = normalize,
                               .attach = attach,
                               .take_bytes = take_bytes};
    double mean[MAX_CHANNELS], std[MAX_CHANNELS];
    const rn_run_info run = {.batch_axes = self->shape.count,
                             .channels = self->shape.items[self->axis],
                             .mean = mean,
                             .std = std};
    rn_hook guest = {.host = &host, .state = state, .name = "guest", .run = &run};

    (void)step;
    real = hook;
    for (int c = 0; c < MAX_CHANNELS; c++) {
        mean[c] = 100.3 + 7 * c;
        std[c] = 58.4 - c;
    }
    for (const rn_option *option = module->options; option->name; option++)
        if (strcmp(option->name, "input_format") == 0)
            memcpy(state + option->offset, &self->format, sizeof self->format);
    RN_TRY(module->create(&guest));
    return compare(&guest, self);
}

RN_HOOK(layouts, .summary = "Try gpu_normalize on other layouts.", .options = options,
        .before_train = before_train);

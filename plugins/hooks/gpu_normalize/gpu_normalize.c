/* Batches travel as bytes, a quarter of the size of floats, and are normalised on the back end. */
#include <runner/hook.h>

#include <inttypes.h>

enum { MAX_CHANNELS = 64 };
enum { FORMAT_AUTO, NCHW, NCTHW, NCHW_FLOW, NPTCHW };

typedef struct {
    const char *hooked_module;
    int32_t hook_pos, input_format;
    rn_reals mean, std;
    const rn_tensor *device_mean, *device_std;
} gpu_normalize;

static const rn_option options[] = {
    RN_TEXT(gpu_normalize, hooked_module, "backbone", "The module that reads the batch."),
    RN_CHOICE(gpu_normalize, hook_pos, "forward_pre", "Only forward_pre receives the bytes.",
              .choices = RN_POSITIONS),
    RN_CHOICE(gpu_normalize, input_format, "auto", "The batch's axes; auto goes by their number.",
              .choices = "auto, NCHW, NCTHW, NCHW_Flow, NPTCHW"),
    RN_REALS(gpu_normalize, mean, "", "In 0-255 units. Unset, data.mean.", .flags = RN_FIXED),
    RN_REALS(gpu_normalize, std, "", "In 0-255 units. Unset, data.std.", .range = "(0, inf)",
             .flags = RN_FIXED),
    RN_OPTIONS_END,
};

static const struct {
    int64_t rank, channel_axis;
} formats[] = {[NCHW] = {4, 1}, [NCTHW] = {5, 1}, [NCHW_FLOW] = {4, 1}, [NPTCHW] = {6, 3}};

static rn_status normalize_hook(rn_hook *hook, rn_module_call *call)
{
    const gpu_normalize *self = rn_state(hook);

    call->replaced = 1;
    return rn_normalize(hook, call->replacement, call->input,
                        formats[self->input_format].channel_axis, self->device_mean,
                        self->device_std);
}

static rn_status per_channel(rn_hook *hook, const char *key, rn_reals given, const double *of_data,
                             double *values, const rn_tensor **on_device)
{
    const int64_t channels = hook->run->channels;
    const rn_tensor floats = rn_vector(NULL, RN_F32, channels);
    const rn_tensor doubles = rn_vector(values, RN_F64, channels);

    if (channels > MAX_CHANNELS || (given.count > 1 && given.count != channels))
        return rn_refuse(hook, "%s has %" PRId64 " values, and there are %" PRId64 " channels", key,
                         given.count, channels);
    if (given.count && given.items[0] > 0 && given.items[0] < 1)
        rn_log(hook, RN_WARNING, "%s looks like 0-1 units, but pixels run from 0 to 255", key);
    for (int64_t c = 0; c < channels; c++)
        values[c] = given.count ? given.items[c % given.count] : of_data[c];
    RN_TRY(rn_new_tensor(hook, &floats, on_device));
    return rn_copy(hook, *on_device, &doubles);
}

static rn_status create(rn_hook *hook)
{
    gpu_normalize *self = rn_state(hook);
    double mean[MAX_CHANNELS], std[MAX_CHANNELS];
    const int64_t rank = hook->run->batch_axes;
    int64_t handle;

    /* MMAction2 gives a 2-D network its frames as pictures; here they keep their time axis. */
    if (self->input_format == FORMAT_AUTO || (rank == 5 && formats[self->input_format].rank == 4))
        self->input_format = rank == 6 ? NPTCHW : rank == 5 ? NCTHW : NCHW;
    if (rank != formats[self->input_format].rank)
        return rn_refuse(hook, "input_format has %" PRId64 " axes, and the batch has %" PRId64,
                         formats[self->input_format].rank, rank);
    RN_TRY(per_channel(hook, "mean", self->mean, hook->run->mean, mean, &self->device_mean));
    RN_TRY(per_channel(hook, "std", self->std, hook->run->std, std, &self->device_std));
    RN_TRY(rn_attach(hook, self->hooked_module, self->hook_pos, normalize_hook, &handle));
    return rn_take_bytes(hook, handle, mean, std);
}

RN_HOOK(gpu_normalize, .summary = "Send batches as bytes, and normalise them on the back end.",
        .options = options, .priority = "highest", .create = create, .tasks = RN_ANY_TASK);

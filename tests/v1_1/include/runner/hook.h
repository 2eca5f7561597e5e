/* Everything a hook needs. plugin.h has the rules of ownership, errors and versions.
 *
 * All callbacks run on one thread, one after another, and only there may these be called.
 * A function that returns a failure has recorded the reason: pass it on with RN_TRY.
 * Names are UTF-8. Keep no state outside rn_state, since a config may list a hook twice. */
#ifndef RUNNER_HOOK_H
#define RUNNER_HOOK_H

#include <runner/hook_abi.h>

/* Exports a hook named after `type`, the struct that holds its options and state. */
#define RN_HOOK(type, ...) RN_HOOK_NAMED(#type, type, __VA_ARGS__)
#define RN_HOOK_NAMED(name, type, ...) \
    RN_DESCRIBE(rn_hook_descriptor, RN_KIND_HOOK, name, sizeof(type), __VA_ARGS__)

/* A further table of the host's functions, by a name that includes its revision, such as
 * RN_FOLDER in <runner/folder.h>. NULL if this host lacks it. */
static inline const void *rn_extension(rn_hook *hook, const char *name)
{
    return hook->host->size > offsetof(rn_hook_host, extension) ? hook->host->extension(hook, name)
                                                                : NULL;
}

/* For a function that comes from an extension: sets `table`, or fails on a host that lacks it. */
#define RN_NEED_EXTENSION(hook, type, table, name) \
    const type *table = (const type *)rn_extension(hook, name); \
    if (!table) \
    return rn_refuse(hook, "it needs a runner with the extension %s", name)

/* ---- Messages, which rn_log writes ---- */

/* Starts each warning about a sample that could not be read, and was passed over. */
#define RN_SKIPPED "skipped: "

/* ---- Steering ----
 * Requests are queued. Once the counter has advanced, the loop validates, saves, then stops.
 * Those made after the last step's save, as at after_train, come too late, and outside
 * training none is served. */

#define rn_request_stop(hook, ...) ((hook)->host->request_stop(hook, __VA_ARGS__))

/* Does nothing if there is no validation data. */
static inline void rn_request_validation(rn_hook *hook)
{
    hook->host->request_validation(hook);
}

/* Asks for NAME.safetensors in the run folder. A name has up to 200 bytes, and no slash. */
static inline rn_status rn_request_save(rn_hook *hook, const char *name)
{
    return hook->host->request_save(hook, name);
}

/* Multiplies the learning rate from the next update on. Checkpoints remember the product. */
static inline void rn_scale_rate(rn_hook *hook, double factor)
{
    hook->host->scale_rate(hook, factor);
}

/* The `choices` of a `unit` option, and their values. */
#define RN_UNITS "epoch, iter"
enum { RN_BY_EPOCH = 0, RN_BY_ITER = 1 };

/* For a callback that serves both after_train_iter and after_train_epoch: if a `unit` has just
 * ended, how many are complete; else 0. A run measured in iterations counts passes as epochs. */
static inline int64_t rn_completed(const rn_hook *hook, const rn_step *step, int32_t unit)
{
    if (unit == RN_BY_ITER)
        return step->batch ? step->iter + 1 : 0;
    if (hook->run->epochs)
        return step->batch ? 0 : step->epoch + 1;
    return step->passes;
}

/* Likewise: has the run just reached its planned end? */
static inline bool rn_at_end(const rn_hook *hook, const rn_step *step)
{
    if (hook->run->epochs)
        return !step->batch && step->epoch + 1 == hook->run->epochs;
    return step->batch && step->iter + 1 == hook->run->iters;
}

/* ---- Scalars ---- */

/* The batch's mean loss, or NaN where there is none. Waits for the device. */
static inline double rn_loss(const rn_step *step)
{
    return step->host->loss(step);
}

/* Announces a scalar in `create`, so that other hooks can watch it. */
static inline rn_status rn_declare(rn_hook *hook, int32_t phase, const char *name, int32_t better)
{
    return hook->host->declare(hook, phase, name, better);
}

/* Sets a scalar, declared or not, for the logger and other hooks. Checkpoints hold the current
 * RN_VAL ones. */
static inline rn_status rn_publish(rn_hook *hook, int32_t phase, const char *name, double value)
{
    return hook->host->publish(hook, phase, name, value);
}

/* Adds a table, a JSON array of flat objects, to what `runner test` prints. */
static inline rn_status rn_publish_table(rn_hook *hook, const char *name, const char *json)
{
    return hook->host->publish_table(hook, name, json);
}

/* Finds a declared scalar, or refuses the run with the valid names. Call it from before_run on.
 * The pointer is good for the whole run and always shows the latest value. Each rank has the
 * scalars of the hooks that run on it. */
static inline rn_status rn_watch(rn_hook *hook, int32_t phase, const char *name,
                                 const rn_scalar **scalar)
{
    return hook->host->watch(hook, phase, name, scalar);
}

/* The `choices` of a `rule` option: auto is RN_NEITHER, then RN_GREATER and RN_LESS. */
#define RN_RULES "auto, greater, less"

/* Watches a validation scalar. `sign` times its value is greater when the model is better. */
static inline rn_status rn_watch_score(rn_hook *hook, const char *name, int32_t rule,
                                       const rn_scalar **scalar, double *sign)
{
    RN_TRY(rn_watch(hook, RN_VAL, name, scalar));
    const int64_t better = rule == RN_NEITHER ? (*scalar)->better : rule;

    if (better != RN_GREATER && better != RN_LESS)
        return rn_refuse(hook, "set rule to greater or less: '%s' has no better direction", name);
    *sign = better == RN_GREATER ? 1 : -1;
    return RN_OK;
}

/* Every scalar in turn, from position 0; then NULL. */
static inline const rn_scalar *rn_scalar_at(rn_hook *hook, int64_t position)
{
    return hook->host->scalar_at(hook, position);
}

/* The positions before the hooks' in rn_time_spent. */
enum { RN_DATA_TIME = 0, RN_COMPUTE_TIME = 1, RN_SAVING_TIME = 2, RN_HOOK_TIMES = 3 };

/* Where this process's time has gone: "data", "compute", "saving", each hook; then NULL.
 * Hooks are timed from the first call on. */
static inline const char *rn_time_spent(rn_hook *hook, int64_t position, double *seconds)
{
    return hook->host->time_spent(hook, position, seconds);
}

/* ---- Ranks ----
 * A group is "world", or "data": the ranks of this pipeline stage, which all see different samples.
 * Every rank of the group must make the same calls, and all get the result. */

/* Adds up a tensor, in place. */
static inline rn_status rn_sum_over(rn_hook *hook, const char *group, const rn_tensor *values)
{
    return hook->host->sum_over(hook, group, values);
}

/* Joins the ranks' bytes, in the order of the ranks. The result is good until the next call. */
static inline rn_status rn_gather(rn_hook *hook, const char *group, const void *mine, uint64_t size,
                                  void **all, uint64_t *all_size)
{
    return hook->host->gather(hook, group, mine, size, all, all_size);
}

/* ---- Tensors ---- */

/* Every parameter and buffer in turn, from position 0; then NULL. Good for the whole run. */
static inline const rn_weight *rn_weight_at(rn_hook *hook, int64_t position)
{
    return hook->host->weight_at(hook, position);
}

/* Zeros in back-end memory, of the type and layout of `like`, which needs no data. It lasts until
 * after `destroy`, so make it once. */
static inline rn_status rn_new_tensor(rn_hook *hook, const rn_tensor *like, const rn_tensor **made)
{
    return hook->host->new_tensor(hook, like, made);
}

/* Copies between tensors of one shape, whatever their devices, types and layouts. Integers
 * are rounded and clamped. Nothing converts to a 16-bit float. */
static inline rn_status rn_copy(rn_hook *hook, const rn_tensor *to, const rn_tensor *from)
{
    return hook->host->copy(hook, to, from);
}

/* A copy as a C array of that type, in memory that the host frees when the callback returns. */
static inline rn_status rn_fetch(rn_hook *hook, const rn_tensor *tensor, int32_t dtype,
                                 rn_tensor *copy)
{
    return hook->host->fetch(hook, tensor, dtype, copy);
}

/* Copies a tensor into a C array of rn_elements(tensor) floats. Waits for the device. */
static inline rn_status rn_read(rn_hook *hook, const rn_tensor *tensor, float *values)
{
    const rn_tensor array = rn_array(values, RN_F32, tensor->rank, tensor->shape);

    return rn_copy(hook, &array, tensor);
}

static inline rn_status rn_write(rn_hook *hook, const rn_tensor *tensor, const float *values)
{
    /* The source of a copy is only read. */
    const rn_tensor array = rn_array((void *)values, RN_F32, tensor->rank, tensor->shape);

    return rn_copy(hook, tensor, &array);
}

/* The next three run on the back end. Their tensors must be there, gapless and laid out alike. */

/* y = a * y + b * x, in float32. */
static inline rn_status rn_blend(rn_hook *hook, const rn_tensor *y, double a, const rn_tensor *x,
                                 double b)
{
    return hook->host->blend(hook, y, a, x, b);
}

static inline rn_status rn_swap(rn_hook *hook, const rn_tensor *one, const rn_tensor *other)
{
    return hook->host->swap(hook, one, other);
}

/* to = (bytes - mean) / std, where mean and std have one float for each entry of `axis`. */
static inline rn_status rn_normalize(rn_hook *hook, const rn_tensor *to, const rn_tensor *bytes,
                                     int64_t axis, const rn_tensor *mean, const rn_tensor *std)
{
    return hook->host->normalize(hook, to, bytes, axis, mean, std);
}

/* ---- State in checkpoints ---- */

/* From now on every checkpoint holds what is in the tensor, and a resume puts it back if this was
 * called by before_run. The memory must last; keeping a name again points it elsewhere. */
static inline rn_status rn_keep(rn_hook *hook, const char *name, const rn_tensor *tensor)
{
    return hook->host->keep(hook, name, tensor);
}

static inline rn_status rn_keep_real(rn_hook *hook, const char *name, double *value)
{
    const rn_tensor view = rn_vector(value, RN_F64, 1);

    return rn_keep(hook, name, &view);
}

static inline rn_status rn_keep_int(rn_hook *hook, const char *name, int64_t *value)
{
    const rn_tensor view = rn_vector(value, RN_I64, 1);

    return rn_keep(hook, name, &view);
}

/* Like rn_keep, but checkpoints present `tensor` as the weight, and hold the live one aside. */
static inline rn_status rn_keep_in_place_of(rn_hook *hook, const rn_weight *weight,
                                            const rn_tensor *tensor)
{
    return hook->host->keep_in_place_of(hook, weight, tensor);
}

/* At after_load_checkpoint of a resume: what was kept under `name`, or NULL. For state whose size
 * is not known beforehand, or of an earlier version. It may be unaligned, so copy it out. */
static inline const rn_tensor *rn_saved(rn_hook *hook, const char *name)
{
    return hook->host->saved(hook, name);
}

/* ---- Samples and the model ---- */

/* At before_train_iter: count x classes probabilities, at first one-hot, for this step to train
 * against in place of the labels. */
static inline rn_status rn_soft_labels(rn_hook *hook, float **targets)
{
    return hook->host->soft_labels(hook, targets);
}

/* A sample's file, or FILE#POSITION; NULL if there is no such sample. Good until the next call. */
static inline const char *rn_sample_path(rn_hook *hook, int32_t phase, int64_t sample)
{
    return hook->host->sample_path(hook, phase, sample);
}

/* A sample as decoded, before any resizing or cropping, though a large JPEG may come at a reduced
 * size. Read only, and good until the next call. */
static inline rn_status rn_sample_pixels(rn_hook *hook, int32_t phase, int64_t sample,
                                         rn_pixels *pixels)
{
    return hook->host->sample_pixels(hook, phase, sample, pixels);
}

/* Runs the model in evaluation mode on a tensor like step->batch. The logits are good until the
 * callback returns or calls this again. Not for use inside a module callback. */
static inline rn_status rn_forward(rn_hook *hook, const rn_tensor *batch, const rn_tensor **logits)
{
    return hook->host->forward(hook, batch, logits);
}

/* Between steps, on all ranks: sends that many training batches of the configured shape forward as
 * in training, and calls back after each. Nothing is learnt, but each time the buffers of the batch
 * norms that train hold the statistics of that batch alone. A file that cannot be read is passed
 * over with a warning, and data that is smaller than a batch gives one short batch. */
static inline rn_status rn_rehearse(rn_hook *hook, int64_t batches, rn_callback *after_batch)
{
    return hook->host->rehearse(hook, batches, after_batch);
}

/* At before_test: scores the merged logits of several views of each sample. The views are copied.
 * A count of 0, at after_test, ends that. */
static inline rn_status rn_wrap_test(rn_hook *hook, const rn_view *views, int64_t count,
                                     rn_merge *merge)
{
    return hook->host->wrap_test(hook, views, count, sizeof *views, merge);
}

/* The `choices` of a `hook_pos` option, whose values are RN_FORWARD_PRE and its fellows. */
#define RN_POSITIONS "forward_pre, forward, backward"

/* Attaches to a [model.NAME] section, a layer, or the layers under a dotted prefix, from the next
 * forward pass on. Callbacks at one place run in the order attached. They run only on a rank
 * that has samples there, so they must not wait for other ranks. */
static inline rn_status rn_attach(rn_hook *hook, const char *module, int32_t position,
                                  rn_module_callback *callback, int64_t *handle)
{
    return hook->host->attach(hook, module, position, callback, handle);
}

/* Detaching twice does nothing. */
static inline void rn_detach(rn_hook *hook, int64_t handle)
{
    hook->host->detach(hook, handle);
}

/* In `create`: batches stay bytes, and the attachment `handle` will normalise them with this mean
 * and std (one a channel), which checkpoints record. Refused if the bytes would not reach it. */
static inline rn_status rn_take_bytes(rn_hook *hook, int64_t handle, const double *mean,
                                      const double *std)
{
    return hook->host->take_bytes(hook, handle, mean, std);
}

#endif

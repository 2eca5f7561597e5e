#include "weights.h"

#include "names.h"

#include <inttypes.h>

enum { MAX_INPUT_CHANNELS = 64 };

typedef struct loading {
    call *call;
    const rn_weights_request *request;
    const safetensors *file;
    offer offer;
    size_t loaded;
    int32_t dtype;                      /* other than float32, if the file has such */
    const char *parts, *reset, *unused; /* lists for the log */
} loading;

/* The model's parameters and buffers in turn, those of other stages too; then NULL. */
static const rn_named_tensor *weight_at(const loading *self, int64_t position)
{
    const rn_named_tensor *tensor = self->request->calls->tensor(self->request->model, position);

    return tensor && tensor->role != RN_OPTIMIZER_STATE ? tensor : NULL;
}

static rn_status put(const loading *self, const rn_named_tensor *weight, const rn_tensor *values)
{
    return self->request->load(self->request->context, weight, values);
}

/* ---- Lists for the log ---- */

static rn_status add_to_list(loading *self, const char **list, const char *name, size_t length)
{
    enum { LONGEST = 200 };
    const char *item = pool_copy(&self->call->memory, name, length);

    NEED(item);
    if (position_in(*list, item) < 0 && !has_suffix(*list, "..."))
        NEED(*list = pool_format(&self->call->memory, "%s%s%s", *list, **list ? ", " : "",
                                 strlen(*list) < LONGEST ? item : "..."));
    return RN_OK;
}

/* A part of the model is the start of a name, such as "layer1". */
static size_t part_length(const char *name)
{
    return strcspn(name, ".");
}

static bool share_part(const char *one, const char *other)
{
    return part_length(one) == part_length(other) && strncmp(one, other, part_length(one)) == 0;
}

static void report(const loading *self)
{
    const listener *listener = &self->call->listener;
    const char *path = self->file->path;

    if (self->offer.library)
        tell(listener, RN_INFO, "%s has the names of %s; they were translated", path,
             self->offer.library);
    if (*self->offer.prefix)
        tell(listener, RN_INFO, "took the prefix '%s' off the names in %s", self->offer.prefix,
             path);
    if (!self->request->adapts)
        return;
    if (self->dtype != RN_F32)
        tell(listener, RN_INFO, "converted %s from %s to F32", path, dtype_name(self->dtype));
    tell(listener, RN_INFO, "loaded %zu tensors from %s (%s)%s%s%s%s", self->loaded, path,
         self->parts, *self->reset ? "; reset for the new classes: " : "", self->reset,
         *self->unused ? "; left out its own head: " : "", self->unused);
}

/* ---- Adapting ---- */

static bool differs_at_most_in(int64_t axis, const rn_named_tensor *weight, const rn_tensor *saved)
{
    rn_tensor resized = rn_whole_of(&weight->value, &weight->placement);

    resized.shape[axis] = saved->shape[axis];
    return same_shape(&resized, saved);
}

/* As timm does: one channel gets the sum of the filters, and others get them in turn, scaled so
 * that a grey picture gives about the response that it gave before. */
static rn_status load_for_other_channels(loading *self, const rn_named_tensor *weight,
                                         const rn_tensor *saved)
{
    const rn_tensor *value = &weight->value;
    const int64_t ours = value->shape[1], theirs = saved->shape[1];
    const int64_t taps = rn_elements(value) / value->shape[0] / ours;
    const float scale = ours == 1 ? 1 : (float)theirs / (float)ours;
    float *from = NEW(&self->call->memory, rn_elements(saved), float);
    float *to = NEW(&self->call->memory, rn_elements(value), float);
    const rn_tensor original = rn_array(from, RN_F32, saved->rank, saved->shape);
    const rn_tensor adapted = rn_array(to, RN_F32, value->rank, value->shape);

    NEED(from && to);
    TRY(copy_tensor(self->request->model->backend, &original, saved));
    for (int64_t filter = 0; filter < value->shape[0]; filter++)
        for (int64_t c = 0; c < (ours == 1 ? theirs : ours); c++)
            for (int64_t tap = 0; tap < taps; tap++)
                to[(filter * ours + c % ours) * taps + tap] +=
                    scale * from[(filter * theirs + c % theirs) * taps + tap];
    tell(&self->call->listener, RN_INFO, "adapted %s from %" PRId64 " input channel%s to %" PRId64,
         weight->name, theirs, theirs == 1 ? "" : "s", ours);
    return put(self, weight, &adapted);
}

static bool has_other_channels(const loading *self, const rn_named_tensor *weight,
                               const rn_tensor *saved)
{
    return self->request->adapts && weight->per_channel && differs_at_most_in(1, weight, saved) &&
           saved->shape[1] >= 1 && saved->shape[1] <= MAX_INPUT_CHANNELS;
}

/* A head for another task lacks the tensor, or has another number of outputs there. Whatever
 * follows a tensor that is reset was trained on other inputs, even if it fits. */
static bool needs_reset(const loading *self, const rn_named_tensor *weight, const rn_tensor *saved)
{
    const rn_tensor whole = rn_whole_of(&weight->value, &weight->placement);

    if (!self->request->adapts || !weight->in_head)
        return false;
    if (*self->reset || !saved)
        return true;
    return same_shape(saved, &whole) ? weight->per_class && self->request->has_other_classes
                                     : differs_at_most_in(0, weight, saved);
}

/* ---- Loading ---- */

static rn_status load_weight(loading *self, int64_t position)
{
    const rn_weights_request *request = self->request;
    const rn_named_tensor *weight = weight_at(self, position);
    const char *name = weight->name;
    const rn_tensor whole = rn_whole_of(&weight->value, &weight->placement);
    offered_weight *offered = find_offered(&self->offer, name);
    const rn_tensor *saved = offered ? &offered->saved->view : NULL;

    if (offered)
        offered->is_used = true;
    if (needs_reset(self, weight, saved)) {
        TRY(request->calls->check_unloaded(request->model, weight,
                                           "it is reset for the new classes"));
        TRY(request->calls->initialize(request->model, position));
        return add_to_list(self, &self->reset, name, strlen(name));
    }
    if (!saved)
        return refuse("%s lacks the tensor %s, which this model needs", self->file->path, name);
    if (same_shape(saved, &whole))
        TRY(put(self, weight, saved));
    else if (has_other_channels(self, weight, saved))
        TRY(load_for_other_channels(self, weight, saved));
    else
        return refuse("%s is %s in %s, and %s in this model", name, shape_of(saved).text,
                      self->file->path, shape_of(&whole).text);
    self->loaded++;
    self->dtype = saved->dtype == RN_F32 ? self->dtype : saved->dtype;
    return add_to_list(self, &self->parts, name, part_length(name));
}

/* Whether the tensors from `first` to `end`, which make up one part, can only be a head: they have
 * a matrix and no filters, and the model's body has no such part. */
static bool is_other_head(const loading *self, const offered_weight *first,
                          const offered_weight *end)
{
    const rn_named_tensor *weight;
    int64_t rank = 0;

    for (int64_t i = 0; (weight = weight_at(self, i)); i++)
        if (!weight->in_head && share_part(weight->name, first->name))
            return false;
    for (const offered_weight *offered = first; offered < end; offered++)
        rank = MAX(rank, offered->saved->view.rank);
    return rank == 2;
}

/* Whether all that is left of a part is one last matrix, with its bias. */
static bool leaves_only_scorer(const offered_weight *first, const offered_weight *end)
{
    int matrices = 0, others = 0;

    for (const offered_weight *offered = first; offered < end; offered++)
        if (!offered->is_used) {
            matrices += offered->saved->view.rank == 2;
            others += offered->saved->view.rank != 2 && !has_suffix(offered->name, ".bias");
        }
    return matrices == 1 && !others;
}

/* Any other tensor that is left over means that the file is another model's. */
static rn_status check_part_used(loading *self, const offered_weight *first,
                                 const offered_weight *end)
{
    const bool may_be_left =
        *self->reset && (is_other_head(self, first, end) || leaves_only_scorer(first, end));

    for (const offered_weight *offered = first; offered < end; offered++) {
        const char *name = offered->saved->name;

        if (offered->is_used)
            continue;
        if (!may_be_left)
            return refuse("%s has the tensor %s, which this model lacks%s", self->file->path, name,
                          self->request->adapts && *self->offer.prefix
                              ? "; if it holds more than one model, set model.init_prefix"
                              : "");
        TRY(add_to_list(self, &self->unused, name, strlen(name)));
    }
    return RN_OK;
}

static rn_status check_all_used(loading *self)
{
    const offered_weight *all = self->offer.weights.items;
    const size_t count = self->offer.weights.count;

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && share_part(all[first].name, all[end].name))
            end++;
        TRY(check_part_used(self, all + first, all + end));
    }
    return RN_OK;
}

static rn_status find_weights(loading *self)
{
    const rn_named_tensor *weight;
    name_list wanted = {0};

    for (int64_t i = 0; (weight = weight_at(self, i)); i++)
        APPEND(&self->call->memory, wanted, weight->name);
    return offer_renamed(self->call, self->file, self->request->prefix, texts_of(wanted),
                         &self->offer);
}

static rn_status load_all(loading *self)
{
    TRY(find_weights(self));
    for (int64_t i = 0; weight_at(self, i); i++)
        TRY(load_weight(self, i));
    TRY(check_all_used(self));
    if (!self->loaded)
        return refuse("no tensor in %s fits this model", self->file->path);
    report(self);
    return RN_OK;
}

rn_status import_weights(call *call, const rn_weights_request *request)
{
    return load_all(&(loading){.call = call,
                               .request = request,
                               .file = request->file,
                               .dtype = RN_F32,
                               .parts = "",
                               .reset = "",
                               .unused = ""});
}

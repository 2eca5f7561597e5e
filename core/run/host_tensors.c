/* The host's functions for tensors, and for keeping them in checkpoints. */
#include "core/run/host.h"

static rn_backend *backend_of(rn_hook *hook)
{
    return &run_of(hook)->network.backend;
}

const rn_weight *host_weight_at(rn_hook *hook, int64_t position)
{
    run *run = run_of(hook);

    run->network.has_lent_weights = true;
    return (size_t)position < run->network.weights.count
               ? &run->network.weights.items[position].public
               : NULL;
}

static bool is_same_tensor(const rn_tensor *one, const rn_tensor *other)
{
    return one->data && one->data == other->data && same_shape(one, other);
}

/* What is made like a block of a sharded weight is a block of something as large. */
static rn_placement placement_of(const run *run, const rn_tensor *tensor)
{
    EACH(weight, run->network.weights)
        if (is_same_tensor(tensor, &weight->tensor->value) ||
            is_same_tensor(tensor, &weight->tensor->gradient))
            return weight->tensor->placement;
    EACH(made, run->holdings.made)
        if (is_same_tensor(tensor, &made->view))
            return made->placement;
    return (rn_placement){.is_copy = run->ranks.layout.data.rank > 0};
}

rn_status host_new_tensor(rn_hook *hook, const rn_tensor *like, const rn_tensor **made)
{
    run *run = run_of(hook);
    rn_backend *backend = backend_of(hook);
    rn_tensor *tensor = NEW(&run->config.pool, 1, rn_tensor);

    NEED(tensor);
    TRY(check_form(like));
    *tensor = is_gapless(like) ? *like : rn_array(NULL, like->dtype, like->rank, like->shape);
    tensor->device = backend->device;
    const named_view record = {.placement = placement_of(run, like)};

    APPEND(&run->config.pool, run->holdings.made, record);
    if (!(tensor->data = backend->ops.allocate(backend, MAX(1, tensor_bytes(tensor))))) {
        run->holdings.made.count--;
        return fail("there is no memory left for a tensor of %s", shape_of(tensor).text);
    }
    LAST(run->holdings.made).view = *tensor;
    backend->ops.zero(backend, tensor->data, tensor_bytes(tensor));
    *made = tensor;
    return RN_OK;
}

rn_status host_copy(rn_hook *hook, const rn_tensor *to, const rn_tensor *from)
{
    if (is_hidden(to) || is_hidden(from))
        return refuse_misreading(hook);
    TRY(check_tensor(to));
    TRY(check_tensor(from));
    return copy_tensor(backend_of(hook), to, from);
}

rn_status host_fetch(rn_hook *hook, const rn_tensor *tensor, int32_t dtype, rn_tensor *copy)
{
    TRY(check_tensor(tensor));
    rn_tensor array = rn_array(NULL, dtype, tensor->rank, tensor->shape);

    NEED(array.data = NEW(&run_of(hook)->hooks.lent, tensor_bytes(&array), char));
    TRY(host_copy(hook, &array, tensor));
    *copy = array;
    return RN_OK;
}

/* What an operation of the back end's needs of each tensor. */
static rn_status check_operand(rn_hook *hook, const rn_tensor *tensor, int32_t dtype,
                               const rn_tensor *like)
{
    if (is_hidden(tensor))
        return refuse_misreading(hook);
    TRY(check_tensor(tensor));
    if (tensor->dtype != dtype)
        return fail("expected a tensor of %s, not %s", dtype_name(dtype),
                    dtype_name(tensor->dtype));
    if (tensor->device != backend_of(hook)->device)
        return fail("a tensor is not in back-end memory; copy it into one from rn_new_tensor");
    if (!is_gapless(tensor) || !same_layout(tensor, like))
        return fail("expected gapless tensors laid out alike, not %s and %s", shape_of(tensor).text,
                    shape_of(like).text);
    return RN_OK;
}

rn_status host_blend(rn_hook *hook, const rn_tensor *y, double a, const rn_tensor *x, double b)
{
    network *network = &run_of(hook)->network;

    TRY(check_operand(hook, y, RN_F32, y));
    TRY(check_operand(hook, x, RN_F32, y));
    return network->calls->blend(&network->model, y, a, x, b);
}

rn_status host_swap(rn_hook *hook, const rn_tensor *one, const rn_tensor *other)
{
    rn_backend *backend = backend_of(hook);

    TRY(check_tensor(one));
    TRY(check_operand(hook, one, one->dtype, one));
    TRY(check_operand(hook, other, one->dtype, one));
    backend->ops.swap(backend, one->data, other->data, tensor_bytes(one));
    return RN_OK;
}

rn_status host_normalize(rn_hook *hook, const rn_tensor *to, const rn_tensor *bytes, int64_t axis,
                         const rn_tensor *mean, const rn_tensor *std)
{
    network *network = &run_of(hook)->network;

    TRY(check_operand(hook, to, RN_F32, to));
    TRY(check_operand(hook, bytes, RN_U8, to));
    TRY(check_operand(hook, mean, RN_F32, mean));
    TRY(check_operand(hook, std, RN_F32, mean));
    const int64_t channels = rn_elements(mean);

    if (axis < 0 || axis >= to->rank || channels < 1 || to->shape[axis] != channels)
        return fail("%s means do not fit that axis of a tensor of %s", shape_of(mean).text,
                    shape_of(to).text);
    return network->calls->standardize(&network->model, to, bytes, axis, mean, std);
}

rn_status host_keep(rn_hook *hook, const char *name, const rn_tensor *tensor)
{
    run *run = run_of(hook);

    TRY(check_tensor(tensor));
    return run->store.calls->keep(&run->store, hook, name, tensor, placement_of(run, tensor));
}

rn_status host_keep_in_place_of(rn_hook *hook, const rn_weight *public, const rn_tensor *tensor)
{
    TRY(check_tensor(tensor));
    if (is_model_spread(&run_of(hook)->ranks))
        TRY(require_all_ranks(hook, "standing in for a weight of a split model"));
    EACH(weight, run_of(hook)->network.weights)
        if (&weight->public == public) {
            if (weight->stand_in.data)
                return refuse("another hook already stands in for %s", public->name);
            if (!same_shape(tensor, public->value) || tensor->dtype != public->value->dtype)
                return fail("a stand-in for %s must have its shape and type", public->name);
            weight->stand_in = *tensor;
            weight->public.has_stand_in = true;
            return RN_OK;
        }
    return fail("that is not a weight from rn_weight_at");
}

const rn_tensor *host_saved(rn_hook *hook, const char *name)
{
    const rn_store *store = &run_of(hook)->store;

    return store->calls->kept_in_file(store, hook, name);
}

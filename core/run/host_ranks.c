/* The host's functions for groups of ranks. */
#include "core/run/host.h"

static rn_status find_ranks(rn_hook *handle, const char *name, const rn_group **group)
{
    const rn_layout *layout = &run_of(handle)->ranks.layout;
    const uint32_t runs_on = ((hook *)handle)->calls->ranks;

    if (!same(name, "world") && !same(name, "data"))
        return fail("unknown rank group '%s' (valid: world, data)", name);
    *group = same(name, "world") ? &layout->world : &layout->data;
    if (runs_on == RN_LEADING_RANK || (runs_on == RN_SCORING_RANKS && same(name, "world")))
        return fail("the group '%s' has ranks that the hook's descriptor does not run it on", name);
    return RN_OK;
}

static rn_status sum(const rn_group *group, rn_backend *backend, pool *scratch,
                     const rn_tensor *values)
{
    rn_tensor total;

    if (rn_dtype_size(values->dtype) == 2)
        return fail("16-bit floats cannot be summed");
    if (group->size == 1)
        return RN_OK;
    TRY(fetch_tensor(backend, scratch, values, &total));
    rn_reduce(group, total.data, rn_elements(&total), total.dtype, RN_SUM);
    return copy_tensor(backend, values, &total);
}

rn_status host_sum_over(rn_hook *hook, const char *name, const rn_tensor *values)
{
    const rn_group *group;
    pool scratch = {0};

    TRY(find_ranks(hook, name, &group));
    TRY(is_hidden(values) ? refuse_misreading(hook) : check_tensor(values));
    const rn_status status = sum(group, &run_of(hook)->network.backend, &scratch, values);

    pool_free(&scratch);
    return status;
}

rn_status host_gather(rn_hook *hook, const char *name, const void *mine, uint64_t size, void **all,
                      uint64_t *all_size)
{
    run *run = run_of(hook);
    pool earlier = run->holdings.gathered; /* `mine` may lie in it */
    const rn_group *group;
    bytes joined = {0};

    TRY(find_ranks(hook, name, &group));
    run->holdings.gathered = (pool){0};
    const rn_status status = gather(group, &run->holdings.gathered, mine, size, &joined);

    pool_free(&earlier);
    *all = joined.data;
    *all_size = joined.size;
    return status;
}

#include "core/loop/scalars.h"

#include <math.h>

enum { MAX_SCALARS = 4096 };

static rn_scalar *find_scalar(const scalars *all, int32_t phase, const char *name)
{
    EACH(scalar, *all)
        if ((*scalar)->phase == phase && same((*scalar)->name, name))
            return *scalar;
    return NULL;
}

rn_status declare_scalar(pool *pool, scalars *all, int32_t phase, const char *name,
                         rn_scalar **scalar)
{
    if ((*scalar = find_scalar(all, phase, name)))
        return RN_OK;
    if (phase < RN_TRAIN || phase > RN_TRAIN_EPOCH || !is_utf8(name) || !*name ||
        position_in("phase, epoch, iter", name) >= 0)
        return fail("'%s' cannot be a scalar's name, or its phase is unknown", name);
    if (all->count == MAX_SCALARS)
        return fail("more than the limit of %d scalars", MAX_SCALARS);
    NEED((*scalar = NEW(pool, 1, rn_scalar)) && (name = pool_format(pool, "%s", name)));
    **scalar = (rn_scalar){
        .size = sizeof(rn_scalar), .name = name, .phase = phase, .value = NAN, .iter = -1};
    APPEND(pool, *all, *scalar);
    return RN_OK;
}

rn_status require_scalar(pool *pool, const scalars *all, int32_t phase, const char *name,
                         rn_scalar **scalar)
{
    name_list names = {0};

    if ((*scalar = find_scalar(all, phase, name)))
        return RN_OK;
    EACH(known, *all)
        if ((*known)->phase == phase)
            APPEND(pool, names, (*known)->name);
    explain("no hook produces the metric '%s'", name);
    if (!names.count && phase == RN_VAL)
        explain_further("; it takes validation data and the metrics hook");
    suggest(name, names.items, names.count);
    return RN_INVALID;
}

json_t *scalars_as_json(const scalars *all, int32_t phase, int64_t iter)
{
    json_t *object = json_object();

    EACH(scalar, *all)
        if ((*scalar)->phase == phase && (*scalar)->iter == iter && (*scalar)->better != RN_TIMING)
            json_object_set_new(object, (*scalar)->name, json_value((*scalar)->value));
    return object;
}

#include "core/run/scalars.h"

#include <math.h>

enum { MAX_SCALARS = 4096 };

typedef struct owned_scalar {
    rn_scalar public; /* first, for the list's pointers to lead here */
    publisher owner;
    const rn_hook_descriptor *gives_way; /* the plugin that has it only until another names it */
} owned_scalar;

static rn_scalar *find_scalar(const scalars *all, int32_t phase, const char *name)
{
    EACH(scalar, all->list)
        if ((*scalar)->phase == phase && same((*scalar)->name, name))
            return *scalar;
    return NULL;
}

static publisher owner_of(const rn_scalar *scalar)
{
    return ((const owned_scalar *)scalar)->owner;
}

static rn_status refuse_taken(const rn_scalar *scalar)
{
    const char *owner = owner_of(scalar).name;

    return owner ? refuse("the scalar '%s' belongs to hook '%s'; choose another name, or switch "
                          "that hook off",
                          scalar->name, owner)
                 : refuse("the scalar '%s' is the loop's own; choose another name", scalar->name);
}

static rn_status claim(rn_scalar *scalar, publisher who)
{
    owned_scalar *self = (owned_scalar *)scalar;

    if (self->gives_way && self->gives_way == self->owner.calls && who.calls != self->gives_way) {
        self->owner = who;
        scalar->iter = -1;
    }
    return self->owner.calls == who.calls || (self->gives_way && self->gives_way == who.calls)
               ? RN_OK
               : refuse_taken(scalar);
}

static rn_status name_scalar(scalars *all, publisher who, int32_t phase, const char *name,
                             rn_scalar **scalar)
{
    if ((*scalar = find_scalar(all, phase, name)))
        return claim(*scalar, who);
    if (phase < RN_TRAIN || phase > RN_TRAIN_EPOCH || !is_utf8(name) || !*name ||
        position_in("phase, epoch, iter", name) >= 0)
        return fail("'%s' cannot be a scalar's name, or its phase is unknown", name);
    if (all->list.count == MAX_SCALARS)
        return fail("more than the limit of %d scalars", MAX_SCALARS);
    owned_scalar *fresh = NEW(all->pool, 1, owned_scalar);

    NEED(fresh && (name = pool_format(all->pool, "%s", name)));
    *fresh = (owned_scalar){
        {.size = sizeof(rn_scalar), .name = name, .phase = phase, .value = NAN, .iter = -1},
        who,
        NULL};
    APPEND(all->pool, all->list, *scalar = &fresh->public);
    return RN_OK;
}

rn_status declare_scalar(scalars *all, publisher who, int32_t phase, const char *name,
                         int32_t better)
{
    rn_scalar *scalar = find_scalar(all, phase, name);
    const bool gives_way = better & RN_GIVES_WAY;

    if (!scalar || !gives_way)
        TRY(name_scalar(all, who, phase, name, &scalar));
    if (gives_way)
        ((owned_scalar *)scalar)->gives_way = who.calls;
    if (owner_of(scalar).calls == who.calls)
        scalar->better = better & ~RN_GIVES_WAY;
    return RN_OK;
}

/* A config may list a hook twice, and the second may then repeat the first, but not contradict it.
 */
rn_status set_scalar(scalars *all, publisher who, rn_scalar latest)
{
    rn_scalar *scalar;

    TRY(name_scalar(all, who, latest.phase, latest.name, &scalar));
    if (owner_of(scalar).calls != who.calls)
        return RN_OK;
    const bool differs = scalar->value != latest.value && !isunordered(scalar->value, latest.value);

    if (owner_of(scalar).name != who.name && scalar->iter == latest.iter && differs &&
        scalar->better != RN_TIMING)
        return refuse_taken(scalar);
    scalar->value = latest.value;
    scalar->iter = latest.iter;
    return RN_OK;
}

rn_status require_scalar(const scalars *all, int32_t phase, const char *name, rn_scalar **scalar)
{
    name_list names = {0};

    if ((*scalar = find_scalar(all, phase, name)))
        return RN_OK;
    EACH(known, all->list)
        if ((*known)->phase == phase)
            APPEND(all->pool, names, (*known)->name);
    explain("no hook produces the metric '%s'", name);
    if (!names.count && phase == RN_VAL)
        explain_further("; it takes validation data and the metrics hook");
    suggest(name, names.items, names.count);
    return RN_INVALID;
}

json_t *scalars_as_json(const scalars *all, int32_t phase, int64_t iter)
{
    json_t *object = json_object();

    EACH(scalar, all->list)
        if ((*scalar)->phase == phase && (*scalar)->iter == iter && (*scalar)->better != RN_TIMING)
            json_object_set_new(object, (*scalar)->name, json_value((*scalar)->value));
    return object;
}

rn_status set_table(scalars *all, publisher who, const char *name, const char *json)
{
    const char *type = who.calls->name;
    const char *owner = json_string_value(json_object_get(all->table_owners, name));

    if (owner && !same(owner, type))
        return refuse("the table '%s' belongs to hook '%s'; choose another name", name, owner);
    json_t *table = json_loads(json, 0, NULL);
    const bool stored = json_is_array(table) && json_object_set(all->tables, name, table) == 0 &&
                        json_object_set_new(all->table_owners, name, json_string(type)) == 0;

    json_decref(table);
    return stored ? RN_OK : fail("the table '%s' is not a JSON array", name);
}

/* Whether two runs have come to the same weights and the same state. */
#include "core/cli/plugin/check/rig.h"

static bool are_alike(const rn_tensor *one, const rn_tensor *other, double tolerance)
{
    if (!other || other->dtype != one->dtype || tensor_bytes(other) != tensor_bytes(one))
        return false;
    return memcmp(other->data, one->data, tensor_bytes(one)) == 0 ||
           (tolerance > 0 && one->dtype == RN_F32 &&
            are_near(one->data, other->data, rn_elements(one), tolerance, 0));
}

/* A hook's own state may differ, as a place in a file does. What it brings about may not. */
static const char *first_difference(const rn_store *one, const rn_store *other, double tolerance)
{
    EACH(tensor, one->loaded.tensors)
        if (!after_prefix(tensor->name, "hook/") &&
            !are_alike(&tensor->view, other->calls->saved(other, tensor->name), tolerance))
            return tensor->name;
    return NULL;
}

static rn_status load_into(rn_store *store, config *empty, const char *path)
{
    TRY(store_open(store, empty, NULL));
    return store->calls->load(store, path);
}

rn_status compare_checkpoints(pool *pool, const char *path, const char *other_path,
                              double tolerance, const char **differs)
{
    config empty = {0};
    rn_store one = {0}, other = {0};
    rn_status status = load_into(&one, &empty, path);

    *differs = NULL;
    if (status == RN_OK && (status = load_into(&other, &empty, other_path)) == RN_OK)
        *differs = first_difference(&one, &other, tolerance);
    if (*differs && !(*differs = pool_format(pool, "%s", *differs)))
        status = fail("out of memory");
    store_close(&one);
    store_close(&other);
    config_free(&empty);
    return status;
}

/* What hooks may do in the run folder. <runner/folder.h> says what each does. */
#include "store.h"

#include <math.h>

static const rn_store_services *_Atomic services;

void serve_hooks(const rn_store_services *given)
{
    services = given;
}

static rn_store *store_of(rn_hook *hook)
{
    return services->store_of(hook);
}

static rn_status check_name(rn_hook *hook, const char *name)
{
    if (!hook->run->dir || !hook->run->leads)
        return fail("the run folder is for the leading rank of a training run, from before_run on");
    return *name && !strchr(name, '/') ? RN_OK : fail("'%s' is not a name in a folder", name);
}

static rn_status folder_reserve(rn_hook *hook, const char *name)
{
    TRY(check_name(hook, name));
    if (same(name, RN_MODEL_FILE) && !store_of(hook)->loaded.is_checkpoint)
        return refuse("%s is the name of the model that the run leaves; choose another", name);
    return reserve_name(store_of(hook), name);
}

static int32_t folder_owns(rn_hook *hook, const char *name)
{
    return check_name(hook, name) == RN_OK && may_delete_checkpoint(store_of(hook), name);
}

/* Reading a record checks the whole file, and may take a validation, so it is done once. */
static rn_status read_record(rn_store *self, const char *name)
{
    const activity inside = *current_activity();
    checkpoint file;
    rn_status status = open_record(self, name, &file);

    if (status == RN_OK && json_object_set_nocheck(self->state->folder.records, name,
                                                   file.facts ? file.facts : json_null()) != 0)
        status = fail("out of memory");
    checkpoint_close(&file);
    *current_activity() = inside;
    return status;
}

static rn_status folder_score(rn_hook *hook, const char *name, const char *metric, double *value)
{
    rn_store *self = store_of(hook);

    TRY(check_name(hook, name));
    if (self->state->folder.records_at != self->hook_points)
        json_object_clear(self->state->folder.records);
    self->state->folder.records_at = self->hook_points;
    if (!json_object_get(self->state->folder.records, name))
        TRY(read_record(self, name));
    const json_t *facts = json_object_get(self->state->folder.records, name);
    const json_t *score =
        json_object_get(same(metric, "iter") ? facts : json_object_get(facts, "scores"), metric);

    *value = json_is_number(score) ? json_number_value(score) : NAN;
    return RN_OK;
}

static int32_t folder_validation_changed(rn_hook *hook)
{
    return store_of(hook)->state->validation_changed;
}

static rn_status folder_choose(rn_hook *hook, const char *name)
{
    rn_store *self = store_of(hook);

    TRY(check_name(hook, name));
    if (!self->state->folder.chosen)
        NEED(self->state->folder.chosen = pool_format(self->pool, "%s", name));
    return RN_OK;
}

static const char *folder_chosen(rn_hook *hook)
{
    return store_of(hook)->state->folder.chosen;
}

static rn_status folder_mention(rn_hook *hook, const char *title, const char *name)
{
    rn_store *self = store_of(hook);
    rn_mention fresh = {pool_format(self->pool, "%s", title), NULL};

    NEED(fresh.title);
    TRY(check_name(hook, name));
    TRY(folder_path(self, self->pool, name, &fresh.path));
    APPEND(self->pool, self->mentions, fresh);
    return RN_OK;
}

const rn_folder folder_extension = {
    .reserve = folder_reserve,
    .owns = folder_owns,
    .score = folder_score,
    .validation_changed = folder_validation_changed,
    .choose = folder_choose,
    .chosen = folder_chosen,
    .mention = folder_mention,
};

/* The host's functions for the run folder. <runner/folder.h> says what each does. */
#include "core/run/host.h"

#include <math.h>

static rn_status check_name(rn_hook *hook, const char *name)
{
    if (!hook->run->dir || !hook->run->leads)
        return fail("the run folder is for the leading rank of a training run, from before_run on");
    return *name && !strchr(name, '/') ? RN_OK : fail("'%s' is not a name in a folder", name);
}

static rn_status host_reserve(rn_hook *hook, const char *name)
{
    TRY(check_name(hook, name));
    if (same(name, MODEL_FILE) && !run_of(hook)->loaded.progress)
        return refuse("%s is the name of the model that the run leaves; choose another", name);
    return reserve_name(run_of(hook), name);
}

static int32_t host_owns(rn_hook *hook, const char *name)
{
    return check_name(hook, name) == RN_OK && may_delete_checkpoint(run_of(hook), name);
}

/* Reading a record checks the whole file, and may take a validation, so it is done once. */
static rn_status read_record(run *run, const char *name)
{
    const activity inside = *current_activity();
    checkpoint file;
    rn_status status = open_record(run, name, &file);

    if (status == RN_OK && json_object_set_nocheck(run->folder.records, name,
                                                   file.facts ? file.facts : json_null()) != 0)
        status = fail("out of memory");
    checkpoint_close(&file);
    *current_activity() = inside;
    return status;
}

static rn_status host_score(rn_hook *hook, const char *name, const char *metric, double *value)
{
    run *run = run_of(hook);

    TRY(check_name(hook, name));
    if (!json_object_get(run->folder.records, name))
        TRY(read_record(run, name));
    const json_t *facts = json_object_get(run->folder.records, name);
    const json_t *score =
        json_object_get(same(metric, "iter") ? facts : json_object_get(facts, "scores"), metric);

    *value = json_is_number(score) ? json_number_value(score) : NAN;
    return RN_OK;
}

static int32_t host_validation_changed(rn_hook *hook)
{
    return run_of(hook)->validation_changed;
}

static rn_status host_choose(rn_hook *hook, const char *name)
{
    run *run = run_of(hook);

    TRY(check_name(hook, name));
    if (!run->folder.chosen)
        NEED(run->folder.chosen = pool_format(&run->config.pool, "%s", name));
    return RN_OK;
}

static const char *host_chosen(rn_hook *hook)
{
    return run_of(hook)->folder.chosen;
}

static rn_status host_mention(rn_hook *hook, const char *title, const char *name)
{
    run *run = run_of(hook);
    mention fresh = {pool_format(&run->config.pool, "%s", title), NULL};

    NEED(fresh.title);
    TRY(check_name(hook, name));
    TRY(folder_path(run, &run->config.pool, name, &fresh.path));
    APPEND(&run->config.pool, run->folder.mentions, fresh);
    return RN_OK;
}

const rn_folder folder_extension = {
    .reserve = host_reserve,
    .owns = host_owns,
    .score = host_score,
    .validation_changed = host_validation_changed,
    .choose = host_choose,
    .chosen = host_chosen,
    .mention = host_mention,
};

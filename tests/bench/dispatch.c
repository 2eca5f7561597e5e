/* The cost of one call from the hook table to an empty hook, its timing included. */
#include "core/base/machine.h"
#include "core/plugin/hook_table.h"

#include <runner/runner.h>

enum { HOOKS = 4, FIRINGS = 10000000 };

typedef struct {
    char unused;
} empty;

static rn_status do_nothing(rn_hook *hook, const rn_step *step)
{
    (void)hook, (void)step;
    return RN_OK;
}

static rn_status measure(config *config, hook_table *table, double *nanoseconds)
{
    static const module module = {.hook = RN_OWN_HOOK(empty, .after_train_iter = do_nothing)};
    static const hook_settings settings = {.name = "empty", .module = &module};
    static const rn_run_info info;
    const rn_step step = {0};

    for (int i = 0; i < HOOKS; i++)
        APPEND(&config->pool, config->hooks, &settings);
    TRY(hooks_create(table, config, (hook){.handle.run = &info}));
    const double started = seconds_now();

    for (int i = 0; i < FIRINGS; i++)
        TRY(hooks_fire(table, AFTER_TRAIN_ITER, &step));
    *nanoseconds = (seconds_now() - started) * 1e9 / ((double)FIRINGS * HOOKS);
    return RN_OK;
}

int main(void)
{
    config config = {0};
    hook_table table = {0};
    double nanoseconds = 0;
    const rn_status status = measure(&config, &table, &nanoseconds);

    printf("%.2f ns a call, with %d hooks at one point\n", nanoseconds, HOOKS);
    config_free(&config);
    return status;
}

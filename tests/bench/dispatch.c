/* The cost of one call from the hook table to an empty hook, without and with the timer hook's
 * clock. */
#include "core/base/machine.h"
#include "core/run/hook_table.h"

#include <runner/runner.h>

enum { FIRINGS = 10000000 };

typedef struct {
    char unused;
} empty;

static rn_status do_nothing(rn_hook *hook, const rn_step *step)
{
    (void)hook, (void)step;
    return RN_OK;
}

static rn_status measure(config *config, int hooks, bool timed)
{
    static const module module = {.hook = RN_OWN_HOOK(empty, .after_train_iter = do_nothing)};
    static const hook_settings settings = {.name = "empty", .type = "empty", .module = &module};
    static const rn_run_info info;
    hook_table table = {.timed = timed};
    const rn_step step = {0};

    config->hooks.count = 0;
    for (int i = 0; i < hooks; i++)
        APPEND(&config->pool, config->hooks, &settings);
    TRY(hooks_create(&table, config, (hook){.handle.run = &info}));
    const double started = seconds_now();

    for (int i = 0; i < FIRINGS; i++)
        TRY(hooks_fire(&table, AFTER_TRAIN_ITER, &step));
    printf("%.1f ns a call with %d at the point, %s\n",
           (seconds_now() - started) * 1e9 / FIRINGS / hooks, hooks, timed ? "timed" : "not timed");
    return RN_OK;
}

int main(void)
{
    config config = {0};
    rn_status status = RN_OK;

    for (int variant = 0; variant < 4 && status == RN_OK; variant++)
        status = measure(&config, variant % 2 ? 6 : 1, variant >= 2);
    config_free(&config);
    return status;
}

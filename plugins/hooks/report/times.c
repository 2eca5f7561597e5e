#include "times.h"

#include <string.h>
#include <time.h>

double seconds_now(void)
{
    struct timespec clock;

    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
}

static void add_seconds(json_t *totals, const char *name, double seconds)
{
    json_object_set_new(totals, name,
                        json_real(json_number_value(json_object_get(totals, name)) + seconds));
}

json_t *time_spent(rn_hook *hook, double started, const json_t *earlier_page)
{
    json_t *totals = json_deep_copy(json_object_get(earlier_page, "time"));
    const char *name;
    double seconds;

    if (!totals)
        totals = json_pack("{s{} s{}}", "core", "hooks");
    add_seconds(totals, "total", seconds_now() - started);
    for (int64_t i = 0; (name = rn_time_spent(hook, i, &seconds)); i++)
        add_seconds(json_object_get(totals, i < RN_HOOK_TIMES ? "core" : "hooks"), name, seconds);
    return totals;
}

json_t *time_left(rn_hook *hook)
{
    const rn_scalar *scalar;

    for (int64_t i = 0; (scalar = rn_scalar_at(hook, i)); i++)
        if (scalar->phase == RN_TRAIN && strcmp(scalar->name, "eta") == 0)
            return json_real(scalar->value);
    return NULL;
}

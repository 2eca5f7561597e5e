/* Automatic scaling: the same recipe on another number of ranks, each with the same share. */
#include "core/config/config.h"

#include "core/modules/value.h"

#include <inttypes.h>
#include <math.h>

typedef enum change { KEEP, WITH_RANKS, AGAINST_RANKS } change;

static bool counts_iterations(config *config, const group *group)
{
    const setting *unit = find_setting(group, "unit");
    const char *value = unit ? format_value(&config->pool, unit->option, unit->field) : "iter";

    return value && same(value, "iter");
}

static bool rate_follows_batch(const config *config)
{
    const named_plugin *optimizer = find_named(config, RN_KIND_OPTIMIZER);

    return optimizer && optimizer->module->optimizer.rate_follows_batch;
}

static change change_for(config *config, const group *group, const setting *setting)
{
    const train_settings *train = &config->train;
    const void *field = setting->field;

    if (field == &train->batch || field == &train->reference_world_size)
        return WITH_RANKS;
    if (field == &train->lr || field == &train->lr_end)
        return rate_follows_batch(config) ? WITH_RANKS : KEEP;
    if (field == &train->steps)
        return train->epochs ? KEEP : AGAINST_RANKS;
    return (setting->option->flags & RN_DURATION) && counts_iterations(config, group)
               ? AGAINST_RANKS
               : KEEP;
}

/* nearbyint rounds ties to even. A period that reached 0 would switch its hook off. */
static int64_t scaled(int64_t value, change change, double scale)
{
    const double exact = change == WITH_RANKS ? (double)value * scale : (double)value / scale;

    return value > 0 ? (int64_t)fmin(fmax(1, nearbyint(exact)), 0x1p62) : value;
}

static void apply(const setting *setting, change change, double scale)
{
    const rn_ints *list = setting->field;
    int64_t *whole = setting->field;
    double *real = setting->field;

    if (setting->option->type == RN_TYPE_INT)
        *whole = scaled(*whole, change, scale);
    else if (setting->option->type == RN_TYPE_REAL)
        *real = change == WITH_RANKS ? *real * scale : *real / scale;
    else if (setting->option->type == RN_TYPE_INTS)
        EACH(item, *list)
            *(int64_t *)item = scaled(*item, change, scale);
}

static rn_status scale_setting(config *config, const group *group, setting *setting, double scale)
{
    const change change = change_for(config, group, setting);

    if (change == KEEP)
        return RN_OK;
    const char *old = format_value(&config->pool, setting->option, setting->field);

    apply(setting, change, scale);
    const char *now = format_value(&config->pool, setting->option, setting->field);

    NEED(old && now);
    if (same(old, now))
        return RN_OK;
    /* Reading it back holds it to the option's range. */
    TRY_IN(parse_value(&config->pool, setting->option, now, ".", setting->field),
           "%s: %s.%s, once scaled", setting->origin.place, group->name, setting->option->name);
    tell(&config->listener, RN_INFO, "scaled %s.%s: %s -> %s", group->name, setting->option->name,
         old, now);
    NEED(setting->origin.place =
             pool_format(&config->pool, "scaled from %s at %s", old, setting->origin.place));
    return RN_OK;
}

rn_status config_scale(config *config, int64_t world_size)
{
    const int64_t reference = config->train.reference_world_size;

    if (reference == 0 || reference == world_size)
        return RN_OK;
    if (config->train.batch % reference != 0)
        return refuse("train.batch = %" PRId64 " does not divide among the %" PRId64
                      " ranks of train.reference_world_size, so it cannot be scaled",
                      config->train.batch, reference);
    EACH(group, config->groups)
        EACH(setting, group->settings)
            TRY(scale_setting(config, group, setting, (double)world_size / (double)reference));
    return RN_OK;
}

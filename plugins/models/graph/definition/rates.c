/* How fast each layer learns. */
#include "../settings.h"
#include "definition.h"

#include <math.h>
#include <stdlib.h>

static rn_status set_rate_factor(definition *self, const char *setting)
{
    const char *colon = strrchr(setting, ':');
    char *end = NULL;
    const double factor = colon ? strtod(colon + 1, &end) : 0;
    layer_range range;

    if (!colon || end == colon + 1 || *end || !(factor >= 0 && factor < 1e9))
        return refuse("expected a module and a factor, such as backbone:0.1, not '%s'", setting);
    const char *name = pool_format(self->pool, "%.*s", (int)strcspn(setting, " :"), setting);

    NEED(name);
    TRY(find_range(self, name, &range));
    for (int i = range.first; i <= range.last; i++)
        self->items[i].rate_factor = factor;
    return RN_OK;
}

static rn_status freeze(definition *self, const char *name)
{
    layer_range range;

    TRY(find_range(self, name, &range));
    for (int i = range.first; i <= range.last; i++)
        self->items[i].frozen = true;
    return RN_OK;
}

static rn_status decay_with_depth(definition *self, double decay)
{
    const int deepest = self->count ? LAST(*self).depth : 0;

    if (decay != 1 && self->count && deepest == 0)
        return refuse("model.layer_decay needs a model that is made of blocks or stages");
    EACH(layer, *self)
        layer->rate_factor *= pow(decay, deepest - layer->depth);
    return RN_OK;
}

rn_status set_rates(definition *self, const settings *settings)
{
    EACH(name, settings->freeze)
        TRY_IN(freeze(self, *name), "model.freeze");
    EACH(factor, settings->lr_factors)
        TRY_IN(set_rate_factor(self, *factor), "model.lr_factors");
    return decay_with_depth(self, settings->layer_decay);
}

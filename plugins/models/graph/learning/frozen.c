/* Refuses a run whose frozen layers cannot be what its config means. */
#include "weights.h"

static bool never_changes(const parameter *parameter)
{
    return parameter->tensor.role == RN_PARAMETER &&
           (parameter->layer->frozen || parameter->layer->rate_factor == 0);
}

rn_status check_may_stay_random(const settings *settings, const parameter *parameter,
                                const char *why)
{
    if (!never_changes(parameter) || settings->freeze_random)
        return RN_OK;
    return refuse("%s would never be trained, and %s; take it out of model.freeze (or give it a "
                  "rate in model.lr_factors), or set model.freeze_random = yes if that is meant",
                  parameter->tensor.name, why);
}

rn_status check_frozen(const settings *settings, const weights *weights, bool loads_weights)
{
    bool learns = false, freezes = false;

    EACH(each, weights->parameters) {
        learns |= (*each)->tensor.role == RN_PARAMETER && !never_changes(*each);
        freezes |= never_changes(*each);
        if (!loads_weights)
            TRY(check_may_stay_random(settings, *each, "model.init names no weights to load"));
    }
    if (settings->freeze.count && !freezes)
        return refuse("model.freeze names no layer that has weights, so everything would be "
                      "trained; it freezes the layers that it names, and not those before them");
    return learns ? RN_OK
                  : refuse("there is nothing to train: model.lr_factors leaves no layer a rate");
}

/* <runner/config.h> */
#include "core/config/config.h"

#include "core/modules/value.h"

#include <math.h>

static const setting *setting_named(const config *self, const char *name)
{
    const char *dot = strrchr(name, '.');
    char section[MAX_SECTION_NAME + 1];

    if (!dot || dot - name > MAX_SECTION_NAME)
        return NULL;
    snprintf(section, sizeof section, "%.*s", (int)(dot - name), name);
    EACH(chain, self->key_chains)
        if (same(chain->key, section))
            return setting_of(self, chain->text, dot + 1);
    return setting_of(self, section, dot + 1);
}

static const char *text_of(const rn_config *lookup, const char *key)
{
    config *self = OWNER_OF(lookup, config, lookup);
    const setting *found = setting_named(self, key);

    if (!found)
        return NULL;
    if (found->option->type == RN_TYPE_TEXT || found->option->type == RN_TYPE_PATH)
        return *(const char *const *)found->field;
    return format_value(&self->pool, found->option, found->field);
}

static double number_of(const rn_config *lookup, const char *key, int64_t position)
{
    const setting *found = setting_named(OWNER_OF(lookup, config, lookup), key);
    const rn_reals *reals = found ? found->field : NULL;
    const rn_ints *integers = found ? found->field : NULL;

    switch (found && position >= 0 ? found->option->type : 0) {
    case RN_TYPE_REALS:
        return position < reals->count ? reals->items[position] : NAN;
    case RN_TYPE_INTS:
        return position < integers->count ? (double)integers->items[position] : NAN;
    case RN_TYPE_REAL:
        return position ? NAN : *(const double *)found->field;
    case RN_TYPE_INT:
        return position ? NAN : (double)*(const int64_t *)found->field;
    case RN_TYPE_BOOL:
        return position ? NAN : (double)*(const bool *)found->field;
    default:
        return NAN;
    }
}

static const char *dump_of(const rn_config *lookup)
{
    const char *text;

    return config_dump(OWNER_OF(lookup, config, lookup), 0, &text) == RN_OK ? text : NULL;
}

const rn_config lookup_functions = {text_of, number_of, dump_of};

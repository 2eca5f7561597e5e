#include "pattern.h"

#include "core/base/macros.h"

#include <stdio.h>

rn_status pattern_open(pattern *self, const char *key, const char *text)
{
    const int error = *text ? regcomp(&self->regex, text, REG_EXTENDED) : 0;
    char why[128];

    self->key = *text && !error ? key : NULL;
    if (!error)
        return RN_OK;
    regerror(error, &self->regex, why, sizeof why);
    return refuse("data.%s is no regular expression: %s", key, why);
}

void pattern_close(pattern *self)
{
    if (self->key)
        regfree(&self->regex);
    self->key = NULL;
}

rn_status pattern_find(const pattern *self, const char *path, char part[PATH_MAX])
{
    regmatch_t found[2];

    if (regexec(&self->regex, path, COUNT(found), found, 0) != 0)
        return fail("data.%s finds nothing in %s", self->key, path);
    const regmatch_t match = found[found[1].rm_so >= 0];

    snprintf(part, PATH_MAX, "%.*s", (int)(match.rm_eo - match.rm_so), path + match.rm_so);
    return RN_OK;
}

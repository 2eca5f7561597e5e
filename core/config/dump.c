#include "core/config/config.h"

#include "core/config/value.h"

#include <stdlib.h>

enum { COMMENT_COLUMN = 40 };

static void write_entry(FILE *out, int style, const char *key, const char *text, const char *place)
{
    const int width = fprintf(out, "%s =%s%s", key, *text ? " " : "", text);

    if (style & DUMP_EXPLAIN) {
        fprintf(out, "%*s; ", MAX(1, COMMENT_COLUMN - width), "");
        write_printable(out, place);
    }
    fputc('\n', out);
}

static rn_status write_group(config *config, FILE *out, int style, const group *group)
{
    const char *name = group->name;

    EACH(chain, config->key_chains)
        if ((style & DUMP_KEY_CHAINS) && same(chain->text, group->name))
            name = chain->key;
    fprintf(out, "%s[%s]\n", group == config->groups.items ? "" : "\n", name);
    if (group->layers)
        EACH(layer, group->layers->entries)
            write_entry(out, style, layer->key, layer->text, layer->origin.place);
    EACH(setting, group->settings) {
        const char *text = format_value(&config->pool, setting->option, setting->field);

        NEED(text);
        write_entry(out, style, setting->option->name, text, setting->origin.place);
    }
    return RN_OK;
}

rn_status config_dump(config *config, int style, const char **text)
{
    rn_status status = RN_OK;
    char *buffer = NULL;
    size_t size;
    FILE *out = open_memstream(&buffer, &size);

    NEED(out);
    EACH(group, config->groups)
        if (status == RN_OK)
            status = write_group(config, out, style, group);
    *text = fclose(out) == 0 ? pool_copy(&config->pool, buffer, size) : NULL;
    free(buffer);
    NEED(*text);
    return status;
}

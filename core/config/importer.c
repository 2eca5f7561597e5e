#include "core/config/importer.h"

#include "core/base/files.h"

static void host_tell(const rn_importer_host *host, int32_t level, const char *text)
{
    tell(&((const importer *)host)->config->listener, level, "%s", text);
}

static rn_status host_read_config(const rn_importer_host *host, const char *name,
                                  rn_layer_lines *read)
{
    config *config = ((const importer *)host)->config;
    pool *pool = &config->pool;
    const char *folder, *path;
    layer_lines lines = {0};
    tree file = {0};
    char *text;

    TRY(find_configs(&config->registry, BUNDLED_PACK, &folder));
    NEED(path = absolute_path(pool, folder, name));
    TRY(read_text(pool, path, MAX_CONFIG_BYTES, &text));
    TRY(parse_ini(pool, text, (origin){path, folder, 0}, &file));
    EACH(section, file)
        EACH(entry, section->entries)
            APPEND(pool, lines,
                   (rn_layer_line){section->name, entry->key, entry->text, entry->origin.place});
    *read = (rn_layer_lines){lines.items, (int64_t)lines.count};
    return RN_OK;
}

rn_status importer_open(importer *self, config *config)
{
    const module *module;

    TRY(require_module(&config->registry, RN_KIND_IMPORTER, RN_IMPORTER_NAME, &module));
    *self = (importer){{reason_buffer, host_tell, host_read_config}, module->table, config};
    return RN_OK;
}

#include "core/config/config.h"

#include "core/config/choices.h"
#include "core/modules/value.h"

enum { COMMENT_COLUMN = 40 };

static rn_status write_setting(config *config, FILE *out, int style, const setting *setting)
{
    const char *text = format_value(&config->pool, setting->option, setting->field);

    NEED(text);
    const int width = fprintf(out, "%s =%s%s", setting->option->name, *text ? " " : "", text);

    if (style & DUMP_EXPLAIN) {
        fprintf(out, "%*s; ", MAX(1, COMMENT_COLUMN - width), "");
        write_printable(out, setting->origin.place);
    }
    fputc('\n', out);
    return RN_OK;
}

static rn_status write_choices(config *config, FILE *out, int style)
{
    const entry *written = find_entry(find_section(&config->written, "run"), choice_options->name);
    rn_texts chosen = texts_of(config->registry.chosen);

    return write_setting(config, out, style,
                         &(setting){.option = choice_options,
                                    .field = &chosen,
                                    .origin.place = written ? written->origin.place : "default"});
}

static rn_status write_group(config *config, FILE *out, int style, const group *group)
{
    const char *name = group->name;

    EACH(chain, config->key_chains)
        if ((style & DUMP_KEY_CHAINS) && same(chain->text, group->name))
            name = chain->key;
    fprintf(out, "%s[%s]\n", group == config->groups.items ? "" : "\n", name);
    if (group->layers)
        EACH(layer, group->layers->entries) {
            const rn_option as_text = {.name = layer->key, .type = RN_TYPE_TEXT};

            TRY(write_setting(
                config, out, style,
                &(setting){.option = &as_text, .field = &layer->text, .origin = layer->origin}));
        }
    EACH(setting, group->settings)
        TRY(write_setting(config, out, style, setting));
    return same(group->name, "run") ? write_choices(config, out, style) : RN_OK;
}

rn_status config_dump(config *config, int style, const char **text)
{
    rn_status status = RN_OK;
    draft draft;

    NEED(draft_open(&draft));
    EACH(group, config->groups)
        if (status == RN_OK)
            status = write_group(config, draft.out, style, group);
    NEED(*text = draft_close(&draft, &config->pool));
    return status;
}

/* The manual's page of options, in Markdown. */
#include "core/cli/plugin/plugin.h"

#include "core/config/choices.h"

static void print_part(const char *prefix, const json_t *part)
{
    printf("\n### %s%s\n\n%s\n", prefix, string_at(part, "name"), string_at(part, "summary"));
    if (json_object_get(part, "priority"))
        printf("Priority %d.\n", (int)json_integer_value(json_object_get(part, "priority")));
    if (json_array_size(json_object_get(part, "options")))
        putchar('\n');
    print_markdown_table(json_object_get(part, "options"));
}

static bool is_layer(const json_t *entry)
{
    return same(string_at(entry, "kind"), "layer");
}

void print_reference(const json_t *found)
{
    static const struct {
        const char *name;
        const rn_option *options[2];
    } sections[] = {{"run", {run_options, choice_options}},
                    {"data", {NULL}},
                    {"model", {model_options}},
                    {"train", {train_options}},
                    {"parallel", {parallel_options}}};
    json_t *entry, *layer;
    size_t i, j;

    puts("# Options\n\nWritten from the schemas by `runner --plugins --markdown` (`make docs`).");
    for (i = 0; i < COUNT(sections); i++) {
        json_t *rows = json_array();

        for (j = 0; j < COUNT(sections[i].options); j++) {
            json_t *more = describe_options(sections[i].options[j]);

            json_array_extend(rows, more);
            json_decref(more);
        }
        json_array_foreach(found, j, entry)
            json_array_extend(rows,
                              json_object_get(json_object_get(entry, "joins"), sections[i].name));
        printf("\n## [%s]\n\n", sections[i].name);
        print_markdown_table(rows);
        json_decref(rows);
    }
    puts("\n## Layers");
    json_array_foreach(found, i, entry)
        json_array_foreach(json_object_get(entry, "layers"), j, layer)
            print_part("", layer);
    json_array_foreach(found, i, entry)
        if (same(string_at(entry, "status"), "ok") && is_layer(entry))
            print_part("", entry);
    puts("\n## Plugins\n\nEvery hook also takes `type`, `enabled` and `priority`.");
    json_array_foreach(found, i, entry)
        if (same(string_at(entry, "status"), "ok") && !json_object_get(entry, "layers") &&
            !is_layer(entry)) {
            char kind[16];

            snprintf(kind, sizeof kind, "%s.", string_at(entry, "kind"));
            print_part(kind, entry);
        }
}

/* From the words of a line to a layer. */
#include "definition.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static rn_status find_type(definition *self, const char *word, const layer_type **type)
{
    name_list names = {0};
    rn_texts plugins;

    if ((*type = find_layer_type(word)))
        return RN_OK;
    TRY(find_plugin_type(self, word, type, &plugins));
    if (*type)
        return RN_OK;
    EACH(name, plugins)
        APPEND(self->pool, names, *name);
    for (int64_t i = 0; layer_type_at(i); i++)
        APPEND(self->pool, names, layer_type_at(i)->name);
    EACH(block, self->templates)
        APPEND(self->pool, names, block->name);
    explain("unknown layer type '%.63s'", word);
    suggest(word, names.items, names.count);
    return RN_INVALID;
}

static const rn_option *find_option(const rn_option *options, const char *name)
{
    while (options && options->name && !same(options->name, name))
        options++;
    return options && options->name ? options : NULL;
}

static bool takes_whole_number(const layer *layer, const word *word)
{
    const rn_option *option = find_option(layer->type->options, word->key);

    return option && option->type == RN_TYPE_INT;
}

static bool counts_in_widths(const layer *layer, const word *word, double *multiple)
{
    return takes_whole_number(layer, word) && is_relative(word->value, multiple);
}

/* Until the widths are known, any will do to check the rest of the line. */
static const char *value_of(const definition *self, const layer *layer, const word *word,
                            const int64_t *width_of)
{
    const int source = word->width_from == OWN_INPUT ? layer->inputs[0] : word->width_from;
    double multiple;

    if (strcasecmp(word->value, "classes") == 0)
        return pool_format(self->pool, "%" PRId64, self->spec->classes);
    if (word->is_from_ramp && takes_whole_number(layer, word))
        return pool_format(self->pool, "%.0f", round(strtod(word->value, NULL)));
    if (!counts_in_widths(layer, word, &multiple))
        return word->value;
    const double width = width_of ? (double)width_of[source] * multiple : 2;

    return pool_format(self->pool, "%.0f", multiple > 0 ? fmax(1, round(width)) : 0);
}

static rn_status bind_options(definition *self, layer *layer, const phrase *phrase,
                              const int64_t *width_of, const schema *schema)
{
    const size_t count = phrase->words.count;
    const char **keys = NEW(self->pool, 2 * count + 1, const char *), **values = keys + count;

    NEED(keys);
    for (size_t i = 0; i < count; i++) {
        keys[i] = phrase->words.items[i].key;
        NEED(values[i] = value_of(self, layer, &phrase->words.items[i], width_of));
    }
    NEED(layer->options =
             pool_alloc(self->pool, 1, layer->type->options_size + 2 * sizeof(char *)));
    return self->model->host->bind(
        self->model, schema->options,
        &(rn_pairs){phrase->section, phrase->origin, keys, values, (int64_t)count}, layer->options);
}

static rn_status add_inputs(const definition *self, layer *layer, const phrase *phrase,
                            const rn_option *option)
{
    if (!option)
        return RN_OK;
    const void *field = (const char *)layer->options + option->offset;
    const rn_texts names =
        option->type == RN_TYPE_TEXTS ? *(const rn_texts *)field : (rn_texts){field, 1};
    const word *word = find_word(phrase->words, option->name);

    EACH(name, names) {
        if (!**name && layer->input_count && layer->type->plugin)
            continue;
        if (layer->input_count == MAX_INPUTS)
            return refuse("more than the limit of %d inputs", MAX_INPUTS);
        TRY(find_source(self, word ? word->scopes[name - names.items] : NULL, *name,
                        &layer->inputs[layer->input_count++]));
    }
    return RN_OK;
}

static rn_status note_relative_words(definition *self, layer *layer, const phrase *phrase)
{
    double multiple;

    EACH(word, phrase->words)
        if (counts_in_widths(layer, word, &multiple)) {
            if (layer->type->expand)
                return refuse("its %s must be a number, not '%s'", word->key, word->value);
            NEED(layer->unsettled = NEW(self->pool, 1, struct phrase));
            *layer->unsettled = *phrase;
        }
    return RN_OK;
}

static rn_status check_options(const layer *layer)
{
    return layer->type->check ? blame(layer, layer->type->check(layer)) : RN_OK;
}

rn_status define_layer(definition *self, const char *name, const phrase *phrase)
{
    layer fresh = {.name = name,
                   .line = self->line,
                   .origin = phrase->origin,
                   .position = self->count,
                   .depth = self->depth,
                   .rate_factor = 1};

    TRY(blame(&fresh, check_name(self, name)));
    TRY(blame(&fresh, find_type(self, phrase->type, &fresh.type)));
    const schema schema = schema_of(fresh.type);

    TRY(bind_options(self, &fresh, phrase, NULL, &schema));
    TRY(blame(&fresh, note_relative_words(self, &fresh, phrase)));
    TRY(blame(&fresh, add_inputs(self, &fresh, phrase, find_option(schema.options, "from"))));
    TRY(blame(&fresh, add_inputs(self, &fresh, phrase, find_option(schema.options, "with"))));
    if (fresh.type->expand)
        return fresh.type->expand(self, &fresh);
    TRY(check_options(&fresh));
    self->latest = self->count;
    return enter_layer(self, &fresh);
}

rn_status append_layer(definition *self, const layer *expanding, const char *name, const char *text)
{
    phrase phrase = {.section = name, .origin = expanding->origin};

    NEED(name && text);
    TRY(parse_phrase(self->pool, text, NULL, &phrase));
    return define_layer(self, name, &phrase);
}

rn_status settle_widths(definition *self, layer *layer, const int64_t *width_of)
{
    if (!layer->unsettled)
        return RN_OK;
    const schema schema = schema_of(layer->type);

    TRY(bind_options(self, layer, layer->unsettled, width_of, &schema));
    layer->unsettled = NULL;
    return check_options(layer);
}

static rn_status check_all_read(const definition *self)
{
    bool is_read[MAX_LAYERS] = {0};

    EACH(layer, *self)
        for (int i = 0; i < layer->input_count; i++)
            if (layer->inputs[i] != FROM_INPUT)
                is_read[layer->inputs[i]] = true;
    for (int i = 0; i < self->count - 1; i++)
        if (!is_read[i])
            return blame(&self->items[i], refuse("nothing reads its output"));
    return RN_OK;
}

rn_status define(definition *self)
{
    NEED(self->items = NEW(self->pool, MAX_LAYERS, layer));
    NEED(self->by_name = NEW(self->pool, MAX_LAYERS, int));
    self->latest = FROM_INPUT;
    TRY(read_templates(self));
    EACH(line, self->spec->layers)
        TRY(add_line(self, NULL, self->line = line));
    for (int i = self->end_of_blocks; self->end_of_blocks && i < self->count; i++)
        self->items[i].depth++;
    TRY(check_overrides_used(self));
    return check_all_read(self);
}

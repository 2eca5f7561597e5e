/* From a config's lines to layers. */
#include "layers/layers.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const layer_type *const types[] = {
    &conv_layer,    &batchnorm_layer, &relu_layer, &maxpool_layer, &avgpool_layer,   &dropout_layer,
    &flatten_layer, &linear_layer,    &add_layer,  &shift_layer,   &consensus_layer, &stage_block,
};

enum { TYPE_COUNT = sizeof types / sizeof types[0] };
enum { MAX_NAME = 200 }; /* a stage copies its name into each of thousands of layers */

const layer_type *layer_type_at(int64_t position)
{
    return position < TYPE_COUNT ? types[position] : NULL;
}

char *format(graph *self, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = host_memory(self, size);

    va_start(arguments, format);
    if (text)
        vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

rn_status blame(const layer *layer, rn_status status)
{
    if (status != RN_OK)
        explain_context("%s: layer %s", layer->line->origin, layer->name);
    return status;
}

static bool is_within(const layer *layer, const char *name)
{
    const size_t length = strlen(name);

    return strncmp(layer->name, name, length) == 0 &&
           (layer->name[length] == '.' || !layer->name[length]);
}

static rn_status refuse_module(graph *self, const char *name)
{
    const rn_model_spec *spec = self->spec;
    const char **names = host_memory(self, 2 * (size_t)spec->layers.count * sizeof *names);
    size_t count = 0;

    if (!names)
        return RN_FAILED;
    for (int i = 0; i < self->layer_count; i++)
        if (i == 0 || self->layers[i].line->section != self->layers[i - 1].line->section)
            names[count++] = self->layers[i].line->section;
    for (int i = 0; i < self->layer_count; i++)
        if (i == 0 || self->layers[i].line != self->layers[i - 1].line)
            names[count++] = self->layers[i].line->name;
    explain("there is no module or layer '%s'", name);
    suggest(name, names, count);
    return RN_INVALID;
}

/* A layer's own name comes first, then a section's, then a prefix such as layer1.0. */
rn_status find_module(graph *self, const char *name, module *found)
{
    enum { LAYER, SECTION, PREFIX };

    for (int kind = LAYER; kind <= PREFIX; kind++) {
        *found = (module){-1, -1};
        for (int i = 0; i < self->layer_count; i++) {
            const layer *layer = &self->layers[i];

            if (kind == PREFIX
                    ? is_within(layer, name)
                    : strcmp(kind == LAYER ? layer->name : layer->line->section, name) == 0)
                *found = (module){found->first < 0 ? i : found->first, i};
        }
        if (found->first >= 0)
            return RN_OK;
    }
    return refuse_module(self, name);
}

rn_status find_source(graph *self, const char *name, int *source)
{
    module module = {FROM_INPUT, FROM_INPUT};

    if (!*name)
        module.last = self->layer_count - 1;
    else if (strcmp(name, "input") != 0)
        TRY(find_module(self, name, &module));
    *source = module.last;
    return RN_OK;
}

static rn_status find_type(graph *self, const char *text, size_t length, const layer_type **type)
{
    (void)self;
    const char *names[TYPE_COUNT];
    char word[64];

    snprintf(word, sizeof word, "%.*s", (int)length, text);
    for (int i = 0; i < TYPE_COUNT; i++)
        if (strcasecmp(names[i] = types[i]->name, word) == 0) {
            *type = types[i];
            return RN_OK;
        }
    explain("unknown layer type '%s'", word);
    suggest(word, names, TYPE_COUNT);
    return RN_INVALID;
}

static rn_status check_name(graph *self, const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

    if (!*name || name[strspn(name, allowed)] || strcmp(name, "input") == 0)
        return refuse("a name is made of letters, digits and '_.-', and is not 'input'");
    if (strlen(name) > MAX_NAME)
        return refuse("a name is longer than the limit of %d bytes", MAX_NAME);
    for (int i = 0; i < self->layer_count; i++)
        if (strcmp(self->layers[i].name, name) == 0)
            return refuse("that name is taken at %s", self->layers[i].line->origin);
    return self->layer_count < MAX_LAYERS ? RN_OK
                                          : refuse("more than the limit of %d layers", MAX_LAYERS);
}

/* Cuts "key=value" off the front of `*rest`. A value goes on past a blank that follows a comma. */
static rn_status next_pair(char **rest, const char **found_key, const char **found_value)
{
    char *key = *rest, *key_end = key + strcspn(key, "= \t");
    char *value = key_end + strspn(key_end, " \t"), *end;

    if (*value != '=')
        return refuse("expected key=value, not '%.*s'", (int)(key_end - key), key);
    value += 1 + strspn(value + 1, " \t");
    for (end = value + strcspn(value, " \t"); *end && end[-1] == ',';) {
        end += strspn(end, " \t");
        end += strcspn(end, " \t");
    }
    *rest = end + strspn(end, " \t");
    *key_end = *end = '\0';
    *found_key = lowercase(key);
    *found_value = value;
    return RN_OK;
}

static rn_status bind_words(graph *self, layer *layer, const char *words)
{
    const rn_layer_line *line = layer->line;
    const char *section = format(self, "model.%s.%s", line->section, line->name);
    const char *classes = format(self, "%lld", (long long)self->spec->classes);
    char *rest = format(self, "%s", words);
    name_list keys = {0}, values = {0};

    NEED(section && classes && rest);
    for (rest = trim(rest); *rest;) {
        const char *key, *value;

        TRY_IN(next_pair(&rest, &key, &value), "%s: %s", line->origin, section);
        EACH(earlier, keys)
            if (same(*earlier, key))
                return refuse("%s: %s: '%s' is given twice", line->origin, section, key);
        APPEND(&self->pool, keys, key);
        APPEND(&self->pool, values, strcasecmp(value, "classes") == 0 ? classes : value);
    }
    const rn_pairs pairs = {section, line->origin, keys.items, values.items, (int64_t)keys.count};

    return self->model->host->bind(self->model, layer->type->options, &pairs, layer->options);
}

rn_status append_layer(graph *self, const rn_layer_line *line, const char *name, const char *text)
{
    const size_t type_length = strcspn(text, " \t");
    layer fresh = {.name = name, .line = line, .inputs[1] = FROM_NOWHERE, .rate_factor = 1};

    TRY(blame(&fresh, check_name(self, name)));
    TRY(blame(&fresh, find_type(self, text, type_length, &fresh.type)));
    if (!(fresh.options = host_memory(self, fresh.type->options_size)))
        return RN_FAILED;
    TRY(bind_words(self, &fresh, text + type_length));
    TRY(blame(&fresh, find_source(self, ((plain_options *)fresh.options)->from, &fresh.inputs[0])));
    if (fresh.type->expand)
        return fresh.type->expand(self, &fresh);
    if (fresh.type->check)
        TRY(blame(&fresh, fresh.type->check(self, &fresh)));
    self->layers[self->layer_count++] = fresh;
    return RN_OK;
}

static rn_status check_all_read(graph *self)
{
    for (int i = 0; i < self->layer_count - 1; i++) {
        bool read = false;

        for (int later = i + 1; later < self->layer_count && !read; later++)
            read = self->layers[later].inputs[0] == i || self->layers[later].inputs[1] == i;
        if (!read)
            return blame(&self->layers[i], refuse("nothing reads its output"));
    }
    return RN_OK;
}

static rn_status set_rate_factor(graph *self, const char *setting)
{
    const char *colon = strrchr(setting, ':');
    char *end = NULL;
    const double factor = colon ? strtod(colon + 1, &end) : 0;
    module module;

    if (!colon || end == colon + 1 || *end || !(factor >= 0 && factor < 1e9))
        return refuse("expected a module and a factor, such as backbone:0.1, not '%s'", setting);
    const char *name = format(self, "%.*s", (int)strcspn(setting, " :"), setting);

    TRY(name ? find_module(self, name, &module) : RN_FAILED);
    for (int i = module.first; i <= module.last; i++)
        self->layers[i].rate_factor = factor;
    return RN_OK;
}

static rn_status freeze(graph *self, const char *name)
{
    module module;

    TRY(find_module(self, name, &module));
    for (int i = module.first; i <= module.last; i++)
        self->layers[i].frozen = true;
    return RN_OK;
}

static rn_status apply_each(graph *self, const char *key, rn_texts list,
                            rn_status (*apply)(graph *, const char *))
{
    for (int64_t i = 0; i < list.count; i++) {
        const rn_status status = apply(self, list.items[i]);

        if (status != RN_OK) {
            explain_context("%s", key);
            return status;
        }
    }
    return RN_OK;
}

rn_status define(graph *self)
{
    const rn_model_spec *spec = self->spec;

    if (!(self->layers = host_memory(self, MAX_LAYERS * sizeof(layer))))
        return RN_FAILED;
    for (int64_t i = 0; i < spec->layers.count; i++) {
        const rn_layer_line *line = &spec->layers.items[i];

        if (strcasecmp(line->text, "none") != 0)
            TRY(append_layer(self, line, line->name, line->text));
    }
    TRY(check_all_read(self));
    TRY(apply_each(self, "model.freeze", self->settings.freeze, freeze));
    return apply_each(self, "model.lr_factors", self->settings.lr_factors, set_rate_factor);
}

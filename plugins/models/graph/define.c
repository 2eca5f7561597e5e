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
    char *text = self->model->host->allocate(self->model, size);

    va_start(arguments, format);
    if (text)
        vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

rn_status blame(graph *self, const layer *layer, rn_status status)
{
    if (status != RN_OK)
        self->model->host->explain_context("%s: layer %s", layer->line->origin, layer->name);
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
    const char **names =
        self->model->host->allocate(self->model, 2 * (size_t)spec->line_count * sizeof *names);
    size_t count = 0;

    if (!names)
        return RN_FAILED;
    for (int i = 0; i < self->layer_count; i++)
        if (i == 0 || self->layers[i].line->module != self->layers[i - 1].line->module)
            names[count++] = self->layers[i].line->module;
    for (int i = 0; i < self->layer_count; i++)
        if (i == 0 || self->layers[i].line != self->layers[i - 1].line)
            names[count++] = self->layers[i].line->name;
    self->model->host->explain("there is no module or layer '%s'", name);
    self->model->host->suggest(name, names, count);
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
                    : strcmp(kind == LAYER ? layer->name : layer->line->module, name) == 0)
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
    const char *names[TYPE_COUNT];
    char word[64];

    snprintf(word, sizeof word, "%.*s", (int)length, text);
    for (int i = 0; i < TYPE_COUNT; i++)
        if (strcasecmp(names[i] = types[i]->name, word) == 0) {
            *type = types[i];
            return RN_OK;
        }
    self->model->host->explain("unknown layer type '%s'", word);
    self->model->host->suggest(word, names, TYPE_COUNT);
    return RN_INVALID;
}

static rn_status check_name(graph *self, const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

    if (!*name || name[strspn(name, allowed)] || strcmp(name, "input") == 0)
        return refuse(self, "a name is made of letters, digits and '_.-', and is not 'input'");
    if (strlen(name) > MAX_NAME)
        return refuse(self, "a name is longer than the limit of %d bytes", MAX_NAME);
    for (int i = 0; i < self->layer_count; i++)
        if (strcmp(self->layers[i].name, name) == 0)
            return refuse(self, "that name is taken at %s", self->layers[i].line->origin);
    return self->layer_count < MAX_LAYERS
               ? RN_OK
               : refuse(self, "more than the limit of %d layers", MAX_LAYERS);
}

rn_status append_layer(graph *self, const rn_layer_line *line, const char *name, const char *text)
{
    const size_t type_length = strcspn(text, " \t");
    layer fresh = {.name = name, .line = line, .inputs[1] = FROM_NOWHERE, .rate_factor = 1};

    TRY(blame(self, &fresh, check_name(self, name)));
    TRY(blame(self, &fresh, find_type(self, text, type_length, &fresh.type)));
    if (!(fresh.options = self->model->host->allocate(self->model, fresh.type->options_size)))
        return RN_FAILED;
    TRY(self->model->host->bind(self->model, fresh.type->options, line, text + type_length,
                                fresh.options));
    TRY(blame(self, &fresh,
              find_source(self, ((plain_options *)fresh.options)->from, &fresh.inputs[0])));
    if (fresh.type->expand)
        return fresh.type->expand(self, &fresh);
    if (fresh.type->check)
        TRY(blame(self, &fresh, fresh.type->check(self, &fresh)));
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
            return blame(self, &self->layers[i], refuse(self, "nothing reads its output"));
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
        return refuse(self, "expected a module and a factor, such as backbone:0.1, not '%s'",
                      setting);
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
            self->model->host->explain_context("%s", key);
            return status;
        }
    }
    return RN_OK;
}

rn_status define(graph *self)
{
    const rn_model_spec *spec = self->spec;

    if (!(self->layers = self->model->host->allocate(self->model, MAX_LAYERS * sizeof(layer))))
        return RN_FAILED;
    for (int64_t i = 0; i < spec->line_count; i++) {
        const rn_layer_line *line = &spec->lines[i];

        if (strcasecmp(line->text, "none") != 0)
            TRY(append_layer(self, line, line->name, line->text));
    }
    TRY(check_all_read(self));
    TRY(apply_each(self, "model.freeze", spec->freeze, freeze));
    return apply_each(self, "model.lr_factors", spec->lr_factors, set_rate_factor);
}

#include "core/run/network.h"

#include "core/base/machine.h"

#include <math.h>

enum { ROOM_TO_LOAD_MIB = 256 };

static void *host_allocate(rn_model *model, size_t bytes)
{
    void *memory = pool_alloc(&((network *)model)->config->pool, 1, bytes);

    if (!memory)
        explain("out of memory");
    return memory;
}

/* Cuts "key=value" off the front of `*rest`. A value goes on past a blank that follows a comma. */
static rn_status next_pair(char **rest, entry *pair)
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
    pair->key = lowercase(key);
    pair->text = value;
    return RN_OK;
}

static rn_status host_bind(rn_model *model, const rn_option *options, const rn_layer_line *line,
                           const char *words, void *state)
{
    network *self = (network *)model;
    pool *pool = &self->config->pool;
    const origin from = {line->origin, ".", 1};
    section layer = {pool_format(pool, "model.%s.%s", line->module, line->name), from, {0}};
    const char *classes = pool_format(pool, "%lld", (long long)self->spec.classes);
    char *rest = pool_format(pool, "%s", words);
    group unused;

    NEED(layer.name && classes && rest);
    for (rest = trim(rest); *rest;) {
        entry pair = {.origin = from};

        TRY_IN(next_pair(&rest, &pair), "%s: %s", from.place, layer.name);
        if (find_entry(&layer, pair.key))
            return refuse("%s: %s: '%s' is given twice", from.place, layer.name, pair.key);
        pair.text = strcasecmp(pair.text, "classes") == 0 ? classes : pair.text;
        TRY(put_entry(pool, &layer, pair));
    }
    return bind_section(pool, &self->config->listener, &layer, (schema[]){{options, state}, {0}},
                        &unused);
}

rn_status network_define(network *self, config *config, int64_t classes, bool trains)
{
    static const rn_model_host host = {explain, explain_context, host_allocate, host_bind, suggest};
    const module *module;

    TRY_IN(
        config_open_plugin(config, RN_KIND_MODEL, config->model.type, &module, &self->model.state),
        "model.type");
    self->config = config;
    self->calls = &module->model;
    self->model.host = &host;
    self->model.backend = &self->backend;
    self->spec = (rn_model_spec){.lines = config->layers.items,
                                 .line_count = (int64_t)config->layers.count,
                                 .classes = classes,
                                 .seed = config->run.seed,
                                 .trains = trains,
                                 .guard_batchnorm = config->model.guard_batchnorm,
                                 .fuse = config->model.fuse,
                                 .recompute = config->model.recompute,
                                 .recipe = &config->recipe,
                                 .freeze = config->model.freeze,
                                 .lr_factors = config->model.lr_factors};
    return self->calls->define(&self->model, &self->spec);
}

rn_status network_open_backend(network *self, const ranks *ranks)
{
    static const rn_backend_host host = {explain, free_host_memory};
    const run_settings *settings = &self->config->run;
    const module *module;

    /* A maths library that finds no room as it loads may go on trying for ever. */
    if (free_address_space() < ROOM_TO_LOAD_MIB * MIB)
        return refuse("out of memory: a back end needs %d MiB, and ulimit leaves %.0f",
                      ROOM_TO_LOAD_MIB, free_address_space() / MIB);
    TRY_IN(config_open_plugin(self->config, RN_KIND_BACKEND, settings->backend, &module,
                              &self->backend.state),
           "run.backend");
    self->backend.host = &host;
    self->backend.threads = settings->threads ? (int)settings->threads : share_of_processors(ranks);
    self->backend.local_rank = ranks->host.rank;
    self->backend.local_ranks = ranks->host.size;
    TRY_IN(module->backend.open(&self->backend), "back end '%s'", settings->backend);
    self->close_backend = module->backend.close;
    return RN_OK;
}

rn_status network_plan(network *self, const rn_tensor *input, rn_pass pass)
{
    const double largest = self->footprint.activations;

    TRY(self->calls->plan(&self->model, input, pass, &self->footprint));
    self->footprint.activations = fmax(self->footprint.activations, largest);
    return RN_OK;
}

rn_status network_allocate(network *self, const rn_group *host, double other_bytes)
{
    enum { WEIGHTS, STATE, BATCHES, PARTS };
    const bool on_host = self->backend.device == RN_HOST;
    /* Measured before the sum, so before any rank has taken its share. */
    const double available = (double)self->backend.ops.available(&self->backend);
    double need[PARTS] = {self->footprint.weights, self->footprint.training_state,
                          self->footprint.activations + (on_host ? other_bytes : 0)};

    if (on_host)
        rn_reduce(host, need, PARTS, RN_F64, RN_SUM);
    const double total = need[WEIGHTS] + need[STATE] + need[BATCHES];

    if (total > available)
        return refuse("the model is too large for memory: it needs %.0f MiB (%.0f for weights, "
                      "%.0f for gradients and the optimizer, %.0f for batches and activations) and "
                      "%.0f MiB is free; use %s",
                      total / MIB, need[WEIGHTS] / MIB, need[STATE] / MIB, need[BATCHES] / MIB,
                      available / MIB,
                      total - need[BATCHES] > available
                          ? "smaller layers, or [parallel] on more hosts"
                          : "a smaller train.batch, with train.accumulate");
    return self->calls->allocate(&self->model);
}

void network_close(network *self)
{
    if (self->calls)
        self->calls->destroy(&self->model);
    if (self->close_backend)
        self->close_backend(&self->backend);
}

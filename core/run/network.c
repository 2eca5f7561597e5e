#include "core/run/network.h"

#include "core/base/machine.h"

#include <math.h>

enum { ROOM_TO_LOAD_MIB = 256 };

static rn_status host_bind(rn_model *model, const rn_option *options, const rn_pairs *pairs,
                           void *state)
{
    config *config = ((network *)model)->config;
    const origin from = {pairs->origin, ".", 1};
    section written = {pairs->section, from, {0}};
    group unused;

    for (int64_t i = 0; i < pairs->count; i++)
        TRY(put_entry(&config->pool, &written, (entry){pairs->keys[i], pairs->values[i], from}));
    return bind_section(&config->pool, &config->listener, &written,
                        (schema[]){{options, state}, {0}}, &unused);
}

static void host_tell(rn_model *model, int32_t level, const char *text)
{
    tell(&((network *)model)->config->listener, level, "%s", text);
}

rn_status network_define(network *self, config *config, int64_t classes, bool trains)
{
    static const rn_model_host host = {reason_buffer, host_bind, host_tell};

    self->config = config;
    self->calls = config->engine.descriptor;
    self->model = (rn_model){&host, config->engine.state, &self->backend};
    self->spec = (rn_model_spec){.layers = {config->layers.items, (int64_t)config->layers.count},
                                 .blocks = {config->blocks.items, (int64_t)config->blocks.count},
                                 .classes = classes,
                                 .seed = config->run.seed,
                                 .trains = trains,
                                 .instances = &config->instances,
                                 .info = config->info};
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
    const rn_backend_descriptor *calls = module->table;

    TRY_IN(calls->open(&self->backend), "back end '%s'", settings->backend);
    self->close_backend = calls->close;
    return RN_OK;
}

rn_status network_plan(network *self, const rn_tensor *input, rn_pass pass)
{
    const double largest = self->footprint.activations;

    TRY(self->calls->plan(&self->model, input, pass, &self->footprint));
    self->footprint.activations = fmax(self->footprint.activations, largest);
    return RN_OK;
}

static rn_status list_weights(network *self)
{
    const rn_named_tensor *tensor;

    for (int64_t i = 0; (tensor = self->calls->tensor(&self->model, i)); i++)
        if (tensor->role != RN_OPTIMIZER_STATE && !tensor->placement.elsewhere) {
            const rn_weight public = {.size = sizeof public,
                                      .name = tensor->name,
                                      .value = &tensor->value,
                                      .gradient = tensor->gradient.data ? &tensor->gradient : NULL,
                                      .is_buffer = tensor->role == RN_BUFFER,
                                      .is_copy = tensor->placement.is_copy};

            APPEND(&self->config->pool, self->weights,
                   (rn_held_weight){.public = public, .tensor = tensor});
        }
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
    TRY(self->calls->allocate(&self->model));
    self->is_allocated = true;
    return list_weights(self);
}

void network_close(network *self)
{
    if (self->calls)
        self->calls->destroy(&self->model);
    if (self->close_backend)
        self->close_backend(&self->backend);
}

rn_status initialize_weights(network *self)
{
    const rn_named_tensor *tensor;

    for (int64_t i = 0; (tensor = self->calls->tensor(&self->model, i)); i++)
        if (tensor->role != RN_OPTIMIZER_STATE)
            TRY(self->calls->initialize(&self->model, i));
    return RN_OK;
}

static uint64_t enter_model(network *self)
{
    self->is_running = true;
    return ticks_now();
}

static rn_status leave_model(network *self, uint64_t entered, rn_status status)
{
    self->is_running = false;
    self->ticks += ticks_now() - entered;
    return status;
}

rn_status network_forward(network *self, const rn_tensor *input, rn_pass pass, rn_tensor *logits)
{
    const uint64_t entered = enter_model(self);

    pass.is_settled |= self->is_loaded && !self->has_lent_weights;
    self->pass = pass;
    return leave_model(self, entered, self->calls->forward(&self->model, input, pass, logits));
}

rn_status network_backward(network *self, rn_tensor *batch_gradient)
{
    const uint64_t entered = enter_model(self);

    return leave_model(self, entered, self->calls->backward(&self->model, batch_gradient));
}

rn_status network_update(network *self, double rate, double momentum, int64_t number)
{
    const uint64_t entered = enter_model(self);

    return leave_model(self, entered, self->calls->update(&self->model, rate, momentum, number));
}

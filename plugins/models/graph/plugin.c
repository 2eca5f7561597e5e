/* The engine as the core sees it. */
#include "onnx/translate.h"
#include "parallel/parallel.h"

#include <math.h>
#include <stdlib.h>

static rn_status graph_define(rn_model *model, const rn_model_spec *spec)
{
    graph *self = rn_state(model);

    share_reasons(model->host->reason_buffer);
    self->model = model;
    self->backend = model->backend;
    self->spec = spec;
    return define(self);
}

static rn_status graph_build(rn_model *model, const rn_tensor *input)
{
    graph *self = rn_state(model);

    if (!self->layer_count)
        return refuse("the model has no layers: write them in [model.backbone] and "
                      "[model.cls_head], or name a base such as runner://models/small.ini");
    self->parameters =
        host_memory(self, (size_t)self->layer_count * MAX_PARAMETERS * sizeof(parameter *));
    self->attachments = host_memory(self, MAX_ATTACHMENTS * sizeof(attachment));
    if (!self->parameters || !self->attachments)
        return RN_FAILED;
    TRY(form_teams(self));
    TRY(compile(self, false));
    TRY(infer_shapes(self, input, true));
    TRY(cut_into_stages(self));
    self->stale = true;
    TRY(lay_out_parameters(self));
    return check_class_weights(self);
}

static rn_status graph_plan(rn_model *model, const rn_tensor *input, rn_pass pass,
                            rn_footprint *footprint)
{
    graph *self = rn_state(model);

    for (int place = 0; place < self->spec->layout->grid_size; place++)
        self->grid_samples[place] = input->shape[0];
    self->most_splits = MAX(self->most_splits, pass.splits);
    TRY(plan(self, input, pass));
    *footprint = (rn_footprint){
        .weights = (double)self->ends[FIXED] * sizeof(float),
        .training_state = (double)self->ends[SHARDED] * sizeof(float) * (1 + moment_count(self)),
        .activations = (double)self->planned_bytes,
    };
    return RN_OK;
}

static rn_status graph_check_batch(rn_model *model, const rn_tensor *input, rn_pass pass)
{
    return check_norms(rn_state(model), input, pass.splits);
}

static rn_status graph_check_unloaded(rn_model *model, const rn_named_tensor *weight,
                                      const char *why)
{
    const graph *self = rn_state(model);

    if (!((const parameter *)weight)->never_changes || self->settings.freeze_random)
        return RN_OK;
    return refuse("%s would never be trained, and %s; take it out of model.freeze (or give it a "
                  "rate in model.lr_factors), or set model.freeze_random = yes if that is meant",
                  weight->name, why);
}

static rn_status graph_check_start(rn_model *model, bool loads_weights)
{
    const graph *self = rn_state(model);
    bool learns = false, freezes = false;

    for (int i = 0; i < self->parameter_count; i++) {
        const parameter *each = self->parameters[i];

        learns |= each->shown.role == RN_PARAMETER && !each->never_changes;
        freezes |= each->never_changes;
        if (!loads_weights)
            TRY(graph_check_unloaded(model, &each->shown, "model.init names no weights to load"));
    }
    if (self->settings.freeze.count && !freezes)
        return refuse("model.freeze names no layer that has weights, so everything would be "
                      "trained; it freezes the layers that it names, and not those before them");
    return learns ? RN_OK
                  : refuse("there is nothing to train: model.lr_factors leaves no layer a rate");
}

static void graph_log_scores(rn_model *model, const float *logits, double *log_scores)
{
    const int64_t classes = ((const graph *)rn_state(model))->spec->classes;
    double highest = logits[0], total = 0;

    for (int64_t c = 1; c < classes; c++)
        highest = MAX(highest, logits[c]);
    for (int64_t c = 0; c < classes; c++)
        total += exp(logits[c] - highest);
    total = log(total);
    for (int64_t c = 0; c < classes; c++)
        log_scores[c] = logits[c] - highest - total;
}

static bool rate_follows_batch(const void *state)
{
    return ((const settings *)state)->recipe.optimizer == RN_SGD;
}

static rn_status graph_allocate(rn_model *model)
{
    graph *self = rn_state(model);

    TRY(allocate_parameters(self));
    TRY(allocate_optimizer(self));
    TRY(allocate_splits(self));
    TRY(upload_class_weights(self));
    TRY(link_teams(self));
    return fit_arena(self);
}

static void graph_initialize(rn_model *model, int64_t position)
{
    graph *self = rn_state(model);

    initialize(self, self->parameters[position]);
}

static void graph_destroy(rn_model *model)
{
    graph *self = rn_state(model);
    void *taken[] = {self->weights,    self->gradients,       self->moments[0],
                     self->moments[1], self->class_weights,   self->health,
                     self->arena,      self->split_statistics};

    for (size_t i = 0; i < sizeof taken / sizeof taken[0]; i++)
        if (taken[i])
            BACKEND(self, release, taken[i]);
    free(self->nodes);
    pool_free(&self->pool);
}

static rn_status graph_forward(rn_model *model, const rn_tensor *batch, rn_pass pass,
                               rn_tensor *logits)
{
    return forward(rn_state(model), batch, pass, logits);
}

static rn_status graph_loss(rn_model *model, const int32_t *labels, const float *targets,
                            double gradient_scale, rn_tensor *loss)
{
    graph *self = rn_state(model);

    *loss = rn_vector(&self->health->loss, RN_F32, 1);
    loss->device = self->backend->device;
    return measure_loss(self, labels, targets, gradient_scale);
}

static rn_status graph_backward(rn_model *model)
{
    return backward(rn_state(model));
}

static void graph_update(rn_model *model, double rate, int64_t number)
{
    update(rn_state(model), rate, number);
}

static rn_status graph_bad_step(rn_model *model, int64_t *step)
{
    const graph *self = rn_state(model);

    TRY(BACKEND(self, download, step, &self->health->bad_step, sizeof *step));
    int64_t negated = *step ? -*step : INT64_MIN; /* so that the maximum is the earliest */

    rn_reduce(&self->world.group, &negated, 1, RN_I64, RN_MAX);
    *step = negated == INT64_MIN ? 0 : -negated;
    return RN_OK;
}

static const rn_named_tensor *graph_tensor(rn_model *model, int64_t position)
{
    const graph *self = rn_state(model);

    if (position < self->parameter_count)
        return &self->parameters[position]->shown;
    position -= self->parameter_count;
    return position < self->state_count ? &self->optimizer_state[position] : NULL;
}

static bool graph_report(rn_model *model, int64_t position, rn_layer_report *report)
{
    const graph *self = rn_state(model);

    if (position + 1 >= self->node_count)
        return false;
    const node *node = &self->nodes[position + 1];
    const layer *layer = node->layer;

    *report = (rn_layer_report){
        .name = node->attachment ? node->attachment->name : layer->name,
        .type = node->label,
        .output = view_of(self, node, NULL, RN_F32),
        .forward_flops = node->needs.flops,
        .backward_flops = node->needs.flops * (is_trained(node) + node->in[0]->out.needs_gradient),
        .forward_seconds = node->forward_seconds,
        .backward_seconds = node->backward_seconds,
    };
    for (int i = 0; i < parameters_in(node); i++)
        if (layer->parameters[i]->shown.role == RN_PARAMETER)
            report->parameters += rn_elements(&layer->parameters[i]->shown.value);
    return true;
}

static void graph_profile(rn_model *model, bool on)
{
    ((graph *)rn_state(model))->profiling = on;
}

static rn_status graph_attach(rn_model *model, const char *name, int32_t position, rn_tap *call,
                              void *context, int64_t *handle)
{
    graph *self = rn_state(model);
    attachment fresh = {
        .name = format(self, "%s", name), .position = position, .call = call, .context = context};

    TRY(fresh.name ? find_module(self, name, &fresh.module) : RN_FAILED);
    if (position != RN_FORWARD_PRE &&
        self->layers[fresh.module.first].stage != self->layers[fresh.module.last].stage)
        return refuse("'%s' spans stages of the pipeline, so no rank has both its input and its "
                      "output; attach to a smaller module, or set parallel.cuts",
                      name);
    if (self->attachment_count == MAX_ATTACHMENTS)
        return refuse("more than the limit of %d module hooks", MAX_ATTACHMENTS);
    *handle = fresh.handle = ++self->last_handle;
    self->attachments[self->attachment_count++] = fresh;
    self->stale = true;
    return RN_OK;
}

static void graph_detach(rn_model *model, int64_t handle)
{
    graph *self = rn_state(model);

    for (int i = 0; i < self->attachment_count; i++)
        if (self->attachments[i].handle == handle)
            self->attachments[i].detached = self->stale = true;
}

static void graph_send_bytes_to(rn_model *model, int64_t handle)
{
    graph *self = rn_state(model);

    self->bytes_handle = handle > 0 ? handle : -1;
    self->stale = true;
}

static const char *graph_layer_type(int64_t position, const char **summary,
                                    const rn_option **schema)
{
    const layer_type *type = layer_type_at(position);

    if (!type)
        return NULL;
    *summary = type->summary;
    *schema = type->options;
    return type->name;
}

RN_MODEL(graph, .summary = "Networks defined layer by layer in the config.",
         .joining = {joined_keys, key_dependencies, check_keys},
         .rate_follows_batch = rate_follows_batch, .check_start = graph_check_start,
         .check_unloaded = graph_check_unloaded, .log_scores = graph_log_scores,
         .define = graph_define, .build = graph_build, .plan = graph_plan,
         .check_batch = graph_check_batch, .allocate = graph_allocate,
         .initialize = graph_initialize, .destroy = graph_destroy, .forward = graph_forward,
         .loss = graph_loss, .backward = graph_backward, .update = graph_update,
         .bad_step = graph_bad_step, .tensor = graph_tensor, .report = graph_report,
         .profile = graph_profile, .attach = graph_attach, .detach = graph_detach,
         .send_bytes_to = graph_send_bytes_to, .write_onnx = write_onnx,
         .layer_type = graph_layer_type);

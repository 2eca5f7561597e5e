/* The engine as the core sees it. Only this file knows all of its parts:
 *
 *   definition/   a config's lines and blocks become layers, whose types are in layers/
 *   nodes/        layers and module hooks become nodes, and neighbours are fused
 *   running/      the nodes' memory is planned for each shape of batch, and they run
 *   learning/     the weights, the loss and the optimizer
 *   int8/         layers that multiply bytes, and making a model of them
 *   parallel/     what several ranks must do together
 *   onnx/         export */
#include "int8/int8.h"
#include "layers/layers.h"
#include "learning/loss.h"
#include "learning/optimizer.h"
#include "outline.h"
#include "parallel/sharded_linear.h"
#include "parallel/stages.h"
#include "plugins/operations/standardize.h"
#include "running/execute.h"

typedef struct engine {
    settings settings; /* first, where the core stores the joined keys */
    pool pool;
    device device;
    definition layers;
    groups groups;
    weights weights;
    optimizer optimizer;
    loss loss;
    schedule schedule;
    rn_layer_info *outline;
    bool profiling;
} engine;

static rn_status define_model(rn_model *model, const rn_model_spec *spec)
{
    engine *self = rn_state(model);
    const settings *settings = &self->settings;

    share_reasons(model->host->reason_buffer);
    self->device = (device){.pool = &self->pool, .model = model, .backend = model->backend};
    self->layers = (definition){.pool = &self->pool, .model = model, .spec = spec};
    self->optimizer = (optimizer){
        .recipe = &settings->recipe, .weights = &self->weights, .groups = &self->groups};
    self->loss = (loss){.recipe = &settings->recipe, .classes = spec->classes};
    self->schedule = (schedule){.layers = &self->layers, .settings = settings};
    self->schedule.pass = (pass){.seed = spec->seed,
                                 .guard_batchnorm = settings->guard_batchnorm,
                                 .device = &self->device,
                                 .groups = &self->groups};
    TRY(define(&self->layers));
    TRY(spread_drop_path(&self->layers, settings->drop_path));
    return set_rates(&self->layers, settings);
}

static rn_status build(rn_model *model, const rn_tensor *input)
{
    engine *self = rn_state(model);
    definition *layers = &self->layers;
    schedule *schedule = &self->schedule;
    const rn_layout *layout = layers->spec->layout;

    if (!layers->count)
        return refuse("the model has no layers: write them in [model.backbone] and "
                      "[model.cls_head], or name a base such as runner://models/small.ini");
    TRY(form_groups(&self->groups, layout, &self->device));
    NEED(schedule->pass.grid_samples = NEW(&self->pool, layout->grid_size, int64_t));
    schedule->graph.stage = layout->stage;
    TRY(compile(&schedule->graph, layers, &schedule->hooks));
    TRY(build_layers(&schedule->graph, layers, input));
    shard_layers(layers, &schedule->pass);
    TRY(cut_into_stages(layers, &schedule->graph, layout));
    if (layers->spec->classes)
        mark_head(layers);
    TRY(adopt_stored_int8(layers));
    TRY(lay_out_weights(&self->weights, layers, &self->groups));
    TRY(outline_layers(layers, &self->outline));
    if (layers->spec->trains)
        TRY(open_optimizer(&self->optimizer, &self->pool, layers->spec->instances));
    return open_loss(&self->loss, &self->pool, layers->spec);
}

static rn_status plan(rn_model *model, const rn_tensor *input, rn_pass request,
                      rn_footprint *footprint)
{
    engine *self = rn_state(model);
    weights *weights = &self->weights;
    const double copies_in_training = 1 + (double)self->optimizer.state_names.count;

    for (int place = 0; place < self->groups.layout->grid_size; place++)
        self->schedule.pass.grid_samples[place] = input->shape[0];
    self->schedule.loss_has_kernel = has_loss_kernel(&self->loss, &self->device);
    weights->most_splits = MAX(weights->most_splits, request.splits);
    TRY(plan_batch(&self->schedule, input, request));
    *footprint = (rn_footprint){
        .weights = (double)weights->ends[FIXED] * sizeof(float),
        .training_state = (double)weights->ends[SHARDED] * sizeof(float) * copies_in_training,
        .activations = (double)self->schedule.step_bytes,
    };
    return RN_OK;
}

static rn_status check_batch(rn_model *model, const rn_tensor *input, rn_pass request)
{
    return check_batches(&((engine *)rn_state(model))->schedule, input, request);
}

static rn_status check_unloaded(rn_model *model, const rn_named_tensor *weight, const char *why)
{
    return check_may_stay_random(rn_state(model), (const parameter *)weight, why);
}

static rn_status check_start(rn_model *model, bool loads_weights)
{
    const engine *self = rn_state(model);

    return check_frozen(&self->settings, &self->weights, loads_weights);
}

static rn_status allocate(rn_model *model)
{
    engine *self = rn_state(model);

    TRY(allocate_weights(&self->weights, &self->layers, &self->device));
    TRY(allocate_optimizer(&self->optimizer, &self->device));
    TRY(allocate_loss(&self->loss, &self->device));
    if (self->layers.spec->trains)
        TRY(link_groups(&self->groups));
    return fit_arena(&self->schedule);
}

static rn_status initialize_tensor(rn_model *model, int64_t position)
{
    engine *self = rn_state(model);

    return initialize(&self->device, self->layers.spec->seed,
                      self->weights.parameters.items[position]);
}

static void destroy(rn_model *model)
{
    engine *self = rn_state(model);

    release_prepared(&self->schedule);
    close_device(&self->device);
    free_graph(&self->schedule.graph);
    pool_free(&self->pool);
}

/* ---- A step ---- */

static rn_status run_as_in_training(engine *self)
{
    const rn_pass *request = &self->schedule.pass.request;

    if (request->is_further) {
        finish_sums(&self->groups);
        TRY(set_statistics_aside(&self->weights, &self->device));
    }
    if (request->restart_splits && request->splits > 1)
        restart_splits(&self->layers, &self->device, request->splits);
    TRY(run_forward(&self->schedule, self->profiling));
    if (request->is_further)
        put_statistics_back(&self->weights, &self->device);
    else
        TRY(average_buffers(&self->weights, &self->schedule.pass));
    if (request->purpose == RN_REHEARSE)
        finish_sums(&self->groups);
    return RN_OK;
}

static rn_status forward(rn_model *model, const rn_tensor *batch, rn_pass request,
                         rn_tensor *logits)
{
    engine *self = rn_state(model);
    schedule *schedule = &self->schedule;

    if (request.splits > MAX(1, self->weights.most_splits))
        return fail("a hook now plans %d splits, more than it did before the run",
                    (int)request.splits);
    rn_share(&self->groups.grid.ranks, batch->shape[0], schedule->pass.grid_samples);
    TRY(plan_batch(schedule, batch, request));
    TRY(fit_arena(schedule));
    TRY(place_prepared(schedule));
    if (request.purpose == RN_LEARN && !request.is_further)
        self->loss.step = request.step;
    TRY(schedule->pass.training ? run_as_in_training(self)
                                : run_forward(schedule, self->profiling));
    shape output = last_node(&schedule->graph)->shape;

    output.extent.n = has_logits(&schedule->graph) ? batch->shape[0] : 0;
    *logits =
        view_of_shape(&output, output.extent.n ? logits_of(schedule) : (void *)schedule->arena,
                      RN_F32, model->backend->device);
    return check_groups(&self->groups);
}

static rn_status features(rn_model *model, rn_tensor *features)
{
    const schedule *schedule = &((const engine *)rn_state(model))->schedule;
    const node *source = features_node(&schedule->graph);

    if (schedule->pass.training || layout_of(&schedule->pass)->micro_batches > 1)
        return fail("features are kept only in an evaluation without a pipeline");
    if (source->shape.form != ROW)
        return refuse(
            "the model's last weights read a map or tokens, so it has no vector of features");
    *features = view_of(&schedule->pass, source, data_of(&schedule->pass, source), RN_F32);
    return RN_OK;
}

static rn_status find_loss(rn_model *model, const rn_loss_request *request, rn_tensor *loss)
{
    engine *self = rn_state(model);
    float *value;

    TRY(measure_loss(&self->loss, &self->schedule, request, &value));
    *loss = rn_vector(value, RN_F32, 1);
    loss->device = model->backend->device;
    return RN_OK;
}

static rn_status backward(rn_model *model, rn_tensor *batch_gradient)
{
    engine *self = rn_state(model);
    const pass *pass = &self->schedule.pass;
    const node *batch = self->schedule.graph.items;

    if (pass->learns) {
        gradient_sums sums = begin_gradient_sums(&self->weights, pass);

        TRY(run_backward(&self->schedule, &sums, self->profiling));
        finish_gradient_sums(&sums);
    } else {
        TRY(run_backward(&self->schedule, NULL, self->profiling));
        finish_sums(&self->groups);
    }
    if (batch->needs_gradient)
        *batch_gradient =
            view_of(pass, batch,
                    batch->shape.extent.n ? gradient_of(pass, batch) : (void *)self->schedule.arena,
                    RN_F32);
    return check_groups(&self->groups);
}

static rn_status update(rn_model *model, double rate, double momentum, int64_t number)
{
    engine *self = rn_state(model);
    const rn_update update = {.rate = rate,
                              .momentum = momentum,
                              .number = number,
                              .step = self->loss.step,
                              .health = self->loss.health};

    TRY(step_optimizer(&self->optimizer, &self->device, update));
    return check_groups(&self->groups);
}

static rn_status bad_step(rn_model *model, int64_t *step)
{
    const engine *self = rn_state(model);

    TRY(BACKEND(&self->device, download, step, &self->loss.health->bad_step, sizeof *step));
    int64_t negated = *step ? -*step : INT64_MIN; /* so that the maximum is the earliest */

    rn_reduce(&self->groups.world.ranks, &negated, 1, RN_I64, RN_MAX);
    *step = negated == INT64_MIN ? 0 : -negated;
    return RN_OK;
}

static void log_scores(rn_model *model, const float *logits, double *log_scores)
{
    find_log_scores(&((const engine *)rn_state(model))->loss, logits, log_scores);
}

static rn_status logits_for(rn_model *model, const double *log_scores, float *logits)
{
    return find_logits(&((const engine *)rn_state(model))->loss, log_scores, logits);
}

static rn_status make_int8(rn_model *model, const rn_int8_request *request, rn_int8_result *result)
{
    engine *self = rn_state(model);

    return quantize(&self->layers, &self->schedule, forward, request, result);
}

/* ---- For hooks ---- */

static const rn_layer_info *layer_at(rn_model *model, int64_t number)
{
    const engine *self = rn_state(model);

    if (number < 0 || number >= self->layers.count)
        return NULL;
    self->outline[number].is_hooked = hook_at(&self->schedule.hooks, (int)number) != NULL;
    self->outline[number].is_paused = self->layers.items[number].is_paused;
    return &self->outline[number];
}

static rn_status find_layers(rn_model *model, const char *name, rn_span *numbers)
{
    layer_range range;

    TRY(find_range(&((const engine *)rn_state(model))->layers, name, &range));
    *numbers = (rn_span){range.first, range.last - range.first + 1};
    return RN_OK;
}

static void freeze(rn_model *model, int64_t number, bool frozen)
{
    engine *self = rn_state(model);

    if (self->layers.items[number].is_paused == frozen)
        return;
    pause_layer(&self->layers.items[number], &self->device, frozen);
    self->schedule.is_compiled = false;
}

static void restart(rn_model *model, int64_t updates)
{
    engine *self = rn_state(model);

    restart_optimizer(&self->optimizer, &self->device, updates);
}

static rn_status plan_late_start(rn_model *model, int64_t start, const rn_tensor *batch,
                                 rn_tensor *values)
{
    const engine *self = rn_state(model);

    return plan_start(&self->schedule, self->outline, (int)start, batch, values);
}

static rn_status attach_hook(rn_model *model, const char *name, int32_t position,
                             rn_module_hook *call, void *context, int64_t *handle)
{
    engine *self = rn_state(model);
    attachment fresh = {.name = name, .position = position, .call = call, .context = context};

    TRY(attach(&self->schedule.hooks, &self->layers, &fresh));
    *handle = fresh.handle;
    self->schedule.is_compiled = false;
    return RN_OK;
}

static void detach_hook(rn_model *model, int64_t handle)
{
    engine *self = rn_state(model);

    detach(&self->schedule.hooks, handle);
    self->schedule.is_compiled = false;
}

static void send_bytes_to(rn_model *model, int64_t handle)
{
    engine *self = rn_state(model);

    self->schedule.hooks.bytes_handle = handle > 0 ? handle : -1;
    self->schedule.is_compiled = false;
}

static rn_status blend_tensors(rn_model *model, const rn_tensor *y, double a, const rn_tensor *x,
                               double b)
{
    engine *self = rn_state(model);

    return blend(&self->device, y->data, (float)a, x->data, (float)b, rn_elements(y));
}

static rn_status standardize(rn_model *model, const rn_tensor *to, const rn_tensor *bytes,
                             int64_t axis, const rn_tensor *mean, const rn_tensor *std)
{
    const int64_t channels = to->shape[axis], inner = channels > 1 ? to->strides[axis] : 1;
    const rn_standardize op = {rn_elements(to) / channels / inner,
                               channels,
                               inner,
                               bytes->data,
                               mean->data,
                               std->data,
                               {to->data}};

    return run_operation(&((engine *)rn_state(model))->device, &rn_standardize_operation, &op);
}

/* ---- What it says of itself ---- */

static const rn_named_tensor *tensor_at(rn_model *model, int64_t position)
{
    const engine *self = rn_state(model);
    const named_tensors *moments = &self->optimizer.state, *splits = &self->weights.split_tensors;
    size_t at = (size_t)position;

    if (at < self->weights.parameters.count)
        return &self->weights.parameters.items[at]->tensor;
    at -= self->weights.parameters.count;
    if (at < moments->count)
        return &moments->items[at];
    at -= moments->count;
    return at < splits->count ? &splits->items[at] : NULL;
}

static bool report(rn_model *model, int64_t position, rn_layer_report *report)
{
    const schedule *schedule = &((const engine *)rn_state(model))->schedule;

    if (position + 1 >= schedule->graph.count)
        return false;
    const node *node = &schedule->graph.items[position + 1];

    *report = (rn_layer_report){
        .name = node->attachment ? node->attachment->name : node->layer->name,
        .type = node->label,
        .output = view_of(&schedule->pass, node, NULL, RN_F32),
        .forward_flops = node->needs.flops,
        .backward_flops =
            node->needs.flops * (learns_in(&schedule->pass, node) + node->in[0]->needs_gradient),
        .forward_seconds = node->forward_seconds,
        .backward_seconds = node->backward_seconds,
    };
    EACH_PARAMETER(each, node)
        if ((*each)->tensor.role == RN_PARAMETER)
            report->parameters += rn_elements(&(*each)->tensor.value);
    return true;
}

static void profile(rn_model *model, bool on)
{
    ((engine *)rn_state(model))->profiling = on;
}

static rn_status export_onnx(rn_model *model, const rn_onnx_request *request, FILE *out)
{
    engine *self = rn_state(model);

    self->schedule.is_compiled = false;
    return write_onnx(&self->layers, &self->schedule.hooks, self->loss.plugin, request, out);
}

static const char *describe_type(int64_t position, const char **summary, const rn_option **options)
{
    static _Thread_local schema latest;
    const layer_type *type = layer_type_at(position);

    if (!type)
        return NULL;
    *summary = type->summary;
    latest = schema_of(type);
    *options = latest.options;
    return type->name;
}

RN_MODEL(graph, sizeof(engine), .summary = "Networks defined layer by layer in the config.",
         .joining = {joined_keys, key_dependencies, check_keys, plugin_keys},
         .define = define_model, .build = build, .plan = plan, .check_batch = check_batch,
         .check_start = check_start, .check_unloaded = check_unloaded, .allocate = allocate,
         .initialize = initialize_tensor, .destroy = destroy, .forward = forward,
         .features = features, .loss = find_loss, .backward = backward, .update = update,
         .bad_step = bad_step, .log_scores = log_scores, .logits_for = logits_for,
         .layer = layer_at, .find_layers = find_layers, .freeze = freeze,
         .restart_optimizer = restart, .plan_start = plan_late_start, .tensor = tensor_at,
         .report = report, .profile = profile, .attach = attach_hook, .detach = detach_hook,
         .send_bytes_to = send_bytes_to, .blend = blend_tensors, .standardize = standardize,
         .write_onnx = export_onnx, .quantize = make_int8, .layer_type = describe_type);

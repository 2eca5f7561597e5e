/* Sets a job up, in an order that finds every fault it can before the first step. */
#include "core/run/run.h"

#include "core/base/files.h"
#include "core/run/targets.h"

#include <math.h>
#include <stdlib.h>

#define MAX_EPOCH_SAMPLES INT64_C(1000000000000)

int64_t eval_batch(const run *self)
{
    const train_settings *train = &self->config.train;
    /* The loader holds every view of a batch, and a clip may have dozens. */
    const int64_t views = self->info.batch_axes == 5 ? MAX(1, self->views.count) : 1;

    return train->eval_batch ? train->eval_batch : MAX(1, train->batch / views);
}

feed feed_for(run *self, int32_t phase)
{
    const bool wrapped = phase == RN_TEST && self->views.count;
    const int workers = self->source.workers;

    return (feed){.source = &self->source,
                  .split = phase,
                  .seed = self->config.run.seed,
                  .augment = phase == RN_TRAIN,
                  .shuffle = phase == RN_TRAIN && self->config.train.shuffle,
                  .skips = self->source.skips,
                  .sampler = phase == RN_TRAIN ? self->sampler : NULL,
                  .length =
                      phase == RN_TRAIN ? self->info.epoch_samples : self->info.samples[phase],
                  .epoch = self->progress.at.pass,
                  .views = wrapped ? self->views.items : NULL,
                  .view_count = wrapped ? self->views.count : 1,
                  .workers = workers ? workers : self->network.backend.threads};
}

static bool learns(const run *self)
{
    return self->job.kind != RN_JOB_TEST && self->job.kind != RN_JOB_PREDICT;
}

/* The other jobs look at a config or a checkpoint as one process would, whatever its layout. */
static bool is_shared(const run *self)
{
    return self->job.kind != RN_JOB_PREDICT && self->job.kind != RN_JOB_PLAN && !self->job.parent;
}

static void describe_ranks(run *self)
{
    const rn_layout *layout = &self->ranks.layout;

    self->info.rank = layout->world.rank;
    self->info.world_size = layout->world.size;
    self->info.leads = leads(&self->ranks);
    self->info.scores = layout->stage == layout->stages - 1;
}

static rn_status join_ranks(run *self)
{
    if ((self->job.inputs.count || self->job.awaits_inputs) && launched_ranks() > 1)
        return refuse("%d ranks were launched, and predicting takes one process", launched_ranks());
    if (is_shared(self))
        TRY(ranks_join(&self->ranks, &self->config.pool, self->job.config.plugin_dirs));
    describe_ranks(self);
    return RN_OK;
}

/* Each host may have a copy of the data. */
static rn_status check_same_data(run *self)
{
    uint64_t mine = 0, leaders;

    for (int split = 0; split < RN_SPLITS; split++)
        mine = rn_scramble(mine ^ self->source.splits[split].fingerprint);
    leaders = mine;
    rn_broadcast(&self->ranks.layout.world, &leaders, sizeof leaders, self->ranks.leader);
    return agree(&self->ranks, mine == leaders
                                   ? RN_OK
                                   : fail("rank %d has other samples or classes than rank %d",
                                          self->info.rank, self->ranks.leader));
}

/* The user's, or else the one that the model in job.weights holds. */
static rn_status load_config(run *self)
{
    rn_store *store = &self->store;
    config_request request = self->job.config;
    const char *given = self->job.weights;

    request.listener = (listener){hear, &self->messages};
    request.read_stored = store->calls->read_stored_config;
    request.store = store;
    store->job = (rn_store_job){.resume = self->job.resume, .resume_from = self->job.resume_from};
    TRY(config_begin(&self->config, &request));
    if (given)
        TRY(store->calls->load(store, given));
    if (given && !request.path) {
        request.path = store->loaded.path;
        TRY(store->calls->model_as_config(store, self->job.tta, &request.text));
        if (self->job.kind == RN_JOB_TEST && is_folder(given))
            TRY(store->calls->add_data_of_run(store, given, self->job.has_own_data, &request.text));
        return config_load(&self->config, &request);
    }
    TRY(config_load(&self->config, &request));
    return store->calls->follow_moved_run(store, setting_of(&self->config, "run", "dir")->origin,
                                          &self->config.run.dir);
}

static void introduce_to_store(run *self)
{
    const named_plugin *loss = find_named(&self->config, RN_KIND_LOSS);

    self->store.job.config_path = self->job.name ? self->job.name : self->job.config.path;
    self->store.job.dir = self->config.run.dir;
    self->store.job.init = self->config.model.init;
    self->store.job.init_prefix = self->config.model.init_prefix;
    self->store.job.seed = self->config.run.seed;
    self->store.run = (rn_run_state){.info = &self->info,
                                     .ranks = &self->ranks,
                                     .layout = &self->ranks.layout,
                                     .leader = self->ranks.leader,
                                     .source = &self->source,
                                     .model = &self->network.model,
                                     .model_calls = self->config.engine.descriptor,
                                     .weights = &self->network.weights,
                                     .has_link = loss && loss->module->loss.log_scores,
                                     .progress = &self->progress};
}

static rn_status require_length(const run *self, bool has_one)
{
    return has_one || self->job.kind != RN_JOB_TRAIN
               ? RN_OK
               : refuse("the run has no length: set train.epochs or train.iters");
}

static rn_status open_config(run *self)
{
    const train_settings *train = &self->config.train;
    rn_store *store = &self->store;
    const char *resolved;
    bool has_length = false;

    TRY(store_open(store, &self->config, &store_services));
    TRY(load_config(self));
    if (is_shared(self))
        TRY(ranks_arrange(&self->ranks, &self->config));
    describe_ranks(self);
    EACH(hook, self->config.hooks)
        has_length |= (*hook)->module->hook.plan_length != NULL;
    TRY(require_length(self, has_length || train->epochs || train->iters));
    if (self->job.resume && !*self->config.run.dir)
        return refuse("--resume needs run.dir, the folder of the run to continue");
    introduce_to_store(self);
    TRY(store->calls->find_resume_point(store));
    TRY(keep_stored_values(store, &self->config, self->job.config.path));
    TRY(config_dump(&self->config, 0, &resolved));
    TRY(store->calls->take_config(store, resolved));
    if (self->job.weights)
        TRY(store->calls->check_config_fits(store, &self->config.written));
    return config_scale(&self->config, self->info.world_size);
}

static rn_status open_data(run *self)
{
    const rn_source_job job = {.kind = self->job.kind,
                               .seed = self->config.run.seed,
                               .wants_digests = self->job.kind == RN_JOB_TRAIN && self->info.leads,
                               .wants_training_data = self->job.wants_training_data,
                               .inputs = self->job.inputs,
                               .awaits_inputs = self->job.awaits_inputs,
                               .takes_videos = self->job.takes_videos,
                               .takes_list = self->job.takes_list,
                               .serves_hook = self->job.owner,
                               .parent = self->job.parent ? &self->job.parent->source : NULL,
                               .stored = self->store.loaded.data};

    self->info.seed = self->config.run.seed;
    self->source = source_of(&self->config);
    TRY(agree(&self->ranks, self->source.calls->open(&self->source, &job)));
    return check_same_data(self);
}

static rn_status open_thresholds(run *self)
{
    if (self->info.task != RN_MULTI_LABEL)
        return RN_OK;
    NEED(self->info.thresholds = self->progress.thresholds =
             NEW(&self->config.pool, self->info.classes, double));
    for (int64_t tag = 0; tag < self->info.classes; tag++) {
        const json_t *stored = json_array_get(self->store.loaded.thresholds, (size_t)tag);

        self->progress.thresholds[tag] = stored ? json_number_value(stored) : 0.5;
    }
    return RN_OK;
}

static rn_status open_sampler(run *self)
{
    const rn_instances *instances = &self->config.instances;

    self->info.epoch_samples = self->info.samples[RN_TRAIN];
    if (!*self->config.train.sampler || !learns(self) || !self->info.epoch_samples)
        return RN_OK;
    TRY(instances->open(instances, RN_KIND_SAMPLER, self->config.train.sampler, &self->sampler));
    const rn_sampler_descriptor *calls = self->sampler->calls;
    const activity outer = enter_instance(self->sampler, "length");

    if (calls->length)
        self->info.epoch_samples = calls->length(&self->sampler->handle);
    return leave_plugin(outer, self->info.epoch_samples >= 1 &&
                                       self->info.epoch_samples <= MAX_EPOCH_SAMPLES
                                   ? RN_OK
                                   : refuse("an epoch must have from 1 to 1e12 samples"));
}

static rn_status describe(run *self)
{
    self->info.epochs = self->config.train.epochs;
    self->info.iters = self->config.train.iters;
    self->info.batch = self->config.train.batch;
    self->source.calls->describe(&self->source, &self->info);
    TRY(list_targets(&self->info, &self->source, &self->config.pool));
    TRY(open_thresholds(self));
    return open_sampler(self);
}

static rn_status plan_batches(run *self, batch_spec spec, rn_pass pass, double *loader_bytes)
{
    spec.count = rn_part_of(spec.count, pass.splits, 0, self->ranks.layout.data.size).count;
    const rn_tensor input = input_like(&self->source, spec);

    TRY(network_plan(&self->network, &input, pass));
    *loader_bytes = MAX(*loader_bytes, LOADER_DEPTH * (double)tensor_bytes(&input));
    return RN_OK;
}

/* Training goes last, so that its plan is the one that `runner plan` sees. */
static rn_status plan_memory(run *self, double *loader_bytes)
{
    const int64_t samples = MAX(self->info.samples[RN_VAL], self->info.samples[RN_TEST]);
    const batch_spec evaluation =
        standard_spec(&self->source, MIN(eval_batch(self), MAX(1, samples)));

    TRY(plan_batches(self, evaluation, evaluation_pass, loader_bytes));
    if (!learns(self))
        return RN_OK;
    TRY(timeline_build(&self->timeline, &self->config, &self->hooks, &self->source, &self->info));
    TRY(require_length(self, self->info.iters || self->timeline.length.may_be_empty));
    EACH(shape, self->timeline.shapes)
        TRY(plan_batches(self, shape->spec,
                         (rn_pass){.purpose = RN_LEARN,
                                   .splits = shape->norm_groups,
                                   .has_added_loss = self->holdings.terms.count},
                         loader_bytes));
    return RN_OK;
}

/* Finds a run whose result would mean nothing. */
static rn_status check_training(run *self)
{
    network *network = &self->network;

    /* A run that has begun may go on, but on other ranks its batches are shared out anew. */
    if (!self->store.loaded.is_checkpoint) {
        TRY(self->source.calls->check_start(&self->source));
        TRY(network->calls->check_start(&network->model, *first_weights(&self->config)));
    }
    EACH(shape, self->timeline.shapes) {
        const rn_tensor input = input_like(&self->source, shape->spec);
        const rn_pass pass = {.purpose = RN_LEARN, .splits = shape->norm_groups};

        TRY(network->calls->check_batch(&network->model, &input, pass));
    }
    if (self->info.iters)
        remark_on_schedule(&self->timeline, &self->config.listener);
    return RN_OK;
}

static rn_status open_model(run *self)
{
    network *network = &self->network;
    const rn_tensor input = input_like(&self->source, standard_spec(&self->source, 1));
    const hook pattern = {.handle = {.host = &hook_host, .run = &self->info, .saved_version = -1},
                          .run = self};
    double loader_bytes = 0;

    TRY(network_define(network, &self->config, self->source.classes.count, learns(self)));
    network->spec.layout = &self->ranks.layout;
    network->spec.stored = self->store.loaded.is_int8 ? stored_tensor : NULL;
    network->spec.store = &self->store;
    TRY(network->calls->build(&network->model, &input));
    TRY(network_open_backend(network, &self->ranks));
    NEED(self->holdings.log_scores = NEW(&self->config.pool, self->info.classes, double));
    TRY(hooks_create(&self->hooks, &self->config, pattern));
    pass_on_early_messages(&self->messages, &self->hooks);
    EACH(hook, self->hooks.all)
        APPEND(&self->config.pool, self->store.run.hooks,
               (rn_stored_hook){&hook->handle, hook->calls, &hook->influence, &hook->adds_fields});
    TRY(plan_memory(self, &loader_bytes));
    if (self->job.kind == RN_JOB_TRAIN)
        TRY(check_training(self));
    if (self->job.kind == RN_JOB_PLAN)
        return RN_OK;
    loader_bytes +=
        self->source.calls->plan_memory(&self->source, feed_for(self, RN_TRAIN).workers);
    TRY(network_allocate(network, &self->ranks.host, loader_bytes));
    /* A cache must not take what a batch or a save will need. */
    self->source.calls->limit_cache(&self->source,
                                    llround(((double)free_host_memory() - loader_bytes) / 2));
    return RN_OK;
}

rn_status run_open(run **opened, const job *job)
{
    run *self = *opened = calloc(1, sizeof *self);

    NEED(self);
    self->job = *job;
    self->info = (rn_run_info){.size = sizeof self->info,
                               .job = job->kind,
                               .tta = job->tta,
                               .columns = job->columns,
                               .views = 1};
    self->config.info = &self->info;
    self->ranks = one_rank();
    describe_ranks(self);
    self->progress.rate_factor = 1;
    self->clocks = start_clocks();
    self->messages = (messages){job->config.listener, &self->ranks, .warnings = json_object()};
    self->requests = (requests){&self->ranks, &self->messages, .interrupt = job->interrupt};
    self->scalars =
        (scalars){&self->config.pool, .tables = json_object(), .table_owners = json_object()};
    NEED(self->messages.warnings && self->scalars.tables && self->scalars.table_owners);
    TRY(join_ranks(self));
    TRY(open_config(self));
    TRY(open_data(self));
    TRY(describe(self));
    if (!self->info.samples[RN_VAL] && job->kind != RN_JOB_TEST)
        TRY(drop_validation_hooks(&self->config, self->info.samples[RN_TRAIN]));
    return open_model(self);
}

rn_status run_finish(run *self, rn_status status)
{
    return self ? ranks_leave(&self->ranks, status, &self->job.config.listener) : status;
}

void run_close(run *self)
{
    if (!self)
        return;
    rn_backend *backend = &self->network.backend;

    hooks_destroy(&self->hooks);
    close_other_models(self);
    EACH(tensor, self->holdings.made)
        backend->ops.release(backend, tensor->view.data);
    network_close(&self->network);
    source_close(&self->source);
    store_close(&self->store);
    json_decref(self->scalars.tables);
    json_decref(self->scalars.table_owners);
    messages_free(&self->messages);
    pool_free(&self->requests.memory);
    pool_free(&self->holdings.gathered);
    pool_free(&self->holdings.pass_memory);
    config_free(&self->config);
    free(self);
}

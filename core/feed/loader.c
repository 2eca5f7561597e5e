#include "core/feed/loader.h"

#include "core/base/machine.h"
#include "core/base/tensor.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

/* A worker claims about this much at once, so that tiny samples do not fight over the lock. */
enum { CLAIM_BYTES = 1 << 18 };

typedef struct slot {
    batch_spec spec;
    pool memory;
    int64_t capacity; /* samples */
    size_t input_bytes, sample_bytes;
    char *inputs; /* by view, then sample */
    int64_t *samples;
    int32_t *labels;
    rn_sample_outcome *outcomes;
    int64_t claimed, finished;
} slot;

typedef struct worker {
    pthread_t thread;
    loader *loader;
    void *state; /* the source's */
} worker;

struct loader {
    feed feed;
    slot slots[LOADER_DEPTH];
    int64_t requested, released; /* counts of batches; a batch's slot is its number modulo depth */
    int64_t pass;                /* of the batch taken last */
    int64_t stand_in;            /* the position of this pass's latest, which may be past its end */
    pthread_mutex_t lock;
    pthread_cond_t work_added, batch_finished;
    bool closing;
    int started;
    worker workers[];
};

static const char no_memory[] = "out of memory";

static const rn_split_facts *split_of(const feed *feed)
{
    return &feed->source->splits[feed->split];
}

static int64_t epoch_of(const feed *feed, int64_t pass)
{
    return pass < 0 ? feed->epoch : pass;
}

int64_t sample_at(const feed *feed, int64_t pass, int64_t position)
{
    if (!feed->sampler)
        return feed->shuffle ? rn_shuffled(rn_random_for(feed->seed, "shuffle", pass, 0), position,
                                           feed->length)
                             : position;
    const rn_sampler_descriptor *calls = feed->sampler->calls;
    const activity outer = *current_activity();

    *current_activity() = (activity){"sampler", feed->sampler->handle.name, "sample_at"};
    const int64_t sample = calls->sample_at(&feed->sampler->handle, epoch_of(feed, pass), position);

    *current_activity() = outer;
    return sample;
}

static size_t view_stride(const slot *slot)
{
    return (size_t)slot->spec.count * slot->sample_bytes;
}

static char *input_at(const slot *slot, int64_t view, int64_t index)
{
    return slot->inputs + (size_t)view * view_stride(slot) + (size_t)index * slot->sample_bytes;
}

static rn_status load_sample(const feed *feed, void *worker, const slot *slot, int64_t index)
{
    const rn_source *source = feed->source;
    const int64_t pass = slot->spec.pass, position = slot->spec.first + index;
    const int64_t sample = sample_at(feed, pass, position);
    /* A sampler may repeat a sample, which must then be augmented otherwise. */
    const int64_t stream = feed->sampler ? position : sample;
    rn_random random = rn_random_for(feed->seed, "augment", pass, stream);
    const rn_sample_request request = {.sample = sample,
                                       .shape = slot->spec.shape,
                                       .random = feed->augment ? &random : NULL,
                                       .epoch = epoch_of(feed, pass),
                                       .stream = {pass, stream},
                                       .views = feed->views,
                                       .view_count = feed->view_count,
                                       .input = input_at(slot, 0, index),
                                       .view_stride = view_stride(slot)};

    if (feed->sampler && (sample < 0 || sample >= split_of(feed)->count)) {
        slot->outcomes[index].is_fatal = true;
        return fail("sampler '%s' chose sample %" PRId64 " for position %" PRId64
                    " of epoch %" PRId64 ", and there are %" PRId64,
                    feed->sampler->handle.name, sample, position, epoch_of(feed, pass),
                    split_of(feed)->count);
    }
    slot->samples[index] = sample;
    slot->labels[index] =
        source->task == RN_SINGLE_LABEL ? source->calls->label(source, feed->split, sample) : 0;
    return source->calls->load(worker, &request, &slot->outcomes[index]);
}

/* With the lock held: the oldest batch that has unclaimed samples, or NULL once closing. */
static slot *wait_for_work(loader *self)
{
    for (; !self->closing; pthread_cond_wait(&self->work_added, &self->lock))
        for (int64_t number = self->released; number < self->requested; number++) {
            slot *slot = &self->slots[number % LOADER_DEPTH];

            if (slot->claimed < slot->spec.count)
                return slot;
        }
    return NULL;
}

static void *work(void *context)
{
    const worker *worker = context;
    loader *self = worker->loader;

    pthread_mutex_lock(&self->lock);
    for (slot *slot; (slot = wait_for_work(self));) {
        /* A file may be costly to decode however small the input that it becomes. */
        const size_t most =
            split_of(&self->feed)->is_one_file ? CLAIM_BYTES / slot->sample_bytes : 1;
        const int64_t first = slot->claimed;
        const int64_t count = MIN(slot->spec.count - first, (int64_t)MAX(1, most));

        slot->claimed += count;
        if (slot->claimed < slot->spec.count)
            pthread_cond_signal(&self->work_added);
        pthread_mutex_unlock(&self->lock);
        for (int64_t i = first; i < first + count; i++)
            if (load_sample(&self->feed, worker->state, slot, i) != RN_OK &&
                !(slot->outcomes[i].error = strdup(reason())))
                slot->outcomes[i].error = no_memory;
        pthread_mutex_lock(&self->lock);
        if ((slot->finished += count) == slot->spec.count)
            pthread_cond_signal(&self->batch_finished);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

rn_status loader_open(const feed *feed, loader **opened)
{
    loader *self = *opened = calloc(1, sizeof *self + (size_t)feed->workers * sizeof(worker));

    NEED(self);
    self->feed = *feed;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->work_added, NULL);
    pthread_cond_init(&self->batch_finished, NULL);
    for (; self->started < feed->workers; self->started++) {
        worker *worker = &self->workers[self->started];

        worker->loader = self;
        NEED(worker->state = feed->source->calls->open_worker(feed->source, feed->split));
        if (pthread_create(&worker->thread, NULL, work, worker) != 0)
            return fail("cannot start loader thread %d, for lack of memory or by a limit on "
                        "threads; lower data.workers",
                        self->started + 1);
    }
    return RN_OK;
}

static void forget_errors(slot *slot)
{
    for (int64_t i = 0; slot->outcomes && i < slot->capacity; i++) {
        if (slot->outcomes[i].error != no_memory)
            free((char *)slot->outcomes[i].error);
        slot->outcomes[i].error = NULL;
    }
}

void loader_close(loader *self)
{
    if (!self)
        return;
    rn_source *source = self->feed.source;

    source->calls->end_pass(source, self->feed.split);
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_broadcast(&self->work_added);
    pthread_mutex_unlock(&self->lock);
    for (int i = 0; i < self->started; i++)
        pthread_join(self->workers[i].thread, NULL);
    for (int i = 0; i < self->feed.workers && self->workers[i].state; i++)
        source->calls->close_worker(self->workers[i].state);
    for (int i = 0; i < LOADER_DEPTH; i++) {
        forget_errors(&self->slots[i]);
        pool_free(&self->slots[i].memory);
    }
    free(self);
}

bool loader_has_room(const loader *self)
{
    return self->requested - self->released < LOADER_DEPTH;
}

/* A slot only grows, so that a cycle of shapes soon allocates nothing. */
static rn_status fit_slot(slot *slot, int64_t count, size_t input_bytes)
{
    pool *memory = &slot->memory;

    if (slot->inputs && count <= slot->capacity && input_bytes <= slot->input_bytes)
        return RN_OK;
    count = MAX(count, slot->capacity);
    input_bytes = MAX(input_bytes, slot->input_bytes);
    pool_free(memory);
    *slot = (struct slot){.capacity = count, .input_bytes = input_bytes};
    NEED((slot->inputs = NEW(memory, input_bytes, char)) &&
         (slot->samples = NEW(memory, count, int64_t)) &&
         (slot->labels = NEW(memory, count, int32_t)) &&
         (slot->outcomes = NEW(memory, count, rn_sample_outcome)));
    return RN_OK;
}

/* A hook chooses the views after the job's memory has been planned. */
static rn_status check_views_fit(const feed *feed, int64_t count, int64_t sample_bytes)
{
    const double samples = (double)MIN(LOADER_DEPTH * count, split_of(feed)->count);
    const double need = samples * (double)feed->view_count * (double)sample_bytes;
    const double available = (double)free_host_memory();

    if (need > available)
        return refuse("batches of %" PRId64 " views are too large for memory: they need %.0f MiB "
                      "and %.0f MiB is free; use a smaller train.eval_batch",
                      feed->view_count, need / MIB, available / MIB);
    return RN_OK;
}

rn_status loader_request(loader *self, batch_spec spec)
{
    const rn_tensor sample = input_like(self->feed.source, (batch_spec){0, 0, 1, spec.shape});
    const int64_t bytes = (int64_t)tensor_bytes(&sample);
    slot *slot = &self->slots[self->requested % LOADER_DEPTH];

    if (self->feed.view_count > 1 && self->requested == 0)
        TRY(check_views_fit(&self->feed, spec.count, bytes));
    TRY(fit_slot(slot, spec.count, (size_t)(bytes * spec.count * self->feed.view_count)));
    slot->sample_bytes = (size_t)bytes;
    slot->spec = spec;
    slot->claimed = slot->finished = 0;
    pthread_mutex_lock(&self->lock);
    self->requested++;
    pthread_cond_signal(&self->work_added);
    pthread_mutex_unlock(&self->lock);
    return RN_OK;
}

/* Closes the gaps that unreadable samples left. */
static rn_status sift(loader *self, slot *slot, int64_t *kept)
{
    const feed *feed = &self->feed;

    for (int64_t i = 0; i < slot->spec.count; i++) {
        const int64_t sample = slot->samples[i];

        if (slot->outcomes[i].is_fatal)
            return fail("%s", slot->outcomes[i].error);
        if (!feed->leaves_errors || !slot->outcomes[i].error)
            TRY(feed->source->calls->report(feed->source, feed->split, sample, &slot->outcomes[i],
                                            feed->skips));
        if (slot->outcomes[i].error)
            continue;
        for (int64_t view = 0; *kept < i && view < feed->view_count; view++)
            memcpy(input_at(slot, view, *kept), input_at(slot, view, i), slot->sample_bytes);
        slot->samples[*kept] = sample;
        slot->labels[(*kept)++] = slot->labels[i];
    }
    return RN_OK;
}

rn_status loader_stand_in(loader *self, batch *emptied)
{
    const feed *feed = &self->feed;
    const int64_t size = feed->length;
    slot single = self->slots[self->released % LOADER_DEPTH];
    const batch_spec spec = single.spec;
    void *worker = feed->source->calls->open_worker(feed->source, feed->split);
    rn_status status = RN_FAILED;

    NEED(worker);
    /* A long stretch of bad files is tried once, and not again for each batch in it. */
    for (int64_t at = MAX(spec.first + spec.count, self->stand_in);
         at < spec.first + size && status != RN_OK; at++) {
        self->stand_in = at;
        single.spec.first = at % size;
        status = load_sample(feed, worker, &single, 0);
        if (status != RN_OK && (lacked_memory() || single.outcomes->is_fatal))
            break;
    }
    feed->source->calls->close_worker(worker);
    if (status != RN_OK)
        return lacked_memory() || single.outcomes->is_fatal
                   ? status
                   : fail("no sample of %s can be read", split_of(feed)->path);
    emptied->count = emptied->input.shape[0] = 1;
    return RN_OK;
}

rn_status loader_take(loader *self, batch *batch)
{
    slot *slot = &self->slots[self->released % LOADER_DEPTH];
    int64_t kept = 0;

    pthread_mutex_lock(&self->lock);
    while (slot->finished < slot->spec.count)
        pthread_cond_wait(&self->batch_finished, &self->lock);
    pthread_mutex_unlock(&self->lock);
    if (slot->spec.pass != self->pass) {
        self->feed.source->calls->end_pass(self->feed.source, self->feed.split);
        self->pass = slot->spec.pass;
        self->stand_in = 0;
    }
    TRY(sift(self, slot, &kept));
    *batch = (struct batch){.count = kept,
                            .skipped = slot->spec.count - kept,
                            .samples = slot->samples,
                            .labels = slot->labels,
                            .input = input_like(self->feed.source, slot->spec),
                            .view_stride = view_stride(slot),
                            .outcomes = slot->outcomes};
    batch->input.data = slot->inputs;
    batch->input.shape[0] = kept;
    return RN_OK;
}

void loader_release(loader *self)
{
    forget_errors(&self->slots[self->released % LOADER_DEPTH]);
    pthread_mutex_lock(&self->lock);
    self->released++;
    pthread_mutex_unlock(&self->lock);
}

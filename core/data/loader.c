#include "core/data/loader.h"

#include "core/base/files.h"
#include "core/data/order.h"

#include <pthread.h>
#include <stdlib.h>

/* A worker claims about this much at once, so that tiny pictures do not fight over the lock. */
enum { CLAIM_BYTES = 1 << 18, MAX_NOTICES = 8 };

typedef struct slot {
    batch_order order;
    pool memory;
    int64_t capacity; /* samples */
    size_t sample_bytes;
    char *inputs; /* by view, then sample */
    int64_t *samples;
    int32_t *labels;
    char **errors;
    const char **notices;
    int64_t claimed, finished;
} slot;

struct loader {
    feed feed;
    slot slots[LOADER_DEPTH];
    int64_t ordered, released; /* counts of batches; a batch's slot is its number modulo depth */
    const char *told[MAX_NOTICES];
    pthread_mutex_t lock;
    pthread_cond_t work_added, batch_finished;
    bool closing;
    int workers;
    pthread_t threads[];
};

static char no_memory[] = "out of memory";

int64_t sample_at(const feed *feed, int64_t pass, int64_t position)
{
    return feed->shuffle ? shuffled(rn_random_for(feed->seed, "shuffle", pass, 0), position,
                                    dataset_size(feed->data))
                         : position;
}

static char *input_at(const slot *slot, int64_t view, int64_t index)
{
    return slot->inputs + (size_t)(view * slot->capacity + index) * slot->sample_bytes;
}

static rn_status prepare(const feed *feed, const slot *slot, int64_t index, canvas *canvas)
{
    const int64_t sample = sample_at(feed, slot->order.pass, slot->order.first + index);
    rn_random random = rn_random_for(feed->seed, "augment", slot->order.pass, sample);
    char name[PATH_MAX + 32];
    rn_pixels picture;

    slot->samples[index] = sample;
    slot->labels[index] = feed->data->records.items[sample].label;
    TRY(dataset_read(feed->data, sample, canvas, &picture));
    slot->notices[index] = canvas->sample.notice;
    for (int64_t view = 0; view < feed->view_count; view++) {
        const framing framing = {slot->order.height, slot->order.width, feed->views[view],
                                 feed->augment ? &random : NULL};

        if (transform(feed->how, &picture, &framing, input_at(slot, view, index)) != RN_OK) {
            dataset_name(feed->data, sample, name, sizeof name);
            return fail("%s: %s", name, reason());
        }
    }
    return RN_OK;
}

/* With the lock held: the oldest batch that has unclaimed samples, or NULL once closing. */
static slot *wait_for_work(loader *self)
{
    for (; !self->closing; pthread_cond_wait(&self->work_added, &self->lock))
        for (int64_t number = self->released; number < self->ordered; number++) {
            slot *slot = &self->slots[number % LOADER_DEPTH];

            if (slot->claimed < slot->order.count)
                return slot;
        }
    return NULL;
}

static void *work(void *context)
{
    loader *self = context;
    canvas canvas = canvas_for(self->feed.how->settings);

    pthread_mutex_lock(&self->lock);
    for (slot *slot; (slot = wait_for_work(self));) {
        /* A file may be costly to decode however small the input that it becomes. */
        const size_t most = self->feed.data->set_reader ? CLAIM_BYTES / slot->sample_bytes : 1;
        const int64_t first = slot->claimed;
        const int64_t count = MIN(slot->order.count - first, (int64_t)MAX(1, most));

        slot->claimed += count;
        if (slot->claimed < slot->order.count)
            pthread_cond_signal(&self->work_added);
        pthread_mutex_unlock(&self->lock);
        for (int64_t i = first; i < first + count; i++)
            if (prepare(&self->feed, slot, i, &canvas) != RN_OK &&
                !(slot->errors[i] = strdup(reason())))
                slot->errors[i] = no_memory;
        pthread_mutex_lock(&self->lock);
        if ((slot->finished += count) == slot->order.count)
            pthread_cond_signal(&self->batch_finished);
    }
    pthread_mutex_unlock(&self->lock);
    canvas_free(&canvas);
    return NULL;
}

rn_status loader_open(const feed *feed, loader **opened)
{
    loader *self = *opened = calloc(1, sizeof *self + (size_t)feed->workers * sizeof(pthread_t));

    NEED(self);
    self->feed = *feed;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->work_added, NULL);
    pthread_cond_init(&self->batch_finished, NULL);
    for (; self->workers < feed->workers; self->workers++)
        if ((errno = pthread_create(&self->threads[self->workers], NULL, work, self)))
            return fail_errno("start", "a loader thread");
    return RN_OK;
}

static void forget_errors(slot *slot)
{
    for (int64_t i = 0; slot->errors && i < slot->capacity; i++) {
        if (slot->errors[i] != no_memory)
            free(slot->errors[i]);
        slot->errors[i] = NULL;
    }
}

void loader_close(loader *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_broadcast(&self->work_added);
    pthread_mutex_unlock(&self->lock);
    for (int i = 0; i < self->workers; i++)
        pthread_join(self->threads[i], NULL);
    for (int i = 0; i < LOADER_DEPTH; i++) {
        forget_errors(&self->slots[i]);
        pool_free(&self->slots[i].memory);
    }
    free(self);
}

bool loader_has_room(const loader *self)
{
    return self->ordered - self->released < LOADER_DEPTH;
}

static rn_status fit_slot(slot *slot, int64_t count, size_t sample_bytes, int64_t views)
{
    pool *memory = &slot->memory;

    if (slot->inputs && count <= slot->capacity && sample_bytes == slot->sample_bytes)
        return RN_OK;
    pool_free(memory);
    *slot = (struct slot){.capacity = count, .sample_bytes = sample_bytes};
    NEED((slot->inputs = pool_alloc(memory, (size_t)(count * views), sample_bytes)) &&
         (slot->samples = NEW(memory, count, int64_t)) &&
         (slot->labels = NEW(memory, count, int32_t)) &&
         (slot->notices = NEW(memory, count, const char *)) &&
         (slot->errors = NEW(memory, count, char *)));
    return RN_OK;
}

rn_status loader_order(loader *self, batch_order order)
{
    const preprocessing *how = self->feed.how;
    const int64_t bytes =
        order.height * order.width * how->channels * rn_dtype_size(input_dtype(how));
    slot *slot = &self->slots[self->ordered % LOADER_DEPTH];

    TRY(fit_slot(slot, order.count, (size_t)bytes, self->feed.view_count));
    slot->order = order;
    slot->claimed = slot->finished = 0;
    pthread_mutex_lock(&self->lock);
    self->ordered++;
    pthread_cond_signal(&self->work_added);
    pthread_mutex_unlock(&self->lock);
    return RN_OK;
}

static void pass_on_notice(loader *self, const char *notice, int64_t sample)
{
    char name[PATH_MAX + 32];

    for (int i = 0; notice && i < MAX_NOTICES && self->told[i] != notice; i++)
        if (!self->told[i]) {
            self->told[i] = notice;
            dataset_name(self->feed.data, sample, name, sizeof name);
            tell(self->feed.listener, RN_INFO, "%s (first seen in %s)", notice, name);
            return;
        }
}

/* Closes the gaps that unreadable samples left. */
static rn_status sift(loader *self, slot *slot, int64_t *kept)
{
    const feed *feed = &self->feed;

    for (int64_t i = 0; i < slot->order.count; i++) {
        const int64_t sample = slot->samples[i];

        if (slot->errors[i]) {
            if (feed->how->settings->on_error == ON_ERROR_STOP)
                return fail("%s (data.on_error = skip passes over such files)", slot->errors[i]);
            if (!feed->data->reported[sample])
                tell(feed->listener, RN_WARNING, "skipped: %s", slot->errors[i]);
            feed->data->reported[sample] = true;
            continue;
        }
        pass_on_notice(self, slot->notices[i], sample);
        for (int64_t view = 0; *kept < i && view < feed->view_count; view++)
            memcpy(input_at(slot, view, *kept), input_at(slot, view, i), slot->sample_bytes);
        slot->samples[*kept] = sample;
        slot->labels[(*kept)++] = slot->labels[i];
    }
    return RN_OK;
}

/* A training step cannot be empty, so the next sample that can be read stands in. */
static rn_status find_stand_in(const feed *feed, const slot *emptied)
{
    const int64_t size = dataset_size(feed->data);
    canvas canvas = canvas_for(feed->how->settings);
    rn_status status = RN_FAILED;
    slot single = *emptied;

    for (int64_t step = emptied->order.count; step < size && status != RN_OK; step++) {
        single.order.first = (emptied->order.first + step) % size;
        status = prepare(feed, &single, 0, &canvas);
    }
    canvas_free(&canvas);
    return status == RN_OK ? RN_OK : fail("no sample of %s can be read", feed->data->path);
}

rn_status loader_take(loader *self, batch *batch)
{
    slot *slot = &self->slots[self->released % LOADER_DEPTH];
    const preprocessing *how = self->feed.how;
    int64_t kept = 0;

    pthread_mutex_lock(&self->lock);
    while (slot->finished < slot->order.count)
        pthread_cond_wait(&self->batch_finished, &self->lock);
    pthread_mutex_unlock(&self->lock);
    TRY(sift(self, slot, &kept));
    const int64_t skipped = slot->order.count - kept;

    if (!kept && skipped && self->feed.never_empty) {
        TRY(find_stand_in(&self->feed, slot));
        kept = 1;
    }
    const rn_extent extent = {kept, 1, slot->order.height, slot->order.width, how->channels};

    *batch = (struct batch){.count = kept,
                            .skipped = skipped,
                            .samples = slot->samples,
                            .labels = slot->labels,
                            .input = rn_view_of(slot->inputs, input_dtype(how), RN_HOST, extent, 4),
                            .view_stride = (size_t)slot->capacity * slot->sample_bytes};
    return RN_OK;
}

void loader_release(loader *self)
{
    forget_errors(&self->slots[self->released % LOADER_DEPTH]);
    pthread_mutex_lock(&self->lock);
    self->released++;
    pthread_mutex_unlock(&self->lock);
}

#include "core/feed/loader.h"

#include "core/base/files.h"
#include "core/base/machine.h"
#include "core/data/sampling.h"
#include "core/feed/order.h"

#include <runner/hook.h>

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

/* A worker claims about this much at once, so that tiny pictures do not fight over the lock. */
enum { CLAIM_BYTES = 1 << 18 };

typedef struct slot {
    batch_order order;
    rn_random shuffle;
    pool memory;
    int64_t capacity; /* samples */
    size_t input_bytes, sample_bytes;
    char *inputs; /* by view, then sample */
    int64_t *samples;
    int32_t *labels;
    char **errors;
    const char **notices;
    bool *padded;
    int64_t claimed, finished;
} slot;

struct loader {
    feed feed;
    slot slots[LOADER_DEPTH];
    int64_t ordered, released; /* counts of batches; a batch's slot is its number modulo depth */
    int64_t pass;              /* of the batch taken last */
    int64_t stand_in;          /* the position of this pass's latest, which may be past its end */
    pthread_mutex_t lock;
    pthread_cond_t work_added, batch_finished;
    bool closing;
    int workers;
    pthread_t threads[];
};

static char no_memory[] = "out of memory";

static rn_random shuffle_of(const feed *feed, int64_t pass)
{
    return rn_random_for(feed->seed, "shuffle", pass, 0);
}

static int64_t sample_in(const feed *feed, rn_random shuffle, int64_t position)
{
    return feed->shuffle ? shuffled(shuffle, position, dataset_size(feed->data)) : position;
}

int64_t sample_at(const feed *feed, int64_t pass, int64_t position)
{
    return sample_in(feed, shuffle_of(feed, pass), position);
}

static size_t view_stride(const slot *slot)
{
    return (size_t)slot->order.count * slot->sample_bytes;
}

static char *input_at(const slot *slot, int64_t view, int64_t index)
{
    return slot->inputs + (size_t)view * view_stride(slot) + (size_t)index * slot->sample_bytes;
}

/* The cache holds pictures with the detail that the set usually needs. A larger shape or a closer
 * view goes to the file, so that what it sees does not depend on the cache. */
static rn_status open_sample(const feed *feed, int64_t sample, const framing *framing,
                             canvas *canvas, clip *clip)
{
    const dataset *data = feed->data;
    const int64_t usual_side = data->readers->least_side;

    canvas->least_side = usual_side ? side_needed(feed->how->settings, framing) : 0;
    if (canvas->least_side <= usual_side || !data->cache)
        return dataset_open_clip(data, sample, canvas, clip);
    canvas->sample.notice = NULL;
    return clip_open(clip, data->readers, data->records.items[sample].file, canvas);
}

static rn_status try_to_prepare(const feed *feed, const slot *slot, int64_t index, canvas *canvas)
{
    const int64_t sample = sample_in(feed, slot->shuffle, slot->order.first + index);
    const record *record = &feed->data->records.items[sample];
    const batch_order *order = &slot->order;
    rn_random random = rn_random_for(feed->seed, "augment", order->pass, sample);
    const framing framing = {
        order->frames, order->height,    order->width,      order->frame_interval,
        feed->views,   feed->view_count, view_stride(slot), feed->augment ? &random : NULL};
    clip clip;
    rn_status status = open_sample(feed, sample, &framing, canvas, &clip);

    if (status == RN_OK) {
        slot->padded[index] =
            is_too_short(feed->how->settings, &clip, order->frames, order->frame_interval);
        status = transform(feed->how, &clip, record->file ? record->file : feed->data->path,
                           &framing, input_at(slot, 0, index));
    }
    clip_close(&clip);
    canvas_rest(canvas);
    slot->samples[index] = sample;
    slot->labels[index] = record->label;
    slot->notices[index] = canvas->sample.notice;
    return status;
}

/* A sample that finds no memory is tried again, while no other thread holds any. */
static rn_status prepare(const feed *feed, const slot *slot, int64_t index, canvas *canvas)
{
    if (!canvas->budget)
        return try_to_prepare(feed, slot, index, canvas);
    pthread_rwlock_t *company = &canvas->budget->company;

    pthread_rwlock_rdlock(company);
    rn_status status = try_to_prepare(feed, slot, index, canvas);

    pthread_rwlock_unlock(company);
    if (status == RN_OK || !lacked_memory())
        return status;
    pthread_rwlock_wrlock(company);
    status = try_to_prepare(feed, slot, index, canvas);
    pthread_rwlock_unlock(company);
    return status;
}

static budget *budget_of(const feed *feed)
{
    return feed->data->path && !feed->data->set_reader ? feed->data->readers->budget : NULL;
}

static canvas canvas_of(const feed *feed)
{
    canvas canvas = canvas_for(feed->how->settings);

    canvas.budget = budget_of(feed);
    return canvas;
}

double loader_decoding_bytes(const feed *feed)
{
    const double need = budget_of(feed) ? budget_plan(budget_of(feed), feed->workers) : 0;

    /* A picture that cannot fit is named when its turn comes, which says more than a plan can. */
    return need ? MIN(need, (double)free_host_memory() / 2) : 0;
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
    canvas canvas = canvas_of(&self->feed);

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
    if (budget_of(feed))
        budget_plan(budget_of(feed), feed->workers);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->work_added, NULL);
    pthread_cond_init(&self->batch_finished, NULL);
    for (; self->workers < feed->workers; self->workers++)
        if (pthread_create(&self->threads[self->workers], NULL, work, self) != 0)
            return fail("cannot start loader thread %d, for lack of memory or by a limit on "
                        "threads; lower data.workers",
                        self->workers + 1);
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

static void tell_of_padding(const feed *feed)
{
    dataset *data = feed->data;

    if (data->padded > data->padded_told)
        tell(feed->listener, RN_WARNING,
             "%s: %" PRId64 " of %" PRId64
             " clips are too short, and were padded with repeated frames",
             data->path, data->padded, dataset_size(data));
    data->padded_told = data->padded;
}

void loader_close(loader *self)
{
    if (!self)
        return;
    tell_of_padding(&self->feed);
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
         (slot->padded = NEW(memory, count, bool)) &&
         (slot->samples = NEW(memory, count, int64_t)) &&
         (slot->labels = NEW(memory, count, int32_t)) &&
         (slot->notices = NEW(memory, count, const char *)) &&
         (slot->errors = NEW(memory, count, char *)));
    return RN_OK;
}

/* A hook chooses the views after the job's memory has been planned. */
static rn_status check_views_fit(const feed *feed, int64_t count, int64_t sample_bytes)
{
    const double samples = (double)MIN(LOADER_DEPTH * count, dataset_size(feed->data));
    const double need = samples * (double)feed->view_count * (double)sample_bytes;
    const double available = (double)free_host_memory();

    if (need > available)
        return refuse("batches of %" PRId64 " views are too large for memory: they need %.0f MiB "
                      "and %.0f MiB is free; use a smaller train.eval_batch",
                      feed->view_count, need / MIB, available / MIB);
    return RN_OK;
}

rn_status loader_order(loader *self, batch_order order)
{
    const preprocessing *how = self->feed.how;
    const int64_t bytes =
        order.frames * order.height * order.width * how->channels * rn_dtype_size(input_dtype(how));
    slot *slot = &self->slots[self->ordered % LOADER_DEPTH];

    if (self->feed.view_count > 1 && self->ordered == 0)
        TRY(check_views_fit(&self->feed, order.count, bytes));
    TRY(fit_slot(slot, order.count, (size_t)(bytes * order.count * self->feed.view_count)));
    slot->sample_bytes = (size_t)bytes;
    slot->order = order;
    slot->shuffle = shuffle_of(&self->feed, order.pass);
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

    if (!notice || !is_news(self->feed.data->readers, notice))
        return;
    dataset_name(self->feed.data, sample, name, sizeof name);
    tell(self->feed.listener, RN_INFO, "%s (first seen in %s)", notice, name);
}

/* Closes the gaps that unreadable samples left. */
static rn_status sift(loader *self, slot *slot, int64_t *kept)
{
    const feed *feed = &self->feed;

    for (int64_t i = 0; i < slot->order.count; i++) {
        const int64_t sample = slot->samples[i];

        if (slot->errors[i]) {
            explain("%s", slot->errors[i]);
            if (lacked_memory()) {
                explain_further(" (free some, or lower data.cache_mib; data.max_pixels refuses "
                                "large pictures)");
                return RN_FAILED;
            }
            if (feed->how->settings->on_error == ON_ERROR_STOP)
                return fail("%s (data.on_error = skip passes over such files)", slot->errors[i]);
            if (!feed->data->reported[sample].skipped)
                tell(feed->listener, RN_WARNING, RN_SKIPPED "%s", slot->errors[i]);
            feed->data->reported[sample].skipped = true;
            continue;
        }
        pass_on_notice(self, slot->notices[i], sample);
        if (slot->padded[i] && !feed->data->reported[sample].padded) {
            feed->data->reported[sample].padded = true;
            feed->data->padded++;
        }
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
    const int64_t size = dataset_size(feed->data);
    slot single = self->slots[self->released % LOADER_DEPTH];
    const batch_order order = single.order;
    canvas canvas = canvas_of(feed);
    rn_status status = RN_FAILED;

    /* A long stretch of bad files is tried once, and not again for each batch in it. */
    for (int64_t at = MAX(order.first + order.count, self->stand_in);
         at < order.first + size && status != RN_OK; at++) {
        self->stand_in = at;
        single.order.first = at % size;
        status = prepare(feed, &single, 0, &canvas);
        if (status != RN_OK && lacked_memory())
            break;
    }
    canvas_free(&canvas);
    if (status != RN_OK)
        return lacked_memory() ? status : fail("no sample of %s can be read", feed->data->path);
    emptied->count = emptied->input.shape[0] = 1;
    return RN_OK;
}

rn_status loader_take(loader *self, batch *batch)
{
    slot *slot = &self->slots[self->released % LOADER_DEPTH];
    int64_t kept = 0;

    pthread_mutex_lock(&self->lock);
    while (slot->finished < slot->order.count)
        pthread_cond_wait(&self->batch_finished, &self->lock);
    pthread_mutex_unlock(&self->lock);
    if (slot->order.pass != self->pass) {
        tell_of_padding(&self->feed);
        self->pass = slot->order.pass;
        self->stand_in = 0;
    }
    TRY(sift(self, slot, &kept));
    *batch = (struct batch){.count = kept,
                            .skipped = slot->order.count - kept,
                            .samples = slot->samples,
                            .labels = slot->labels,
                            .input = input_like(self->feed.how, slot->order),
                            .view_stride = view_stride(slot)};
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

#include "backlog.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LOGITS = 1 << 22 };

static int64_t capacity_of(const rn_run_info *run)
{
    const int64_t samples = run->samples[run->job == RN_JOB_TRAIN ? RN_VAL : RN_TEST];

    return samples < MOST_LOGITS / run->classes ? samples : MOST_LOGITS / run->classes;
}

static rn_status open_backlog(rn_hook *hook, backlog *self)
{
    const int64_t shape[] = {capacity_of(hook->run), hook->run->classes};
    const rn_tensor like = rn_array(NULL, RN_F32, 2, shape);

    self->labels = calloc((size_t)shape[0], sizeof *self->labels);
    self->samples = calloc((size_t)shape[0], sizeof *self->samples);
    if (!self->labels || !self->samples)
        return rn_fail(hook, "out of memory");
    return rn_new_tensor(hook, &like, &self->logits);
}

static rn_status hand_over(rn_hook *hook, const backlog *self, const rn_tensor *logits,
                           scored_rows rows)
{
    rn_tensor fetched;

    RN_TRY(rn_fetch(hook, logits, RN_F32, &fetched));
    rows.logits = fetched.data;
    self->take(hook, self->context, &rows);
    return RN_OK;
}

rn_status settle_backlog(rn_hook *hook, backlog *self)
{
    const scored_rows rows = {self->count, NULL, self->labels, self->samples};

    if (!self->count)
        return RN_OK;
    const rn_tensor gathered = rn_slice(self->logits, 0, self->count);

    self->count = 0;
    return hand_over(hook, self, &gathered, rows);
}

rn_status add_to_backlog(rn_hook *hook, backlog *self, const rn_step *step)
{
    const int64_t count = step->count, capacity = capacity_of(hook->run);
    const bool is_last = step->index + 1 >= step->batches;
    rn_tensor labels;

    RN_TRY(rn_fetch(hook, step->labels, RN_I32, &labels));
    if (is_last || self->count + count > capacity)
        RN_TRY(settle_backlog(hook, self));
    if (is_last || !count || count > capacity || step->logits->device == RN_HOST)
        return hand_over(hook, self, step->logits,
                         (scored_rows){count, NULL, labels.data, step->samples});
    if (!self->logits)
        RN_TRY(open_backlog(hook, self));
    const rn_tensor place = rn_slice(self->logits, self->count, count);

    memcpy(self->labels + self->count, labels.data, (size_t)count * sizeof *self->labels);
    memcpy(self->samples + self->count, step->samples, (size_t)count * sizeof *self->samples);
    self->count += count;
    return rn_copy(hook, &place, step->logits);
}

void close_backlog(backlog *self)
{
    free(self->labels);
    free(self->samples);
}

#include "sheet.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double *cells_of(const sheet *self, int64_t sample)
{
    return self->cells + sample * (self->run->classes + 1);
}

static int64_t cell_count(const sheet *self)
{
    return self->run->samples[self->split] * (self->run->classes + 1);
}

static void list_rows(sheet *self)
{
    const int64_t classes = self->run->classes;

    self->count = 0;
    self->is_finite = true;
    for (int64_t sample = 0; sample < self->run->samples[self->split]; sample++) {
        const double *cells = cells_of(self, sample);

        if (cells[classes] == 0)
            continue;
        self->samples[self->count++] = sample;
        for (int64_t c = 0; c < classes; c++)
            self->is_finite = self->is_finite && isfinite(cells[c]);
    }
}

rn_status open_sheet(rn_hook *hook, int32_t split, sheet *self)
{
    *self = (sheet){.run = hook->run, .split = split};
    self->cells = calloc((size_t)cell_count(self) + 1, sizeof *self->cells);
    self->samples = calloc((size_t)hook->run->samples[split] + 1, sizeof *self->samples);
    return self->cells && self->samples ? RN_OK : rn_fail(hook, "out of memory");
}

rn_status open_held_out_sheet(rn_hook *hook, const float *values, sheet *self)
{
    const int64_t classes = hook->run->classes;

    RN_TRY(open_sheet(hook, RN_TRAIN, self));
    for (int64_t sample = 0; sample < hook->run->samples[RN_TRAIN]; sample++) {
        double *cells = cells_of(self, sample);
        bool has_answer = true;

        for (int64_t c = 0; c < classes; c++) {
            cells[c] = values[sample * classes + c];
            has_answer = has_answer && isfinite(cells[c]);
        }
        cells[classes] = has_answer;
    }
    list_rows(self);
    return RN_OK;
}

void close_sheet(sheet *self)
{
    free(self->cells);
    free(self->samples);
}

void clear_sheet(sheet *self)
{
    memset(self->cells, 0, (size_t)cell_count(self) * sizeof *self->cells);
}

rn_status add_to_sheet(rn_hook *hook, const rn_step *step, sheet *self)
{
    const int64_t classes = hook->run->classes;
    rn_tensor logits;

    RN_TRY(rn_fetch(hook, step->logits, RN_F32, &logits));
    for (int64_t i = 0; i < step->count; i++) {
        double *cells = cells_of(self, step->samples[i]);

        memcpy(cells, rn_model_scores(hook)->values(hook, (float *)logits.data + i * classes),
               (size_t)classes * sizeof *cells);
        cells[classes] = 1;
    }
    return RN_OK;
}

/* One rank has seen each sample and the others have zeros for it, so the sum rounds nothing. */
rn_status pool_sheet(rn_hook *hook, const char *group, sheet *self)
{
    const rn_tensor cells = rn_vector(self->cells, RN_F64, cell_count(self));

    RN_TRY(rn_sum_over(hook, group, &cells));
    list_rows(self);
    return RN_OK;
}

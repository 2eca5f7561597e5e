/* The optimizer's step over all parameters at once. Its table of pieces stays on the device for as
 * long as the segments are the same. */
#include "calls.h"

#include <math.h>
#include <stdlib.h>

static bool is_prepared(const gpu *self, const rn_update *op)
{
    if (!self->update_memory || self->segment_count != op->segment_count)
        return false;
    for (int64_t i = 0; i < op->segment_count; i++) {
        const rn_segment a = self->segments[i], b = op->segments[i];

        if (a.first != b.first || a.count != b.count || a.rate_factor != b.rate_factor ||
            a.weight_decay != b.weight_decay || a.is_copy != b.is_copy || a.missed != b.missed)
            return false;
    }
    return true;
}

/* Counts them if `pieces` is NULL. */
static int64_t cut(const rn_update *op, rn_segment *pieces)
{
    int64_t count = 0;

    for (int64_t i = 0; i < op->segment_count; i++)
        for (rn_segment rest = op->segments[i]; rest.count > 0; count++) {
            if (pieces) {
                pieces[count] = rest;
                pieces[count].count = rest.count < PIECE ? rest.count : PIECE;
            }
            rest.first += PIECE;
            rest.count -= PIECE;
        }
    return count;
}

static size_t lay_out(updating *update, void *memory)
{
    carving block = {memory, 0};

    update->pieces = carve(&block, update->piece_count, sizeof(rn_segment));
    update->by_piece = carve(&block, update->piece_count, sizeof(double));
    update->squares = carve(&block, 1, sizeof(double));
    update->clip = carve(&block, 1, sizeof(double));
    return carved_bytes(block);
}

void close_update(rn_backend *backend)
{
    gpu *self = rn_state(backend);

    if (self->update_memory)
        backend->ops.release(backend, self->update_memory);
    free(self->segments);
    self->update_memory = NULL;
    self->segments = NULL;
}

static void prepare(rn_backend *backend, const rn_update *op)
{
    gpu *self = rn_state(backend);
    updating *update = &self->update;

    close_update(backend);
    update->piece_count = cut(op, NULL);
    self->update_memory = backend->ops.allocate(backend, lay_out(update, NULL));
    lay_out(update, self->update_memory);
    self->segment_count = op->segment_count;
    self->segments =
        calloc((size_t)(op->segment_count + update->piece_count + 1), sizeof(rn_segment));
    if (!self->update_memory || !self->segments) {
        note_failure(self, "out of memory for the optimizer's table");
        return;
    }
    rn_segment *pieces = self->segments + op->segment_count;

    for (int64_t i = 0; i < op->segment_count; i++)
        self->segments[i] = op->segments[i];
    upload(backend, update->pieces, pieces, (size_t)cut(op, pieces) * sizeof *pieces);
}

static void update(gpu *self, const void *arguments, bool narrow)
{
    const rn_update *op = arguments;
    const form shape = any_form(narrow);
    updating *update = &self->update;

    if (healthy(self) && !is_prepared(self, op))
        prepare(self->backend, op);
    update->op = *op;
    if (op->optimizer == RN_ADAMW) {
        update->first_share = (float)(1 - op->beta1);
        update->second_share = (float)(1 - op->beta2);
    }
    LAUNCH(self, square_piece, update->piece_count, shape, update);
    LAUNCH(self, join_pieces, 1, shape, update);
    rn_combine(op->across, update->squares, 1, RN_SUM);
    LAUNCH(self, judge_gradient, 1, shape, update);
    LAUNCH(self, step, update->piece_count * octets_in(PIECE), shape, update);
}

FLOAT32_KERNEL(update, .forward = update, .stands_alone = always);

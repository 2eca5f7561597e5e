#include "sums.h"

static row_normalizing lay_out(const rn_layer_norm *op, carving *scratch)
{
    return (row_normalizing){team_for(op->channels), plan_sums(scratch, 1, op->rows, op->channels),
                             *op, op->saved};
}

static rn_room room(gpu *self, const void *arguments, bool narrow)
{
    const rn_layer_norm *op = arguments;
    carving scratch = {0};

    (void)self, (void)narrow;
    lay_out(op, &scratch);
    return (rn_room){(size_t)op->rows * sizeof(duo), 0, carved_bytes(scratch)};
}

static void forward(gpu *self, const void *arguments, bool narrow)
{
    const rn_layer_norm *op = arguments;
    const row_normalizing norm = lay_out(op, NULL);

    LAUNCH(self, normalize_row, op->rows,
           FORM(narrow, op->channels, op->x.any, op->y.any, op->weight, op->bias), &norm);
}

static void backward(gpu *self, const void *arguments, bool narrow)
{
    const rn_layer_norm *op = arguments;
    const form shape = FORM(narrow, op->channels, op->x.any, op->dy.any, op->dx.any, op->weight);
    row_normalizing norm = lay_out(op, &(carving){op->scratch, 0});

    norm.sums.first = op->dbias;
    norm.sums.second = op->dweight;
    norm.sums.add = true;
    if (op->dweight || op->dbias) {
        LAUNCH(self, sum_row_gradients, blocks_in(norm.sums.tiles), shape, &norm);
        join_sums(self, &norm.sums);
    }
    if (op->dx.any)
        LAUNCH(self, row_gradient, op->rows, shape, &norm);
}

GPU_KERNEL(layer_norm, .room = room, .forward = forward, .backward = backward);

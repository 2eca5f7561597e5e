/* Pooling. An average over whole frames or clips has few outputs, so each gets a block. */
#include "sums.h"

static bool is_global_average(const rn_pool *op)
{
    const int64_t *kernel = op->window.kernel, *pad = op->window.pad;

    return op->average && !pad[0] && !pad[1] && !pad[2] && kernel[1] == op->in.h &&
           kernel[2] == op->in.w && kernel[0] * op->out.t == op->in.t &&
           (op->out.t == 1 || op->window.stride[0] == kernel[0]);
}

static rn_token_mean as_mean(const rn_pool *op)
{
    const int64_t taps = rn_taps(&op->window);

    return (rn_token_mean){
        rn_positions(op->out), taps, op->in.c, 0, taps, op->x, op->y, op->dy, op->dx};
}

static rn_room room(gpu *self, const void *op, bool narrow)
{
    (void)narrow;
    return rn_pool_room(self->backend, op);
}

static void forward(gpu *self, const void *arguments, bool narrow)
{
    const rn_pool *op = arguments;
    const rn_token_mean mean = as_mean(op);

    if (is_global_average(op))
        mean_forward(self, &mean, narrow);
    else
        LAUNCH(self, pool, octets_of(op->out), any_form(narrow), op);
}

static void backward(gpu *self, const void *arguments, bool narrow)
{
    const rn_pool *op = arguments;
    const rn_token_mean mean = as_mean(op);

    if (is_global_average(op))
        mean_backward(self, &mean, narrow);
    else
        LAUNCH(self, unpool, octets_of(op->in),
               FORM(narrow, op->in.c, op->dy.any, op->dx.any, op->winners), op);
}

GPU_KERNEL(pool, .room = room, .forward = forward, .backward = backward);

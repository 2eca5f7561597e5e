#include "plugins/operations/concat.h"
#include "kernels.h"

#include <string.h>

static void copy_parts(const rn_backend *backend, const rn_concat *op, bool joining)
{
    const int64_t width = rn_joined_width(op);
    const int workers = workers_for(op->rows * width, backend->threads);

    EACH_WORKER(worker, workers) {
        const span rows = part_of(op->rows, worker, workers);

        for (int64_t row = rows.first, at = row * width; row < rows.end; row++)
            for (int i = 0; i < RN_MAX_PARTS && op->widths[i]; at += op->widths[i++]) {
                const size_t bytes = (size_t)op->widths[i] * sizeof(float);

                if (joining)
                    memcpy(op->y.f32 + at, op->parts[i].f32 + row * op->widths[i], bytes);
                else if (op->dparts[i].f32)
                    memcpy(op->dparts[i].f32 + row * op->widths[i], op->dy.f32 + at, bytes);
            }
    }
}

static void forward(rn_backend *backend, const void *op)
{
    copy_parts(backend, op, true);
}

static void backward(rn_backend *backend, const void *op)
{
    copy_parts(backend, op, false);
}

RN_KERNEL(concat, RN_F32, .forward = forward, .backward = backward);

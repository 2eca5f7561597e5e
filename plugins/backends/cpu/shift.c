#include "plugins/operations/shift.h"
#include "kernels.h"
#include "lines.h"

/* Some channels of a position in frame `t`, from the frame that lies `offset` ahead. */
INLINE void shift_channels(const rn_shift *op, int64_t position, int64_t t, int64_t offset,
                           span channels)
{
    const rn_extent e = op->extent;
    const bool inside = t + offset >= 0 && t + offset < e.t;

    for (int64_t c = channels.first; c < channels.end; c += LANES) {
        const int64_t i = position * e.c + c, left = channels.end - c;
        const vector x =
            inside ? stream_some(op->x.f32 + (i + offset * e.h * e.w * e.c), left) : splat(0);

        store_some(op->y.f32 + i, op->add_to_y ? x + stream_some(op->y.f32 + i, left) : x, left);
    }
}

static void shift_frames(rn_backend *backend, const void *arguments)
{
    const rn_shift *op = arguments;
    const rn_extent e = op->extent;
    const int workers = workers_for(rn_volume(e), backend->threads);

    EACH_WORKER(worker, workers) {
        const rn_shift own = *op;
        const span lines = part_of(lines_in(e), worker, workers);
        const int64_t ahead = own.backward ? -1 : 1;

        for (int64_t line = lines.first; line < lines.end; line++) {
            const int64_t t = place_of(e, line).t;

            for (int64_t position = line * e.w; position < (line + 1) * e.w; position++) {
                shift_channels(&own, position, t, ahead, (span){0, own.fold});
                shift_channels(&own, position, t, -ahead, (span){own.fold, 2 * own.fold});
                shift_channels(&own, position, t, 0, (span){2 * own.fold, e.c});
            }
        }
    }
}

RN_KERNEL(shift, RN_F32, .forward = shift_frames);

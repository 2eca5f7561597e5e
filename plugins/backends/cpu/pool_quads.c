/* Batch normalization, ReLU and the commonest pooling, in which 2x2 windows tile the input. With
 * every tap's place known, there are no lists to walk. */
#include "pool.h"

enum { TAPS = 4 };

bool pools_quads(const rn_pool *op)
{
    const rn_window *window = &op->window;

    return rn_taps(window) == TAPS && window->kernel[1] == 2 && window->kernel[2] == 2 &&
           window->stride[0] == 1 && window->stride[1] == 2 && window->stride[2] == 2 &&
           window->pad[0] + window->pad[1] + window->pad[2] == 0 && op->in.h % 2 == 0 &&
           op->in.w % 2 == 0 && op->in.c % LANES == 0;
}

void pool_rectified_quads(const rn_pool *shared, span lines, affine map, float *chosen)
{
    const rn_pool op = *shared;
    const int64_t channels = op.in.c, width = op.out.w * channels;

    for (int64_t line = lines.first; line < lines.end; line++)
        for (int64_t first = 0; first < width; first += channels)
            for (int64_t c = 0; c < channels; c += LANES) {
                const float *corner = op.x.f32 + TAPS * line * width + 2 * first + c;
                const int64_t i = line * width + first + c;
                contest so_far = {splat(0), splat(RN_NO_TAP), splat(0)};

                UNROLLED
                for (int tap = 0; tap < TAPS; tap++) {
                    const float *at = corner + tap / 2 * 2 * width + tap % 2 * channels;

                    __builtin_prefetch(at + TAPS * width, 0, 2);
                    challenge(&so_far, apply(map, load(at), c, LANES), (float)tap, load(at));
                }
                fetch_ahead(op.y.f32 + i);
                fetch_ahead(chosen + i);
                store(op.y.f32 + i, so_far.best);
                store(chosen + i, so_far.chosen);
                store_bytes(op.winners + i, so_far.winner, LANES);
            }
}

void unpool_normalized_quads(const rn_pool *shared, span lines, const float *scale, affine map)
{
    const rn_pool op = *shared;
    const int64_t channels = op.in.c, width = op.out.w * channels;

    for (int64_t line = lines.first; line < lines.end; line++) {
        const float left_tap = (float)(line % 2 * 2);

        for (int64_t first = 0; first < width; first += channels)
            for (int64_t c = 0; c < channels; c += LANES) {
                const int64_t window = line / 2 * width + first + c;
                const vector winner = load_bytes(op.winners + window, LANES) - left_tap;
                const vector dy = stream_some(op.dy.f32 + window, LANES) * load(scale + c);

                UNROLLED
                for (int column = 0; column < 2; column++) {
                    const int64_t i = 2 * (line * width + first) + column * channels + c;
                    const vector dx = choose(winner == (float)column, dy, splat(0)) +
                                      apply(map, stream_some(op.x.f32 + i, LANES), c, LANES);

                    fetch_ahead(op.dx.f32 + i);
                    store(op.dx.f32 + i, dx);
                }
            }
    }
}

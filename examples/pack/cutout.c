/* Cutout (DeVries and Taylor, 2017): hides squares, so that the model cannot lean on one detail. */
#include <runner/augment.h>

typedef struct {
    int64_t side, squares;
    double chance;
} cutout;

static const rn_option options[] = {
    RN_INT(cutout, side, "", "In pixels. Unset, half of the picture's shorter side.",
           .range = "[1, 16384]", .flags = RN_FIXED),
    RN_INT(cutout, squares, "1", "How many.", .range = "[1, 1000]", .flags = RN_FIXED),
    RN_REAL(cutout, chance, "1", "That a sample gets any.", .range = "[0, 1]", .flags = RN_FIXED),
    RN_OPTIONS_END,
};

typedef struct {
    int64_t start, end;
} interval;

/* Its centre may be anywhere, so a square may reach over the edge. */
static interval draw_interval(rn_random *random, int64_t side, int64_t limit)
{
    const int64_t start = rn_below(random, limit) - side / 2;

    return (interval){start < 0 ? 0 : start, start + side > limit ? limit : start + side};
}

/* The mean colour is what normalises to zero. */
static void hide(rn_pixels pixels, interval rows, interval columns, const double *mean)
{
    for (int64_t c = 0; c < pixels.channels; c++) {
        const uint8_t level = (uint8_t)lround(fmin(255, fmax(0, mean[c])));

        for (int64_t frame = 0; frame < pixels.frames; frame++)
            for (int64_t y = rows.start; y < rows.end; y++)
                for (int64_t x = columns.start; x < columns.end; x++)
                    pixels.data[((frame * pixels.height + y) * pixels.width + x) * pixels.channels +
                                c] = level;
    }
}

static rn_status apply(rn_instance *augment, const rn_augment_call *call)
{
    const cutout *self = rn_state(augment);
    const int64_t height = call->pixels.height, width = call->pixels.width;
    const int64_t side = self->side ? self->side : (height < width ? height : width) / 2;

    if (rn_uniform(call->random, 0, 1) >= self->chance)
        return RN_OK;
    for (int64_t i = 0; i < self->squares; i++) {
        const interval rows = draw_interval(call->random, side, height);
        const interval columns = draw_interval(call->random, side, width);

        hide(call->pixels, rows, columns, augment->run->mean);
    }
    return RN_OK;
}

RN_AUGMENT(cutout, sizeof(cutout), .summary = "Hide random squares of each training sample.",
           .options = options, .apply = apply);

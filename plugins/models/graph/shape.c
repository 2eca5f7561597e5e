#include "shape.h"

shape shape_of_batch(const rn_tensor *batch)
{
    return (shape){rn_extent_of(batch), MAP, .has_frames = batch->rank == 5};
}

rn_tensor view_of_shape(const shape *shape, void *data, int32_t dtype, int32_t device)
{
    const rn_extent e = shape->extent;

    if (shape->form != TOKENS)
        return rn_view_of(data, dtype, device, e, (shape->form == MAP ? 4 : 2) + shape->has_frames);
    rn_tensor view = shape->has_frames ? rn_array(data, dtype, 4, (int64_t[]){e.n, e.t, e.w, e.c})
                                       : rn_array(data, dtype, 3, (int64_t[]){e.n, e.w, e.c});

    view.device = device;
    return view;
}

bool same_extent(rn_extent a, rn_extent b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

/* In doubles, since these products may not fit an integer. */
static double positions_in(rn_extent e)
{
    return (double)e.n * (double)e.t * (double)e.h * (double)e.w;
}

/* The limit is far past any memory, and far below where a count of bytes could overflow. */
bool is_too_large(rn_extent e)
{
    return positions_in(e) * (double)e.c > 0x1p44;
}

rn_status check_size(const char *subject, rn_extent e)
{
    if (is_too_large(e))
        return refuse("%s is too large for any memory", subject);
    if (positions_in(e) > INT32_MAX || e.c > INT32_MAX)
        return refuse("%s has more than %d positions or channels; use a smaller train.batch or "
                      "data.size",
                      subject, INT32_MAX);
    return RN_OK;
}

rn_status require_frames(const shape *shape)
{
    return shape->has_frames ? RN_OK
                             : refuse("its input has no frames; for clips, set data.frames");
}

rn_status require_map(const shape *shape)
{
    return shape->form == MAP ? RN_OK
                              : refuse("its input is %s, and has no height or width",
                                       shape->form == ROW ? "flat" : "tokens");
}

rn_status require_tokens(const shape *shape)
{
    return shape->form == TOKENS
               ? RN_OK
               : refuse("its input is not tokens; a `tokens` layer makes them from a map");
}

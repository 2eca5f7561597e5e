#include "core/run/views.h"

enum { MAX_VIEWS = 1024 };

static rn_status check_view(const rn_view *view)
{
    if (!(view->crop_ratio >= 0.05 && view->crop_ratio <= 1))
        return refuse("a view's crop must lie within the resized picture and be at least "
                      "0.05 of it, not %g",
                      view->crop_ratio);
    if (view->grain < 1 || MIN(view->x, view->y) < 0 || MAX(view->x, view->y) > view->grain)
        return refuse("a view needs a grain of 1 or more, and x and y from 0 to that");
    if (view->clip < 0 || view->clip >= MAX(1, view->clips))
        return refuse("a view's clip must be from 0 to one less than its clips");
    return RN_OK;
}

rn_status set_views(test_views *self, pool *pool, hook *hook, const rn_view *views, int64_t count,
                    uint64_t view_size, rn_merge *merge)
{
    if (self->count && self->hook != hook)
        return refuse("hook '%s' has already wrapped the test", self->hook->handle.name);
    if (count < 0 || count > MAX_VIEWS || (count && !merge))
        return refuse("expected a merge function and at most %d views", MAX_VIEWS);
    NEED(self->items = NEW(pool, count, rn_view));
    for (int64_t i = 0; i < count; i++) {
        rn_view *view = &self->items[i];

        if (!adopt_struct(view, sizeof *view, (const char *)views + (uint64_t)i * view_size,
                          view_size))
            return refuse("a view sets a field that this runner does not know");
        TRY(check_view(view));
    }
    *self = (test_views){self->items, count, merge, hook};
    return RN_OK;
}

rn_status forward_views(const test_views *self, network *network, pool *scratch, const batch *batch,
                        int64_t scored, rn_tensor *logits)
{
    const int64_t views = self->count, classes = network->spec.classes;
    float *all = NEW(scratch, scored * views * classes, float);
    float *merged = NEW(scratch, scored * classes, float);
    rn_tensor input = batch->input;

    NEED(all && merged);
    for (int64_t view = 0; view < views; view++) {
        const rn_tensor rows = {all + view * classes, RN_F32, RN_HOST, 2, {scored, classes},
                                {views * classes, 1}};

        input.data = (char *)batch->input.data + (size_t)view * batch->view_stride;
        TRY(network_forward(network, &input, evaluation_pass, logits));
        TRY(copy_tensor(&network->backend, &rows, logits));
    }
    const activity outer = enter_hook(self->hook, "merge");

    for (int64_t i = 0; i < scored; i++)
        self->merge(&self->hook->handle, all + i * views * classes, views, classes,
                    merged + i * classes);
    leave_plugin(outer, RN_OK);
    const rn_tensor result = rn_array(merged, RN_F32, 2, logits->shape);

    return copy_tensor(&network->backend, logits, &result);
}

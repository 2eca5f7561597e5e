/* A block's squeeze-and-excite gate. It has one row for each sample, so the ordinary kernels do. */
#include "block.h"
#include "conv.h"

static rn_conv squeeze_of(const block *b)
{
    rn_conv op = b->op->squeeze;

    op.x.f32 = b->values.means;
    op.y.f32 = b->values.squeezed;
    op.dy.f32 = b->gradients.squeezed;
    op.dx.f32 = b->gradients.means;
    op.scratch = b->gate_scratch;
    return op;
}

static rn_conv excite_of(const block *b)
{
    rn_conv op = b->op->excite;

    op.x.f32 = b->values.hidden;
    op.y.f32 = b->values.excited;
    op.dy.f32 = b->gradients.excited;
    op.dx.f32 = b->gradients.hidden;
    op.scratch = b->gate_scratch;
    return op;
}

size_t gate_scratch_bytes(const block *b, bool backward)
{
    if (!b->op->gates)
        return 0;
    const rn_room one = conv_room(b->backend, &b->op->squeeze),
                  other = conv_room(b->backend, &b->op->excite);

    return (size_t)(backward ? most((int64_t)one.backward_scratch, (int64_t)other.backward_scratch)
                             : most((int64_t)one.forward_scratch, (int64_t)other.forward_scratch));
}

static void store_channels(const block *b, float *rows, int64_t sample, int64_t plane, vector value)
{
    store_some(rows + sample * b->channels + plane * LANES, value, b->channels - plane * LANES);
}

static void collect_means(const block *b, const workspace *w, int64_t sample)
{
    const float share = 1 / (float)(b->stencil.out.h * b->stencil.out.w);

    (void)w;
    for (int64_t plane = 0; plane < b->planes; plane++) {
        vector sum = {0};

        for (int64_t band = 0; band < b->bands; band++)
            sum += tally_of(b, plane, sample, band)->a;
        store_channels(b, b->values.means, sample, plane, sum * share);
    }
}

void open_gate(const block *b)
{
    const rn_conv squeeze = squeeze_of(b), excite = excite_of(b);
    const gate_values *v = &b->values;

    for_each(b, b->samples, collect_means);
    conv_forward(b->backend, &squeeze);
    map_function(b->backend, b->op->squeeze_function, rn_volume(squeeze.out), v->squeezed, NULL,
                 v->hidden);
    conv_forward(b->backend, &excite);
    map_function(b->backend, b->op->gate_function, rn_volume(excite.out), v->excited, NULL,
                 v->gate);
}

static void collect_gate_gradient(const block *b, const workspace *w, int64_t sample)
{
    (void)w;
    for (int64_t plane = 0; plane < b->planes; plane++) {
        vector sum = {0};

        for (int64_t band = 0; band < b->bands; band++)
            sum += tally_of(b, plane, sample, band)->da_a;
        store_channels(b, b->gradients.gate, sample, plane, sum);
    }
}

void differentiate_gate(const block *b)
{
    const rn_conv squeeze = squeeze_of(b), excite = excite_of(b);
    const gate_values *v = &b->values, *d = &b->gradients;

    for_each(b, b->samples, collect_gate_gradient);
    map_function(b->backend, b->op->gate_function, rn_volume(excite.out), v->excited, d->gate,
                 d->excited);
    conv_backward(b->backend, &excite);
    map_function(b->backend, b->op->squeeze_function, rn_volume(squeeze.out), v->squeezed,
                 d->hidden, d->squeezed);
    conv_backward(b->backend, &squeeze);
}

#include "linear.h"

#include "trial/trial.h"

static rn_operands operands(void *arguments)
{
    rn_linear *op = arguments;
    const int64_t count = op->rows * op->outputs;

    return (rn_operands){
        .items = {
            {"x", RN_INPUT, &op->x, op->rows * op->inputs, &op->dx, .kept = true},
            {"weight", RN_WEIGHT, &op->weight, op->outputs * op->inputs, .gradient = &op->dweight},
            {"bias", RN_WEIGHT, &op->bias, op->outputs, &op->dbias, RN_F32, .optional = true},
            /* A scale layer's factors have the name that `binary` gives them. */
            {"b", RN_WEIGHT, &op->scale, op->scales ? op->outputs : 0, &op->dscale,
             .dtype = RN_F32},
            {"residual", RN_INPUT, &op->residual, op->has_residual ? count : 0, &op->dresidual,
             .adds = &op->add_to_dresidual},
            {"y", RN_OUTPUT, &op->y, count, &op->dy, .adds = &op->add_to_y},
            {"scratch", RN_SCRATCH, .field = &op->scratch},
        }};
}

static double flops(const void *arguments)
{
    const rn_linear *op = arguments;

    return 2 * (double)op->rows * (double)op->inputs * (double)op->outputs;
}

/* The scratch memory holds one row of x, after its activation, and that row's gradient. */
static rn_room room(rn_backend *backend, const void *arguments)
{
    const size_t bytes = (size_t)((const rn_linear *)arguments)->inputs * sizeof(double);

    (void)backend;
    return (rn_room){.forward_scratch = bytes, .backward_scratch = 2 * bytes};
}

static const double *activated_row(const rn_linear *op, int64_t row)
{
    double *values = op->scratch;

    for (int64_t c = 0; c < op->inputs; c++)
        values[c] = rn_activate(op->activation, op->x.f32[row * op->inputs + c]);
    return values;
}

static double unscaled_output(const rn_linear *op, const double *x, int64_t k)
{
    double sum = op->bias ? op->bias[k] : 0;

    for (int64_t c = 0; c < op->inputs; c++)
        sum += x[c] * op->weight.f32[k * op->inputs + c];
    return sum;
}

static double path_factor(const rn_linear *op, int64_t row)
{
    return rn_drops_row(op, row) ? 0 : 1 / (1 - (double)op->path.rate);
}

static void forward(rn_backend *backend, const void *arguments)
{
    const rn_linear *op = arguments;

    (void)backend;
    for (int64_t row = 0; row < op->rows; row++) {
        const double *x = activated_row(op, row), path = path_factor(op, row);

        for (int64_t k = 0, at = row * op->outputs; k < op->outputs; k++, at++)
            op->y.f32[at] =
                (float)(path * unscaled_output(op, x, k) * (op->scales ? op->scale[k] : 1) +
                        (op->has_residual ? op->residual.f32[at] : 0) +
                        (op->add_to_y ? op->y.f32[at] : 0));
    }
}

/* A caller that wants dx alone need not give x, unless there is an activation, nor the reverse. */
static void backward_row(const rn_linear *op, int64_t row)
{
    const int64_t inputs = op->inputs;
    const double *x = op->dweight || op->dscale ? activated_row(op, row) : NULL;
    double *dx = memset((double *)op->scratch + inputs, 0, (size_t)inputs * sizeof *dx);

    for (int64_t k = 0, at = row * op->outputs; k < op->outputs; k++, at++) {
        const float dy = op->dy.f32[at];
        const double dscaled = dy * path_factor(op, row);
        const double dproduct = dscaled * (op->scales ? op->scale[k] : 1);

        if (op->dresidual.f32)
            op->dresidual.f32[at] = dy + (op->add_to_dresidual ? op->dresidual.f32[at] : 0);
        if (op->dscale)
            op->dscale[k] += (float)(dscaled * unscaled_output(op, x, k));
        if (op->dbias)
            op->dbias[k] += (float)dproduct;
        for (int64_t c = 0; op->dweight && c < inputs; c++)
            op->dweight[k * inputs + c] += (float)(dproduct * x[c]);
        for (int64_t c = 0; op->dx.f32 && c < inputs; c++)
            dx[c] += dproduct * op->weight.f32[k * inputs + c];
    }
    for (int64_t c = 0, at = row * inputs; op->dx.f32 && c < inputs; c++, at++)
        op->dx.f32[at] =
            (float)(op->activation ? dx[c] * rn_slope_of(op->activation, op->x.f32[at]) : dx[c]);
}

static void backward(rn_backend *backend, const void *arguments)
{
    const rn_linear *op = arguments;

    (void)backend;
    for (int64_t row = 0; row < op->rows; row++)
        backward_row(op, row);
}

/* ---- Cases ---- */

static void try_linear(trial *t, rn_linear op)
{
    set_subject(t, "%d rows, %d to %d features%s%s%s%s", (int)op.rows, (int)op.inputs,
                (int)op.outputs, op.activation ? ", activated" : "", op.scales ? ", scaled" : "",
                op.path.rows ? ", dropped" : "", op.has_residual ? ", with a residual" : "");
    try_both_passes(t, &op);
}

static rn_linear any_sizes(trial *t)
{
    rn_linear op = {.rows = t->number % 3 ? pick(t, 3, 90) : pick(t, 1, 2)};

    op.inputs = pick(t, 1, 200);
    op.outputs = pick(t, 1, 90);
    return op;
}

static void any_linear(trial *t)
{
    try_linear(t, any_sizes(t));
}

static void fused_linear(trial *t)
{
    rn_linear op = any_sizes(t);

    op.activation = (int32_t)(t->number % RN_FUNCTIONS);
    op.scales = toss(t);
    op.has_residual = toss(t);
    if (t->number % 3 != 0)
        op.path =
            (rn_drop_path){pick(t, 1, 30), t->number % 2 ? 0.3f : 0.8f, (uint64_t)t->number << 32};
    try_linear(t, op);
}

/* Each has one or two long axes, which a kernel must take in several blocks. */
static void long_linear(trial *t)
{
    static const int64_t sizes[][3] = {{1700, 50, 20}, {50, 801, 53}, {67, 49, 790},
                                       {21, 410, 403}, {900, 49, 51}, {410, 390, 7}};
    const int64_t *size = sizes[t->number];
    const bool is_fused = t->number != 4;

    try_linear(t,
               (rn_linear){size[0], size[1], size[2], is_fused ? RN_GELU : RN_IDENTITY,
                           .scales = is_fused && t->number != 2, .has_residual = is_fused,
                           .path = t->number ? (rn_drop_path){0} : (rn_drop_path){425, 0.5f, 1}});
}

static void large_linear(trial *t)
{
    enum { TOKENS = 16 * 257, POSITIONS = 16 * 56 * 56 };
    static const rn_linear layers[] = {
        {TOKENS, 384, .outputs = 1152},
        {TOKENS, 384, 384, RN_IDENTITY, true, .has_residual = true},
        {TOKENS, 384, .outputs = 1536},
        {TOKENS, 1536, 384, RN_GELU, true, .has_residual = true},
        {POSITIONS, 96, .outputs = 384},
        {POSITIONS, 384, 96, RN_GELU, true, .has_residual = true},
    };

    try_linear(t, layers[t->number]);
}

static const rn_cases cases[] = {
    {"linear layers", any_linear, 24, false},
    {"linear layers with their neighbours", fused_linear, 24, false},
    {"long linear layers", long_linear, 6, false},
    {"the linear layers of a transformer and a ConvNeXt", large_linear, 6, true},
    {0},
};

RN_OPERATION(linear, .operands = operands, .flops = flops, .cases = cases,
             .reference = {.room = room, .forward = forward, .backward = backward});

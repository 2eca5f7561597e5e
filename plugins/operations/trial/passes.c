/* Runs a case's operation, on arrays that its table of operands asks for. */
#include "trial.h"

#include <stdio.h>
#include <time.h>

static double seconds_after_waiting(trial *t)
{
    struct timespec now;

    if (t->status == RN_OK)
        t->status = t->backend->ops.wait(t->backend);
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void call(trial *t, rn_direction direction, const void *arguments)
{
    const int repeats = t->aim == TIMING ? 7 : 1;
    double *least = &t->timing.seconds[direction];

    if (t->choice.dtype == RN_BF16) {
        call_on_narrow_copies(t, direction, arguments);
        return;
    }
    for (int i = 0; i < repeats && t->status == RN_OK; i++) {
        const double started = t->aim == TIMING ? seconds_after_waiting(t) : 0;

        t->status = rn_call(t->backend, &t->choice, direction, arguments);
        if (t->aim == TIMING)
            *least = fmin(i ? *least : INFINITY, seconds_after_waiting(t) - started);
    }
}

/* Every back end gets the array, so that their lists of arrays match. */
static void *kernels_room(trial *t, const rn_operand *operand, rn_direction direction)
{
    const size_t bytes = rn_operand_bytes(operand, &t->choice, direction);
    void *room = opaque(t, operand->name, bytes);

    return bytes ? room : NULL;
}

/* An array that is either added to, as a coin decides if the operation can, or overwritten. */
static float *result_for(trial *t, const rn_operand *operand, const char *name)
{
    const bool adds = operand->role == RN_WEIGHT || (operand->adds && t->aim != TIMING && toss(t));

    if (operand->adds)
        *operand->adds = adds;
    return (adds ? noise : blank)(t, name, operand->count);
}

static void *made_for_forward(trial *t, const rn_operand *operand)
{
    if (operand->dtype == RN_U8 && operand->role <= RN_OUTPUT)
        return random_bytes(t, operand->name, operand->count);
    switch (operand->role) {
    case RN_INPUT:
    case RN_WEIGHT:
        return !operand->optional || t->aim == TIMING || toss(t)
                   ? noise(t, operand->name, operand->count)
                   : NULL;
    case RN_OUTPUT:
        return result_for(t, operand, operand->name);
    case RN_SAVED:
    case RN_SCRATCH:
    case RN_PREPARED:
        return kernels_room(t, operand, RN_GOING_FORWARD);
    default:
        return NULL;
    }
}

void try_forward(trial *t, void *arguments)
{
    const rn_operands operands = t->operation->operands(arguments);

    if (operands.across)
        *operands.across = t->across;
    const bool narrow = t->narrow && rn_find_kernel(t->backend, t->operation, RN_BF16, arguments);

    t->choice = rn_choose(t->backend, t->operation, narrow ? RN_BF16 : RN_F32, arguments);
    t->timing.flops = t->operation->flops ? t->operation->flops(arguments) : 0;
    EACH_OPERAND(operand, operands) {
        if (!rn_pointer_in(operand->field) || operand->role >= RN_SAVED)
            rn_set_pointer(operand->field, made_for_forward(t, operand));
        if (rn_pointer_in(operand->field) && operand->role < RN_SAVED)
            t->timing.bytes += (double)rn_operand_bytes(operand, &t->choice, RN_GOING_FORWARD);
    }
    if (t->choice.kernel->prepare && t->status == RN_OK)
        t->choice.kernel->prepare(t->backend, arguments);
    call(t, RN_GOING_FORWARD, arguments);
}

void try_again(trial *t, const void *arguments)
{
    if (t->aim != TIMING)
        call(t, RN_GOING_FORWARD, arguments);
}

static int count_gradients(const rn_operands *operands)
{
    int count = 0;

    EACH_OPERAND(operand, *operands)
        count += operand->role != RN_OUTPUT && operand->gradient && rn_pointer_in(operand->field);
    return count;
}

/* It goes by the case's number, so that two ranks agree. */
static bool is_frozen(const trial *t, const rn_operand *operand, int input)
{
    if (t->wants_every_gradient || t->aim == DIFFERENCING)
        return false;
    return operand->role == RN_WEIGHT ? t->number % 5 == 4 : t->number % 7 == 3 + input;
}

static const char *gradient_name(trial *t, const rn_operand *operand)
{
    char *name = t->gradient_names[t->count % MAX_ARRAYS];

    snprintf(name, sizeof t->gradient_names[0], "d%s", operand->name);
    return name;
}

/* The sum of y * dy, whose gradient is what the backward pass gives. */
typedef struct objective {
    void *arguments; /* of the forward pass */
    rn_operand output;
    const float *dy;
} objective;

static double measure(trial *t, const void *context)
{
    const objective *goal = context;
    const float *y = rn_pointer_in(goal->output.field);
    double sum = 0;

    if (goal->output.adds)
        *goal->output.adds = false;
    call(t, RN_GOING_FORWARD, goal->arguments);
    for (int64_t i = 0; i < goal->output.count; i++)
        sum += isfinite(y[i]) ? (double)y[i] * goal->dy[i] : 0;
    return sum;
}

static void require_gradients(trial *t, const void *forward, const rn_operands *backward)
{
    rn_arguments own;
    const rn_operands operands = t->operation->operands(memcpy(&own, forward, t->operation->size));
    objective goal = {.arguments = &own};

    for (int i = 0; operands.items[i].name; i++)
        if (operands.items[i].role == RN_OUTPUT)
            goal = (objective){&own, operands.items[i], rn_pointer_in(backward->items[i].gradient)};
    for (int i = 0; operands.items[i].name && goal.dy; i++) {
        const rn_operand *operand = &operands.items[i];
        const slopes claim = {operand->name, rn_pointer_in(operand->field),
                              rn_pointer_in(backward->items[i].gradient), operand->count};

        if (operand->role != RN_OUTPUT && claim.gradient)
            require_slopes(t, &claim, measure, &goal);
    }
}

static void make_gradient(trial *t, const rn_operand *operand, bool is_wanted)
{
    float *gradient = NULL;

    if (operand->role == RN_OUTPUT)
        gradient = noise(t, gradient_name(t, operand), operand->count);
    else if (rn_pointer_in(operand->field) && is_wanted)
        gradient = result_for(t, operand, gradient_name(t, operand));
    /* What was there before would hide the slope. */
    if (gradient && t->aim == DIFFERENCING && operand->role != RN_OUTPUT)
        memset(gradient, 0, (size_t)operand->count * sizeof *gradient);
    rn_set_pointer(operand->gradient, gradient);
}

void try_backward(trial *t, const void *arguments)
{
    rn_arguments own;
    const rn_operands operands =
        t->operation->operands(memcpy(&own, arguments, t->operation->size));
    const bool has_several = count_gradients(&operands) > 1;
    int input = 0;

    EACH_OPERAND(operand, operands) {
        require(t, operand->role > RN_OUTPUT || operand->gradient,
                "its operand %s has no .gradient", operand->name);
        if (operand->gradient)
            make_gradient(t, operand, !has_several || !is_frozen(t, operand, input));
        input += operand->role == RN_INPUT;
        if (operand->role == RN_SCRATCH)
            rn_set_pointer(operand->field, kernels_room(t, operand, RN_GOING_BACKWARD));
        else if ((operand->role == RN_INPUT || operand->role == RN_OUTPUT) && !operand->kept)
            rn_set_pointer(operand->field, NULL);
    }
    call(t, RN_GOING_BACKWARD, &own);
    if (t->aim == DIFFERENCING && t->status == RN_OK)
        require_gradients(t, arguments, &operands);
}

void try_both_passes(trial *t, void *arguments)
{
    try_forward(t, arguments);
    try_backward(t, arguments);
}

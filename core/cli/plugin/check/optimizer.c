/* The contract of <runner/optimizer.h>. That its state is saved is for the jobs to show. */
#include "core/cli/plugin/check/rig.h"

enum { ROWS = 4, COLUMNS = 5, VALUES = ROWS * COLUMNS, UPDATES = 6 };

static rn_status make_room(rig *rig, fences *fences, rn_optimizer_call *call)
{
    const rn_optimizer_descriptor *calls = CALLS(rig, optimizer);
    int length;

    NEED((call->weights = FLOATS(fences, "the weights", call->count)) &&
         (call->scalars = fenced(fences, "the scalars", calls->scalar_count, sizeof(double))));
    for (int i = 0; i < RN_MAX_STATES && calls->states && word_at(calls->states, i, &length); i++)
        NEED(call->states[i] = FLOATS(fences, "a state", call->count));
    return RN_OK;
}

/* Trains some rows of a matrix as a weight of their own, and puts them in their place in it. */
static rn_status train_rows(rig *rig, int64_t first, int64_t rows, float *matrix)
{
    const rn_tensor like = rn_array(NULL, RN_F32, 2, (int64_t[]){rows, COLUMNS});
    const size_t size = (size_t)rows * COLUMNS * sizeof(float);
    rn_optimizer_call call = {.size = sizeof call,
                              .name = "fc.weight",
                              .like = &like,
                              .count = rows * COLUMNS,
                              .rate = 0.01,
                              .weight_decay = 0.1};
    rn_random random = rn_random_for(0, "optimizer", 0, 0);
    fences fences = {0};
    float drawn[VALUES], *gradient = FLOATS(&fences, "the gradient", call.count);

    NEED(call.gradient = gradient);
    TRY(make_room(rig, &fences, &call));
    fill_normal(drawn, VALUES, &random, 1);
    memcpy(call.weights, drawn + first * COLUMNS, size);
    for (call.number = 1; call.number <= UPDATES; call.number++) {
        fill_normal(drawn, VALUES, &random, 1);
        drawn[0] = 0; /* as for a unit that never fires */
        memcpy(gradient, drawn + first * COLUMNS, size);
        call.momentum = call.number % 2 ? NAN : 0.8;
        TRY(CALL(rig, optimizer, step, &call));
        TRY(check_fences(&fences));
        if (memcmp(gradient, drawn + first * COLUMNS, size) != 0)
            return fail("it changed the gradient");
        if (!are_finite(call.weights, call.count))
            return fail("a weight is not finite; one has a gradient of 0, and call->momentum may "
                        "be NaN");
    }
    memcpy(matrix + first * COLUMNS, call.weights, size);
    return RN_OK;
}

static rn_status check_step(rig *rig)
{
    float matrix[VALUES];

    return train_rows(rig, 0, ROWS, matrix);
}

static rn_status check_elementwise(rig *rig)
{
    float whole[VALUES], again[VALUES], cut[VALUES];

    TRY(train_rows(rig, 0, ROWS, whole));
    TRY(train_rows(rig, 0, ROWS, again));
    /* One that remembers an earlier weight has another fault, which a resume brings out. */
    rig->is_moot = !CALLS(rig, optimizer)->is_elementwise || !are_near(whole, again, VALUES, 0, 0);
    TRY(train_rows(rig, 0, 1, cut));
    TRY(train_rows(rig, 1, ROWS - 1, cut));
    return rig->is_moot || are_near(whole, cut, VALUES, 1e-6, 0)
               ? RN_OK
               : fail("a weight that is cut in two ends otherwise; leave is_elementwise at 0");
}

const rule optimizer_rules[] = {
    {"a step changes only the weight and its state, and keeps them finite", check_step},
    {"each value's update needs no other value, as it says", check_elementwise},
    {0},
};

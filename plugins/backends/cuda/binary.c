/* Adding and multiplying, with broadcasting. The gradient of a repeated operand is a sum. */
#include "sums.h"

/* The positions of `out` along the axes that `of` has too, or else along those that it lacks. */
static lattice axes_of(rn_extent of, rn_extent out, bool kept)
{
    const int64_t own[] = {of.w, of.h, of.t, of.n}, all[] = {out.w, out.h, out.t, out.n};
    lattice found = evenly_spaced(1, 1);
    uint32_t step = 1;

    for (int axis = 0; axis < 4; step *= (uint32_t)all[axis++]) {
        if (all[axis] == 1 || (own[axis] == all[axis]) != kept)
            continue;
        if (found.inner.size == 1)
            found.inner.step = step;
        if (found.inner.size * found.inner.step == step) {
            found.inner.size *= (uint32_t)all[axis];
            continue;
        }
        if (found.outer.size == 1)
            found.outer.step = step;
        found.outer.size *= (uint32_t)all[axis];
    }
    return found;
}

static repeated operand_of(const rn_binary *op, rn_in values, rn_extent of, bool is_weight)
{
    return (repeated){values.any, is_weight, rn_positions(of) != rn_positions(op->out),
                      of.c != op->out.c, axes_of(of, op->out, true)};
}

static summing plan_gradient(const rn_binary *op, rn_extent of, carving *scratch)
{
    summing sum = {.kept = axes_of(of, op->out, true),
                   .summed = axes_of(of, op->out, false),
                   .values = op->dy.any};

    sum.sums = plan_sums(scratch, points_in(sum.kept), points_in(sum.summed), op->out.c);
    sum.sums.one_column = of.c != op->out.c;
    if (sum.sums.one_column && sum.sums.tiles.strips == 1)
        sum.sums.partials = carve_partials(scratch, sum.sums.tiles);
    return sum;
}

static rn_room room(gpu *self, const void *arguments, bool narrow)
{
    const rn_binary *op = arguments;
    carving for_a = {0}, for_b = {0};

    (void)self, (void)narrow;
    if (rn_volume(op->of_a))
        plan_gradient(op, op->of_a, &for_a);
    plan_gradient(op, op->of_b, &for_b);
    return (rn_room){.backward_scratch = carved_bytes(for_a.used > for_b.used ? for_a : for_b)};
}

static void forward(gpu *self, const void *arguments, bool narrow)
{
    const rn_binary *op = arguments;

    combine(self, rn_positions(op->out),
            (combining){op->out.c, operand_of(op, op->a, op->of_a, false),
                        operand_of(op, op->b, op->of_b, op->learns_b), op->multiplies,
                        .y = op->y.any},
            narrow);
}

typedef struct gradient {
    void *values;
    rn_extent of;
    bool add, is_weights;
} gradient;

/* `other` has no values unless the operands are multiplied. */
static void send_back(gpu *self, const rn_binary *op, gradient to, repeated other, bool narrow)
{
    if (rn_volume(to.of) == rn_volume(op->out) && !to.is_weights) {
        combine(self, rn_positions(op->out),
                (combining){op->out.c, {.values = op->dy.any}, other, true, to.add, to.values},
                narrow);
        return;
    }
    summing sum = plan_gradient(op, to.of, &(carving){op->scratch, 0});

    sum.weights = other;
    sum.sums.first = to.values;
    sum.sums.first_is_narrow = narrow && !to.is_weights;
    sum.sums.add = to.add;
    sum_rows(self, &sum, narrow);
}

static void backward(gpu *self, const void *arguments, bool narrow)
{
    const rn_binary *op = arguments;
    const repeated none = {0};

    if (op->da.any)
        send_back(self, op, (gradient){op->da.any, op->of_a, op->add_to_da, false},
                  op->multiplies ? operand_of(op, op->b, op->of_b, op->learns_b) : none, narrow);
    if (op->db.any)
        send_back(self, op, (gradient){op->db.any, op->of_b, op->add_to_db, op->learns_b},
                  op->multiplies ? operand_of(op, op->a, op->of_a, false) : none, narrow);
}

GPU_KERNEL(binary, .room = room, .forward = forward, .backward = backward);

#include "curve.h"

#include <math.h>

enum { FIELDS = sizeof(point) / sizeof(double) };

static point joined(point earlier, point later)
{
    return (point){.first_step = earlier.first_step,
                   .last = later.last,
                   .count = earlier.count + later.count,
                   .sum = earlier.sum + later.sum,
                   .low = fmin(earlier.low, later.low),
                   .high = fmax(earlier.high, later.high)};
}

/* Every point but the last holds as many values as the first. */
void curve_add(curve *self, moment now, double value)
{
    const point fresh = {now.step, now, 1, value, value, value};
    point *points = self->points;

    if (!isfinite(value))
        return;
    if (self->count && points[self->count - 1].count < points[0].count) {
        points[self->count - 1] = joined(points[self->count - 1], fresh);
        return;
    }
    if (self->count == MAX_POINTS) {
        self->count /= 2;
        for (int64_t i = 0; i < self->count; i++)
            points[i] = joined(points[2 * i], points[2 * i + 1]);
    }
    points[self->count++] = fresh;
}

rn_status curve_keep(rn_hook *hook, curve *self)
{
    const rn_tensor rows = rn_array(self->points, RN_F64, 2, (int64_t[]){self->count, FIELDS});

    return self->count ? rn_keep(hook, self->name, &rows) : RN_OK;
}

rn_status curve_restore(rn_hook *hook, curve *self)
{
    const rn_tensor *saved = rn_saved(hook, self->name);

    if (!saved || saved->rank != 2 || saved->shape[0] > MAX_POINTS || saved->shape[1] != FIELDS)
        return RN_OK;
    const rn_tensor rows = rn_array(self->points, RN_F64, 2, saved->shape);

    self->count = saved->shape[0];
    return rn_copy(hook, &rows, saved);
}

json_t *curve_as_json(const curve *self)
{
    json_t *rows = json_array();

    for (const point *at = self->points; at < self->points + self->count; at++)
        json_array_append_new(rows,
                              json_pack("[IIIIfff]", llrint(at->first_step), llrint(at->last.step),
                                        llrint(at->last.epoch), llrint(at->count),
                                        at->sum / at->count, at->low, at->high));
    return rows;
}

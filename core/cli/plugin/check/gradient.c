/* A gradient against finite differences, one value at a time.
 *
 * A long step may cross a kink, such as ReLU's, and a short one drowns in rounding. So the step
 * shrinks only until the slope has settled, and the slope on either side of the value may vouch for
 * the gradient, as a kink spoils just one of them. */
#include "core/cli/plugin/check/rig.h"

#include <float.h>
#include <inttypes.h>

enum { MAX_VALUES_TRIED = 128, STEPS = 4 };

#define FIRST_STEP (1.0 / 64) /* each later one is a quarter of the one before */
#define TOLERANCE 2e-3

typedef struct prober {
    const function *function;
    double *outputs, *moved; /* at the values as they are, and after a step */
    double output_scale, gradient_scale;
} prober;

typedef struct slope {
    double value, noise;
} slope;

typedef enum verdict { RIGHT, WRONG, DOUBTFUL } verdict;

/* An output that has not moved adds no rounding error. */
static rn_status measure_slope(const prober *self, float *value, double step, slope *slope)
{
    const function *function = self->function;
    const float start = *value, end = (float)(start + step);
    double rise = 0, squares = self->output_scale * self->output_scale;

    *value = end;
    const rn_status status = function->evaluate(function->context, self->moved);

    *value = start;
    TRY(status);
    for (int64_t i = 0; i < function->count; i++)
        if (self->moved[i] != self->outputs[i]) {
            const double weight = function->output_gradient[i];

            rise += weight * (self->moved[i] - self->outputs[i]);
            squares += pow(weight * fmax(fabs(self->outputs[i]), self->output_scale), 2);
        }
    *slope = (struct slope){rise / (end - start), 4 * FLT_EPSILON * sqrt(squares) / fabs(step)};
    return RN_OK;
}

static rn_status judge(const prober *self, float *value, double gradient, verdict *verdict,
                       double *measured)
{
    double step = FIRST_STEP * fmax(1, fabsf(*value)), earlier = NAN;

    for (int i = 0; i < STEPS; i++, step /= 4, earlier = *measured) {
        slope left, right;

        TRY(measure_slope(self, value, -step, &left));
        TRY(measure_slope(self, value, step, &right));
        *measured = (left.value + right.value) / 2;
        const double slack = TOLERANCE * fmax(fabs(*measured), self->gradient_scale / 2) +
                             fmax(left.noise, right.noise);
        const double miss = fabs(gradient - *measured), bend = fabs(left.value - right.value);

        *verdict = RIGHT;
        if (fmin(miss, fmin(fabs(gradient - left.value), fabs(gradient - right.value))) <= slack)
            break;
        if (bend <= slack && fabs(*measured - earlier) <= slack) {
            *verdict = miss <= 3 * slack ? RIGHT : WRONG;
            break;
        }
        *verdict = miss <= 3 * slack + bend ? RIGHT : DOUBTFUL;
    }
    return RN_OK;
}

static rn_status prepare(prober *self, pool *pool, const float *gradient, int64_t count)
{
    const function *function = self->function;

    NEED((self->outputs = NEW(pool, function->count, double)) &&
         (self->moved = NEW(pool, function->count, double)));
    TRY(function->evaluate(function->context, self->outputs));
    for (int64_t i = 0; i < function->count; i++)
        self->output_scale += fabs(self->outputs[i]) / (double)function->count;
    for (int64_t i = 0; i < count; i++)
        self->gradient_scale += fabsf(gradient[i]) / (double)count;
    return are_finite(gradient, count) ? RN_OK : fail("the gradient is not finite");
}

rn_status check_gradient(pool *pool, const function *function, float *values, const float *gradient,
                         int64_t count)
{
    const rn_random order = rn_random_for(0, "values", count, 0);
    const int64_t tried = MIN(count, MAX_VALUES_TRIED);
    prober self = {.function = function};
    int64_t doubtful = 0;

    TRY(prepare(&self, pool, gradient, count));
    for (int64_t i = 0; i < tried; i++) {
        /* Faults favour the ends. */
        const int64_t at = tried == count ? i
                           : i < 2        ? i * (count - 1)
                                          : rn_shuffled(order, i, count);
        verdict verdict = RIGHT;
        double measured = NAN;

        TRY(judge(&self, &values[at], gradient[at], &verdict, &measured));
        doubtful += verdict == DOUBTFUL;
        if (verdict == WRONG || doubtful > tried / 8)
            return fail("at value %" PRId64 " it gives %.5g, and the slope is %.5g", at,
                        gradient[at], measured);
    }
    return RN_OK;
}

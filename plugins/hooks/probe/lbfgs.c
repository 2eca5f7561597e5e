#include "lbfgs.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MEMORY = 6, MOST_STEPS = 200, MOST_HALVINGS = 20 };

/* It ends once MEMORY steps together have gained less than this share of the value. */
#define TOLERANCE 1e-3

typedef struct search {
    blasint count;
    float *gradient, *direction, *trial;
    /* The latest steps, and what each did to the gradient. Step k is at k modulo MEMORY. */
    float *moves[MEMORY], *changes[MEMORY];
    float curvatures[MEMORY];
    int steps;
} search;

static float dot(const search *self, const float *a, const float *b)
{
    return cblas_sdot(self->count, a, 1, b, 1);
}

static void add(const search *self, float *to, float factor, const float *from)
{
    cblas_saxpy(self->count, factor, from, 1, to, 1);
}

/* The gradient, times the estimate of the inverse Hessian. */
static void find_direction(const search *self)
{
    const int oldest = self->steps > MEMORY ? self->steps - MEMORY : 0,
              latest = (self->steps + MEMORY - 1) % MEMORY;
    float *direction = memcpy(self->direction, self->gradient, (size_t)self->count * sizeof(float));
    float shares[MEMORY] = {0};

    for (int k = self->steps - 1; k >= oldest; k--) {
        shares[k % MEMORY] =
            dot(self, self->moves[k % MEMORY], direction) / self->curvatures[k % MEMORY];
        add(self, direction, -shares[k % MEMORY], self->changes[k % MEMORY]);
    }
    cblas_sscal(self->count,
                self->steps ? self->curvatures[latest] /
                                  dot(self, self->changes[latest], self->changes[latest])
                            : 1 / (sqrtf(dot(self, direction, direction)) + 1e-12f),
                direction, 1);
    for (int k = oldest; k < self->steps; k++)
        add(self, direction,
            shares[k % MEMORY] -
                dot(self, self->changes[k % MEMORY], direction) / self->curvatures[k % MEMORY],
            self->moves[k % MEMORY]);
}

/* Halves the step until it gains enough. False if none does. */
static bool step(search *self, objective *measure, void *context, float *point, double *value)
{
    const size_t bytes = (size_t)self->count * sizeof(float);
    const int slot = self->steps % MEMORY;
    const double slope = dot(self, self->gradient, self->direction);

    for (int halvings = 0; halvings < MOST_HALVINGS && slope > 0; halvings++) {
        const float length = ldexpf(1, -halvings);

        add(self, memcpy(self->trial, point, bytes), -length, self->direction);
        const double reached = measure(context, self->trial, self->changes[slot]);

        if (!(reached <= *value - 1e-4 * length * slope))
            continue;
        add(self, memset(self->moves[slot], 0, bytes), -length, self->direction);
        add(self, self->changes[slot], -1, self->gradient);
        add(self, self->gradient, 1, self->changes[slot]);
        memcpy(point, self->trial, bytes);
        *value = reached;
        self->steps++;
        return (self->curvatures[slot] = dot(self, self->moves[slot], self->changes[slot])) > 0;
    }
    return false;
}

bool minimize(objective *measure, void *context, float *point, int64_t count)
{
    float *memory = malloc((size_t)count * (3 + 2 * MEMORY) * sizeof *memory);
    double earlier[MEMORY];

    if (!memory)
        return false;
    search self = {(blasint)count, memory, memory + count, memory + 2 * count, .steps = 0};
    double value = measure(context, point, self.gradient);

    for (int k = 0; k < MEMORY; k++) {
        self.moves[k] = memory + (3 + 2 * k) * count;
        self.changes[k] = self.moves[k] + count;
        earlier[k] = INFINITY;
    }
    while (self.steps < MOST_STEPS && earlier[self.steps % MEMORY] - value > TOLERANCE * value) {
        earlier[self.steps % MEMORY] = value;
        find_direction(&self);
        if (!step(&self, measure, context, point, &value))
            break;
    }
    free(memory);
    return true;
}

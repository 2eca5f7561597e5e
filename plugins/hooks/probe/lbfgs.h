/* Finds the least value of a smooth convex function, by limited-memory BFGS. */
#ifndef PROBE_LBFGS_H
#define PROBE_LBFGS_H

#include <stdbool.h>
#include <stdint.h>

/* Returns the value at `point`, which is not negative, and writes the gradient there. */
typedef double objective(void *context, const float *point, float *gradient);

/* Starts from `point`, and leaves the best one there. False for lack of memory. */
bool minimize(objective *, void *context, float *point, int64_t count);

#endif

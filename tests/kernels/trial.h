/* Runs one scenario on the reference back end and on the cpu one, and compares all its arrays. */
#ifndef TESTS_KERNELS_TRIAL_H
#define TESTS_KERNELS_TRIAL_H

#include <runner/private/backend.h>
#include <runner/random.h>

#include <criterion/criterion.h>

typedef struct trial trial;

/* Makes its arrays and choices with the functions below, and calls the back end's operations. */
typedef void scenario(trial *, rn_backend *, const void *details);

/* Tries every instruction set that this machine has at 1, 2 and 5 threads. Each run must be close
 * to the reference, stay inside its arrays, and repeat bit for bit. */
void compare_backends(scenario *, const void *details, int64_t seed);

/* The same for a number of seeds. */
void compare_at_random(scenario *, int64_t seeds);

/* From `low` to `high`, both included. */
int64_t pick(trial *, int64_t low, int64_t high);
bool toss(trial *);

/* A random window and an input that is large enough for it. */
rn_window pick_window(trial *, int64_t largest_kernel);
rn_extent pick_extent(trial *, const rn_window *, int64_t channels);
rn_extent extent_after(rn_extent in, const rn_window *, int64_t channels);

/* Arrays that are compared afterwards. `noise` lies in [-1, 1), `steps` are multiples of 1/8 in
 * that range and so are often equal, and `blank` is NaN. */
float *noise(trial *, int64_t count);
float *steps(trial *, int64_t count);
float *blank(trial *, int64_t count);

/* Memory whose contents are the back end's business. */
void *opaque(trial *, size_t bytes);

#endif

#ifndef CPU_EACH_VECTOR_H
#define CPU_EACH_VECTOR_H

#include "vector.h"

/* Runs the statement for each vector of a row of `count` values, with `at` as its place and `left`
 * as load_some takes it. The whole vectors get a copy of the statement that has no masks. */
#define EACH_VECTOR(at, left, count, ...) \
    do { \
        int64_t at = 0; \
        for (const int64_t left = LANES; (at) + LANES <= (count); (at) += LANES) \
            __VA_ARGS__ \
        for (const int64_t left = (count) - (at); (at) < (count); (at) += LANES) \
            __VA_ARGS__ \
    } while (0)

#endif

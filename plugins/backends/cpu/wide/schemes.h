/* Winograd's algorithms along one axis. Any two of them make one for a plane. */
#ifndef CPU_WIDE_SCHEMES_H
#define CPU_WIDE_SCHEMES_H

#include "../multiply.h"
#include "../winograd_matrices.h"

enum {
    CHUNK = 2 * PANEL,
    /* A block of weights has CHUNK rows of a panel. The skew spreads such over the cache's sets. */
    WEIGHT_BLOCK = CHUNK * PANEL + 3 * CACHE_LINE,
};

/* Parallel lines of values, each of which has some channels. A value that is not `inside` its line
 * reads as zero, and is not written. */
typedef struct sheet {
    float *data;           /* of the first line's first value inside */
    int64_t along, across; /* to the next value, and to the next line */
    span inside;
} sheet;

/* Applies a matrix to each line, for at most a panel of channels, in whole vectors. */
typedef void mapping(const sheet *to, const sheet *from, int64_t lines, int64_t channels, bool add);

/* A row of the other axis' G, which mixes each row of a kernel's taps into one value. */
typedef struct mixture {
    int taps;
    float shares[3];
} mixture;

typedef struct scheme {
    int tile, taps, points;
    mapping *patch_in, *tile_in, *tile_out; /* B', A and A' */
    mixture (*row_of_g)(int point);
    /* G on the mixed taps gives a column of points; and back, into 3 x 3 blocks of `count` floats.
     */
    void (*kernel_in)(float *points, const float *taps, mixture, int64_t count);
    void (*kernel_out)(float *taps, const float *points, mixture, int64_t count, bool add);
} scheme;

extern const scheme four_by_three PER_ISA(four_by_three);
extern const scheme seven_by_three PER_ISA(seven_by_three);
extern const scheme seven_by_two PER_ISA(seven_by_two);
/* It saves nothing: its points are the values themselves, and they share the one weight. */
extern const scheme seven_by_one PER_ISA(seven_by_one);

#endif

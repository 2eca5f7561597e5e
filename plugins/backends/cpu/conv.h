/* What the convolution algorithms share. */
#ifndef CPU_CONV_H
#define CPU_CONV_H

#include "lines.h"
#include "multiply.h"
#include "plugins/operations/conv.h"

/* The kernel that takes any convolution, for other kernels to call. */
rn_room conv_room(rn_backend *, const void *op) PER_ISA(conv_room);
void conv_forward(rn_backend *, const void *op) PER_ISA(conv_forward);
void conv_backward(rn_backend *, const void *op) PER_ISA(conv_backward);

/* y from x or, with the weights transposed and mirrored, dx from dy. */
typedef struct conv_pass {
    const rn_conv *op;
    bool backward;
    rn_extent from, to;
    const float *source;
    float *destination;
    bool add;
    int workers;
} conv_pass;

/* A way to compute a pass. Each worker has `scratch` floats of the operation's scratch memory, and
 * takes spans of the `units` from a queue. */
typedef struct pass_method {
    int64_t (*scratch)(const conv_pass *);
    int64_t (*units)(const conv_pass *);
    void (*run)(const conv_pass *, span units, float *scratch);
} pass_method;

static inline int64_t lines_of_result(const conv_pass *pass)
{
    return lines_in(pass->to);
}

/* A way to compute the weights' gradient. It is cut into `blocks`, and where those are too few to
 * go round, the batch is cut into parts as well. `run` adds one part's share of one block to
 * `dweight`, which is laid out like the weights. */
typedef struct gradient_method {
    int64_t (*scratch)(const rn_conv *);
    int64_t (*blocks)(const rn_conv *);
    void (*run)(const rn_conv *, int64_t block, int64_t part, int64_t parts, float *dweight,
                float *scratch);
} gradient_method;

extern const pass_method winograd_pass PER_ISA(winograd_pass);
extern const gradient_method winograd_gradient PER_ISA(winograd_gradient);
extern const pass_method wide_pass PER_ISA(wide_pass);
extern const gradient_method wide_gradient PER_ISA(wide_gradient);
extern const pass_method stem_pass PER_ISA(stem_pass);
extern const gradient_method stem_gradient PER_ISA(stem_gradient);
extern const pass_method stem_winograd_pass PER_ISA(stem_winograd_pass);
extern const gradient_method stem_winograd_gradient PER_ISA(stem_winograd_gradient);
extern const pass_method depthwise_pass PER_ISA(depthwise_pass);
extern const gradient_method depthwise_gradient PER_ISA(depthwise_gradient);
extern const pass_method dots_pass PER_ISA(dots_pass);
extern const pass_method taps_pass PER_ISA(taps_pass);
extern const gradient_method taps_gradient PER_ISA(taps_gradient);

bool suits_wide(const rn_conv *, int workers) PER_ISA(suits_wide);
bool suits_stem_winograd(const rn_conv *) PER_ISA(suits_stem_winograd);

/* The input and output positions that one tap of the kernel connects. */
typedef struct pairs {
    int64_t *in, *out;
    int64_t count;
} pairs;

/* The scratch memory that `capacity` pairs take, and an empty list that lies in it. */
static inline int64_t pairs_floats(int64_t capacity)
{
    return 2 * capacity * (int64_t)(sizeof(int64_t) / sizeof(float));
}

static inline pairs pairs_at(void *scratch, int64_t capacity)
{
    return (pairs){.in = scratch, .out = (int64_t *)scratch + capacity};
}

/* Lists them for some `lines` of the output or, if `backward`, of the input. */
void find_pairs(pairs *, const rn_conv *, int64_t tap, span lines, bool backward)
    PER_ISA(find_pairs);

#endif

/* An inverted block, in a few sweeps over the batch.
 *
 *   forward    filter    x -> expanded -> filtered, and the moments of that
 *              pool      filtered -> the means that the gate reads
 *              project   filtered -> y
 *   backward   unproject dy -> the gradient behind the second activation, and its sums
 *              unfilter  that -> dx
 *
 * A sweep takes a piece of the batch and a slab of the wide channels at a time, and keeps what it
 * makes of them in the cache, as planes. Norms and activations are applied as planes are read, so
 * their results never reach memory. Nor does the expanded tensor, unless x has so many channels
 * that making it again would take longer than reading it. */
#ifndef CPU_BLOCK_H
#define CPU_BLOCK_H

#include "functions.h"
#include "plugins/operations/inverted_block.h"
#include "stencil.h"

/* One plane of a batch norm, whose output is z * scale + shift. With g for the gradient of that,
 * dz = scale * (g + slope * z + offset). */
typedef struct plane_norm {
    vector mean, inverse_std, scale, shift;
    vector slope, offset; /* the backward pass fills them in */
} plane_norm;

/* What the sweeps learn about one plane of one band of one sample. `a` is the second activation,
 * `da` the gradient of the gated `a`, and `z` is filtered less its mean. */
typedef union tally {
    struct {
        vector mean, squares; /* of filtered; the squares are of its distances from this mean */
        vector a;
    };
    struct {
        vector g, g_z;         /* g = da * slope, with the slope of the activation */
        vector slope, slope_z; /* these three are for the gate */
        vector da_a;
    };
} tally;

/* The values on the way to the gate, or their gradients. Each has a row for each sample. */
typedef struct gate_values {
    float *means, *squeezed, *hidden, *excited, *gate;
} gate_values;

enum { NARROW_RUN = 160 }; /* the rows that a pass over x alone takes at once */

/* What each worker has to itself. Weights and their gradients are as in `block`. */
typedef struct workspace {
    vector *slab, *in_frame, *out_frame, *plane;
    float *centred;         /* a run of x less its centre; rows are padded to whole vectors */
    float *moments;         /* as in `block` */
    vector *dweights;       /* of the projection or of the expansion */
    vector *dtaps, *g_sums; /* the second is for the first norm */
    errands *errands;
} workspace;

typedef struct block {
    const rn_inverted_block *op;
    rn_backend *backend;
    int workers;
    stencil stencil;
    int64_t samples, inputs, channels, outputs, planes, taps;
    int64_t narrow_width;         /* `inputs`, padded to whole vectors */
    int64_t group, bands, pieces; /* a piece is a group of samples, or a band of one sample */
    int64_t slabs;
    bool keeps_expanded;
    bool stores_activated; /* in inference, `filtered` can hold what the norm makes of it */

    /* Saved. The tensors are laid out as `stored` says. */
    vector *filtered, *expanded;
    plane_norm *norm1, *norm2;
    vector *expansion, *filter; /* the weights' transposes, by planes */
    float *centre;              /* near the mean of x */
    float *moments;      /* of x less that: the sums of its products, then a row of its sums */
    vector *covariances; /* of x with the expanded tensor, as sums; laid out like `expansion` */
    gate_values values;

    /* Scratch. */
    tally *tallies;
    vector *projection;  /* its weights by planes; in the forward pass, their transpose */
    vector *gradient;    /* tally's g at each position, laid out like `filtered` */
    vector *contraction; /* the expansion's weights times the first norm's scale, by planes */
    vector *correction;  /* see block_expansion.c */
    gate_values gradients;
    void *gate_scratch;
    char *workspaces;
    size_t workspace_bytes;
} block;

typedef struct piece {
    span samples, lines; /* the lines are of `filtered` */
    int64_t band;
} piece;

static inline piece piece_at(const block *b, int64_t number)
{
    const int64_t first = number / b->bands * b->group, band = number % b->bands;

    return (piece){{first, least(first + b->group, b->samples)},
                   part_of(b->stencil.out.h, band, b->bands),
                   band};
}

static inline span slab_at(const block *b, int64_t number)
{
    return part_of(b->planes, number, b->slabs);
}

static inline int64_t channels_in(const block *b, span planes)
{
    return least(b->channels, planes.end * LANES) - planes.first * LANES;
}

/* The positions of some lines of a piece's samples. They follow one another. */
static inline span rows_of(rn_extent e, piece p, span lines)
{
    return (span){(p.samples.first * e.h + lines.first) * e.w,
                  ((p.samples.end - 1) * e.h + lines.end) * e.w};
}

/* A wide tensor lies group after group, and each group by planes. This view starts at a line of
 * the piece's first sample. */
static inline view stored(const block *b, const vector *tensor, rn_extent e, piece p, int64_t line)
{
    const view group =
        by_planes(tensor + p.samples.first * e.h * e.w * b->planes, length(p.samples) * e.h * e.w);

    return view_from(group, line * e.w, 0);
}

/* The slab that a sweep comes to after this one, which may be the next piece's first. */
typedef struct upcoming {
    piece piece;
    span planes; /* none at the end of the batch */
    bool starts_piece;
} upcoming;

static inline upcoming slab_after(const block *b, int64_t piece_number, int64_t slab)
{
    if (slab + 1 < b->slabs)
        return (upcoming){piece_at(b, piece_number), slab_at(b, slab + 1), false};
    if (piece_number + 1 < b->pieces)
        return (upcoming){piece_at(b, piece_number + 1), slab_at(b, 0), true};
    return (upcoming){piece_at(b, piece_number), {0, 0}, false};
}

/* These two add some lines of a wide or a narrow tensor to the worker's errands. */
static inline void expect_wide(const block *b, const workspace *w, const vector *tensor,
                               rn_extent e, upcoming next, span lines)
{
    fetch_planes_later(w->errands, stored(b, tensor, e, next.piece, lines.first),
                       length(rows_of(e, next.piece, lines)), next.planes);
}

static inline void expect_narrow(const workspace *w, const float *tensor, rn_extent e,
                                 upcoming next, span lines)
{
    const span rows = rows_of(e, next.piece, lines);

    if (tensor && next.starts_piece)
        fetch_later(w->errands, tensor + rows.first * e.c, length(rows) * e.c);
}

static inline void forget_errands(const workspace *w)
{
    w->errands->first = w->errands->end = 0;
    w->errands->bytes = 0;
}

/* An odd distance keeps the planes out of one another's cache sets. */
static inline view slab_of(const workspace *w, int64_t rows)
{
    return by_planes(w->slab, rows | 1);
}

static inline tally *tally_of(const block *b, int64_t plane, int64_t sample, int64_t band)
{
    return &b->tallies[(plane * b->samples + sample) * b->bands + band];
}

/* One plane of one sample's row in an array of gate_values. */
static inline vector load_channels(const block *b, const float *rows, int64_t sample, int64_t plane)
{
    return load_some(rows + sample * b->channels + plane * LANES, b->channels - plane * LANES);
}

static inline vector gate_of(const block *b, int64_t sample, int64_t plane)
{
    return b->op->gates ? load_channels(b, b->values.gate, sample, plane) : splat(1);
}

/* Whether a wide tensor is so large that it will have left the cache before it is read. */
static inline bool is_vast(const block *b)
{
    return rn_volume(b->stencil.out) > (1 << 20);
}

/* block.c. A step is done for each of `count` things, which are divided between the workers. */
workspace workspace_of(const block *, int worker) PER_ISA(workspace_of);
typedef void block_step(const block *, const workspace *, int64_t number);
void for_each(const block *, int64_t count, block_step *) PER_ISA(for_each);
void clear_frames(const workspace *) PER_ISA(clear_frames);

void run_block_forward(const block *) PER_ISA(run_block_forward);
void run_block_backward(const block *) PER_ISA(run_block_backward);

/* block_norm.c. The first also folds the batch's statistics into the running ones.  */
plane_norm norm_by_batch(const rn_batch_norm *, int64_t plane, vector mean, vector variance)
    PER_ISA(norm_by_batch);
plane_norm norm_by_history(const rn_batch_norm *, int64_t plane) PER_ISA(norm_by_history);
/* Given the sums of g and of g * (z - mean), adds to the parameters' gradients, too. */
void find_slope_and_offset(const rn_batch_norm *, int64_t plane, plane_norm *, vector g, vector g_z)
    PER_ISA(find_slope_and_offset);

/* block_expansion.c */
void prepare_expansion(const block *) PER_ISA(prepare_expansion);

void expand_slab(const block *, const workspace *, span rows, span planes, view to)
    PER_ISA(expand_slab);
void prepare_contraction(const block *) PER_ISA(prepare_contraction);
void contract_slab(const block *, const workspace *, span rows, span planes, view g)
    PER_ISA(contract_slab);
void finish_contraction(const block *) PER_ISA(finish_contraction);

/* block_gate.c. These go from the tallies to values.gate, and from the tallies to gradients.means.
 */
size_t gate_scratch_bytes(const block *, bool backward) PER_ISA(gate_scratch_bytes);
void open_gate(const block *) PER_ISA(open_gate);
void differentiate_gate(const block *) PER_ISA(differentiate_gate);

#endif

/* The matrices of Winograd's F(tile, taps), each applied to one column of vectors.
 *
 * G and A evaluate the kernel and a tile as polynomials at some points, and B interpolates. The
 * points are 0, some pairs +-p, and infinity if one more is needed. A pair shares its even and its
 * odd terms. A `rule` is a constant, so all that is not a vector here is folded away. */
#ifndef CPU_WINOGRAD_MATRICES_H
#define CPU_WINOGRAD_MATRICES_H

#include "vector.h"

enum { MOST_PAIRS = 4, MOST_POINTS = 2 * MOST_PAIRS + 1 };

/* Passed by its address, or GCC for aarch64 loses track of the constants. */
typedef struct rule {
    int tile, taps;
    float squares[MOST_PAIRS]; /* of each pair's p */
} rule;

/* These points lose the least precision: in F(4, 3), half as much as the customary 1 and 2. */
static const rule F_4_3 = {4, 3, {0.5f, 2}};
static const rule F_7_3 = {7, 3, {0.25f, 0.8125f, 1.875f, 16}};
static const rule F_6_4 = {6, 4, {0.25f, 0.8125f, 1.875f, 16}};
static const rule F_7_2 = {7, 2, {0.3125f, 1, 3.125f}};

typedef void matrix(const rule *, vector *out, const vector *in);

INLINE int points_of(const rule *r)
{
    return r->tile + r->taps - 1;
}

INLINE int pairs_of(const rule *r)
{
    return (points_of(r) - 1) / 2;
}

INLINE bool has_infinity(const rule *r)
{
    return points_of(r) % 2 == 0;
}

enum { NO_PAIR = -1 };

/* Sums every other value, times the coefficients of the product of (x - square) over the pairs,
 * but for `left_out`. */
INLINE vector times_others(const rule *r, int left_out, const vector *in)
{
    float falling[MOST_PAIRS + 1] = {1};
    const int degree = pairs_of(r) - (left_out != NO_PAIR);

    UNROLLED
    for (int pair = 0; pair < pairs_of(r); pair++) {
        UNROLLED
        for (int i = MOST_PAIRS; i > 0; i--)
            falling[i] -= pair == left_out ? 0 : r->squares[pair] * falling[i - 1];
    }
    vector sum = in[2 * degree];

    UNROLLED
    for (int i = 1; i <= MOST_PAIRS; i++)
        if (i <= degree)
            sum += falling[i] * in[2 * (degree - i)];
    return sum;
}

INLINE void b_transposed(const rule *r, vector *out, const vector *in)
{
    out[0] = times_others(r, NO_PAIR, in);
    UNROLLED
    for (int pair = 0; pair < pairs_of(r); pair++) {
        const vector even = times_others(r, pair, in + 2), odd = times_others(r, pair, in + 1);

        out[2 * pair + 1] = even + __builtin_sqrtf(r->squares[pair]) * odd;
        out[2 * pair + 2] = even - __builtin_sqrtf(r->squares[pair]) * odd;
    }
    if (has_infinity(r))
        out[points_of(r) - 1] = times_others(r, NO_PAIR, in + 1);
}

/* The reciprocal of Lagrange's denominator at a pair, or at 0. B leaves that to G. */
INLINE float weight_at(const rule *r, int pair)
{
    const float square = pair == NO_PAIR ? 0 : r->squares[pair];
    double denominator = pair == NO_PAIR ? 1 : 2 * square;

    UNROLLED
    for (int other = 0; other < pairs_of(r); other++)
        denominator *= other == pair ? 1 : square - r->squares[other];
    return (float)(1 / denominator);
}

INLINE void evaluate(const rule *r, int terms, bool weighs, vector *out, const vector *in)
{
    out[0] = (weighs ? weight_at(r, NO_PAIR) : 1) * in[0];
    UNROLLED
    for (int pair = 0; pair < pairs_of(r); pair++) {
        const float weight = weighs ? weight_at(r, pair) : 1;
        const float p = weight * __builtin_sqrtf(r->squares[pair]);
        vector halves[2];

        UNROLLED
        for (int i = terms - 1; i >= 0; i--)
            halves[i % 2] = i + 2 < terms ? in[i] + r->squares[pair] * halves[i % 2] : in[i];
        out[2 * pair + 1] = weight * halves[0] + p * halves[1];
        out[2 * pair + 2] = weight * halves[0] - p * halves[1];
    }
    if (has_infinity(r))
        out[points_of(r) - 1] = in[terms - 1];
}

INLINE void evaluate_transposed(const rule *r, int terms, bool weighs, vector *out,
                                const vector *in)
{
    out[0] = (weighs ? weight_at(r, NO_PAIR) : 1) * in[0];
    if (has_infinity(r))
        out[terms - 1] = in[points_of(r) - 1];
    UNROLLED
    for (int pair = 0; pair < pairs_of(r); pair++) {
        const vector plus = in[2 * pair + 1], minus = in[2 * pair + 2];
        double power = weighs ? weight_at(r, pair) : 1;

        UNROLLED
        for (int i = 0; i < terms; i++) {
            const vector term = (float)power * (i % 2 ? plus - minus : plus + minus);
            const bool is_begun = pair > 0 || i == 0 || (i == terms - 1 && has_infinity(r));

            out[i] = is_begun ? out[i] + term : term;
            power *= __builtin_sqrt(r->squares[pair]);
        }
    }
}

INLINE void a_plain(const rule *r, vector *out, const vector *in)
{
    evaluate(r, r->tile, false, out, in);
}

INLINE void a_transposed(const rule *r, vector *out, const vector *in)
{
    evaluate_transposed(r, r->tile, false, out, in);
}

INLINE void g_plain(const rule *r, vector *out, const vector *in)
{
    evaluate(r, r->taps, true, out, in);
}

INLINE void g_transposed(const rule *r, vector *out, const vector *in)
{
    evaluate_transposed(r, r->taps, true, out, in);
}

#endif

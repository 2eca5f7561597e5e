/* Cross entropy in three passes over each row: for its largest logit, for the sums of its
 * exponentials and of its classes' shares, and for its loss and gradient. */
#include "kernels.h"
#include "plugins/operations/cross_entropy.h"

#include <math.h>

enum { RUN = 4096 /* terms that are summed as floats */ };

/* e^x for x <= 0. What would be under 1e-30 is zero, which keeps denormals out of the gradients. */
INLINE vector exponential(vector x)
{
    const float rounder = 0x1.8p23f, ln2_high = 0x1.62ep-1f, ln2_low = 0x1.0bfbe8p-15f;
    const integers vanishes = x < -69;
    const vector shifted = choose(vanishes, splat(0), x) * (float)M_LOG2E + rounder;
    const vector whole = shifted - rounder, rest = x - whole * ln2_high - whole * ln2_low;
    const integers exponent = ((integers)shifted + 127) & 0xff;
    vector series = splat(1);

    UNROLLED
    for (int term = 7; term > 0; term--)
        series = 1 + series * (rest * (1 / (float)term));
    return choose(vanishes, splat(0), series * (vector)(exponent << 23));
}

/* How much the log-probabilities of the row's logits from k on count in its loss. */
INLINE vector shares_at(const rn_cross_entropy *op, int64_t row, int64_t k)
{
    const int64_t left = op->classes - k, label = op->first_class + k;
    const vector target = op->targets ? load_some(op->targets + row * op->classes + k, left)
                                      : choose(lane_numbers() == (int32_t)(op->labels[row] - label),
                                               splat(1), splat(0));
    const vector share = (1 - op->smoothing) * target + op->smoothing / (float)op->all_classes;

    return op->class_weights ? share * load_some(op->class_weights + label, left)
                             : first_of(share, left, 0);
}

static void find_largest(const rn_cross_entropy *op, int64_t row)
{
    const float *logits = op->logits + row * op->classes;
    vector best = splat(-INFINITY);
    float largest = -INFINITY;

    for (int64_t k = 0; k < op->classes; k += LANES) {
        const int64_t left = op->classes - k;
        const vector value = first_of(stream_some(logits + k, left), left, -INFINITY);

        best = choose(value > best, value, best);
    }
    for (int lane = 0; lane < LANES; lane++)
        largest = best[lane] > largest ? best[lane] : largest;
    op->scratch[row] = largest;
}

static void find_sums(const rn_cross_entropy *shared, int64_t row)
{
    const rn_cross_entropy op = *shared;
    const float *logits = op.logits + row * op.classes, largest = (float)op.scratch[row];
    double sum = 0, shares = 0;

    for (int64_t first = 0; first < op.classes; first += RUN) {
        vector run_sum = {0}, run_shares = {0};

        for (int64_t k = first; k < least(first + RUN, op.classes); k += LANES) {
            const int64_t left = op.classes - k;

            run_sum += first_of(exponential(stream_some(logits + k, left) - largest), left, 0);
            run_shares += shares_at(&op, row, k);
        }
        sum += sum_of_lanes(run_sum);
        shares += sum_of_lanes(run_shares);
    }
    op.scratch[op.rows + row] = sum;
    op.scratch[2 * op.rows + row] = shares;
}

/* The row's loss takes the place of its largest logit. */
static void find_loss(const rn_cross_entropy *shared, int64_t row)
{
    const rn_cross_entropy op = *shared;
    const double sum = op.scratch[op.rows + row], shares = op.scratch[2 * op.rows + row];
    const float *logits = op.logits + row * op.classes, largest = (float)op.scratch[row];
    const float log_sum = (float)log(sum), weight = (float)(shares / sum);
    const float scale = (float)(op.gradient_scale / op.divisor);
    double loss = 0;

    for (int64_t first = 0; first < op.classes; first += RUN) {
        vector run_loss = {0};

        for (int64_t k = first; k < least(first + RUN, op.classes); k += LANES) {
            const int64_t left = op.classes - k;
            const vector logit = stream_some(logits + k, left) - largest;
            const vector share = shares_at(&op, row, k);

            run_loss += share * (log_sum - logit);
            if (op.dlogits)
                store_some(op.dlogits + row * op.classes + k,
                           scale * (weight * exponential(logit) - share), left);
        }
        loss += sum_of_lanes(run_loss);
    }
    op.scratch[row] = loss;
}

static void each_row(const rn_cross_entropy *op, void (*pass)(const rn_cross_entropy *, int64_t),
                     int threads)
{
    const int workers = workers_for(op->rows * op->classes, threads);

    EACH_WORKER(worker, workers) {
        const span rows = part_of(op->rows, worker, workers);

        for (int64_t row = rows.first; row < rows.end; row++)
            pass(op, row);
    }
}

static void cross_entropy(rn_backend *backend, const void *arguments)
{
    const rn_cross_entropy *op = arguments;
    double loss = 0;

    each_row(op, find_largest, backend->threads);
    rn_combine(op->across, op->scratch, op->rows, RN_MAX);
    each_row(op, find_sums, backend->threads);
    rn_combine(op->across, op->scratch + op->rows, 2 * op->rows, RN_SUM);
    each_row(op, find_loss, backend->threads);
    for (int64_t row = 0; row < op->rows; row++)
        loss += op->scratch[row];
    rn_record_loss(op, loss);
}

RN_KERNEL(cross_entropy, RN_F32, .room = rn_cross_entropy_room, .forward = cross_entropy);

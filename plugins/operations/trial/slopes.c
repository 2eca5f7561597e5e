/* The gradient check: finite differences at a few values of each operand. */
#include "trial.h"

enum { SAMPLES = 3 };

/* Large enough to stand out from float32's rounding, and less than the gap between `steps`. */
static const float nudge = 0x1p-7f;

static double typical_size(const slopes *claim)
{
    double squares = 0;

    for (int64_t i = 0; i < claim->count; i++)
        squares += isfinite(claim->gradient[i]) ? pow(claim->gradient[i], 2) : 0;
    return sqrt(squares / (double)claim->count);
}

void require_slopes(trial *t, const slopes *claim, double (*measure)(trial *, const void *),
                    const void *context)
{
    if (t->aim != DIFFERENCING || t->across.combine || t->status != RN_OK)
        return;
    const double here = measure(t, context), typical = typical_size(claim);

    for (int sample = 0; sample < SAMPLES; sample++) {
        const int64_t i = pick(t, 0, claim->count - 1);
        const float value = claim->values[i];

        claim->values[i] = value + nudge;
        const double ahead = (measure(t, context) - here) / nudge;

        claim->values[i] = value - nudge;
        const double behind = (here - measure(t, context)) / nudge;
        const double slope = (ahead + behind) / 2, bend = fabs(ahead - behind);
        const double size = fmax(typical, fabs(slope));

        claim->values[i] = value;
        /* At a kink, such as ReLU's or a tie for a maximum, there is no one slope. */
        if (!isfinite(value) || !(bend <= 0.05 * size))
            continue;
        t->slopes_checked++;
        require(t, fabs(claim->gradient[i] - slope) <= bend + 0.02 * size + 1e-3,
                "the gradient of %s[%d] is %.5g, and finite differences give %.5g", claim->name,
                (int)i, claim->gradient[i], slope);
    }
}

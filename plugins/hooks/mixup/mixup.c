/* Mixup and CutMix: each sample and its targets are mixed with their opposites in the batch. */
#include <runner/hook.h>
#include <runner/random.h>

typedef struct {
    double alpha, cutmix, cutmix_alpha, chance, until;
} mixup;

static const rn_option options[] = {
    RN_REAL(mixup, alpha, "0.2", "Shares are drawn from Beta(alpha, alpha).", .range = "[0.05, 4]"),
    RN_REAL(mixup, cutmix, "0", "The chance of swapping a box, rather than blending.",
            .range = "[0, 1]"),
    RN_REAL(mixup, cutmix_alpha, "", "In place of alpha, for a box's area.", .range = "[0.05, 4]"),
    RN_REAL(mixup, chance, "1", "The chance that a batch is mixed at all.", .range = "[0, 1]"),
    RN_REAL(mixup, until, "1", "The part of the run after which none is.", .range = "[0, 1]"),
    RN_OPTIONS_END,
};

typedef struct box {
    int64_t top, left, height, width;
} box;

/* Jöhnk's method. */
static double draw_beta(rn_random *random, double alpha)
{
    for (;;) {
        const double x = pow(rn_uniform(random, 0, 1), 1 / alpha);
        const double y = pow(rn_uniform(random, 0, 1), 1 / alpha);

        if (x + y > 0 && x + y <= 1)
            return x / (x + y);
    }
}

static box draw_box(rn_random *random, int64_t height, int64_t width, double share)
{
    box box = {0, 0, llround((double)height * sqrt(share)), llround((double)width * sqrt(share))};

    box.top = rn_below(random, height - box.height + 1);
    box.left = rn_below(random, width - box.width + 1);
    return box;
}

/* Each of the two takes `share` of the other. */
static void mix(float *one, float *other, int64_t count, double share)
{
    for (int64_t i = 0; i < count; i++) {
        const float moved = (float)share * (other[i] - one[i]);

        one[i] += moved;
        other[i] -= moved;
    }
}

/* A plane is one channel of one frame, so a clip has the same box throughout. */
static void mix_pictures(const rn_tensor *batch, box box, double share)
{
    float *values = batch->data;
    const int64_t count = batch->shape[0], size = count ? rn_elements(batch) / count : 0;
    const int64_t height = batch->shape[batch->rank - 2], width = batch->shape[batch->rank - 1];

    for (int64_t i = 0; i < count / 2; i++)
        for (int64_t plane = 0; plane < size; plane += height * width)
            for (int64_t y = box.top; y < box.top + box.height; y++) {
                const int64_t at = plane + y * width + box.left;

                mix(values + i * size + at, values + (count - 1 - i) * size + at, box.width, share);
            }
}

static rn_status before_train_iter(rn_hook *hook, const rn_step *step)
{
    const mixup *self = rn_state(hook);
    const rn_tensor *batch = step->batch;
    const int64_t height = batch->shape[batch->rank - 2], width = batch->shape[batch->rank - 1];
    const int64_t classes = hook->run->classes;
    rn_random random = rn_random_for(hook->run->seed, hook->name, step->iter, step->first);
    const bool cuts = rn_uniform(&random, 0, 1) < self->cutmix;
    double share =
        draw_beta(&random, cuts && self->cutmix_alpha > 0 ? self->cutmix_alpha : self->alpha);
    const box box =
        cuts ? draw_box(&random, height, width, share) : (struct box){0, 0, height, width};
    rn_tensor copy;
    float *targets;

    if (rn_uniform(&random, 0, 1) >= self->chance || step->work_done >= self->until)
        return rn_publish(hook, RN_TRAIN, "mixed_share", 0);
    if (cuts)
        share = (double)(box.height * box.width) / (double)(height * width);
    RN_TRY(rn_fetch(hook, batch, RN_F32, &copy));
    mix_pictures(&copy, box, cuts ? 1 : share);
    RN_TRY(rn_copy(hook, batch, &copy));
    RN_TRY(rn_soft_labels(hook, &targets));
    for (int64_t i = 0; i < step->count / 2; i++)
        mix(targets + i * classes, targets + (step->count - 1 - i) * classes, classes, share);
    return rn_publish(hook, RN_TRAIN, "mixed_share", share);
}

RN_HOOK(mixup, .summary = "Train on blends and collages of samples.", .options = options,
        .before_train_iter = before_train_iter, .tasks = RN_ANY_TASK);

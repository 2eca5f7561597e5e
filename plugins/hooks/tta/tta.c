/* Test-time augmentation: scores several views of each sample and merges the results. */
#include <runner/scores.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CENTRE, THREE, TEN };
enum { MEAN_PROBABILITY, MEAN_LOGIT };
enum { MAX_SCALES = 16, MAX_VIEWS = 1024 };

typedef struct {
    bool flip;
    rn_reals scales;
    int32_t crops, merge;
    int64_t clips;
    rn_view views[MAX_VIEWS];
    int64_t count;
    double *log_scores; /* of one sample: by view, then class; and then their means */
} tta;

static const rn_option options[] = {
    RN_BOOL(tta, flip, "no", "Also score each view mirrored."),
    RN_REALS(tta, scales, "1", "Enlarge the picture by each of these before cropping.",
             .range = "[0.1, 2]"),
    RN_CHOICE(tta, crops, "centre",
              "Three spans the long side; ten is the corners and centre, each also mirrored.",
              .choices = "centre, three, ten, center"),
    RN_INT(tta, clips, "1", "Sample each video this many times, evenly spaced, for every crop.",
           .range = "[1, 1024]"),
    RN_CHOICE(tta, merge, "prob", "Take the mean of the probabilities, or of the logits.",
              .choices = "prob, logit"),
    RN_OPTIONS_END,
};

static const struct {
    int count, grain;
    struct {
        int32_t x, y;
    } places[5];
} crops[] = {
    [CENTRE] = {1, 2, {{1, 1}}},
    [THREE] = {3, 2, {{0, 0}, {2, 2}, {1, 1}}},
    [TEN] = {5, 4, {{0, 0}, {4, 0}, {0, 4}, {4, 4}, {2, 2}}},
};

static rn_status add_crop(rn_hook *hook, rn_view view)
{
    tta *self = rn_state(hook);

    if (self->count + self->clips > MAX_VIEWS)
        return rn_refuse(hook, "that makes more than the limit of %d views", MAX_VIEWS);
    for (view.clips = (int32_t)self->clips; view.clip < view.clips; view.clip++)
        self->views[self->count++] = view;
    return RN_OK;
}

static rn_status create(rn_hook *hook)
{
    tta *self = rn_state(hook);
    const int kind = self->crops <= TEN ? self->crops : CENTRE;
    /* Three crops are as large as the short side. */
    const double ratio = kind == THREE ? 1 : hook->run->crop_ratio;

    if (!hook->run->tta)
        return RN_OK;
    if (self->clips > 1 && hook->run->batch_axes != 5)
        return rn_refuse(hook, "clips needs videos, and data.frames is not set");
    if (self->scales.count < 1 || self->scales.count > MAX_SCALES)
        return rn_refuse(hook, "expected from 1 to %d scales", MAX_SCALES);
    for (const double *scale = self->scales.items; scale < self->scales.items + self->scales.count;
         scale++) {
        if (*scale < ratio)
            return rn_refuse(hook,
                             "with %g in scales, the crop is larger than the picture; the "
                             "least is %g",
                             *scale, ratio);
        for (int place = 0; place < crops[kind].count; place++)
            for (int32_t flip = 0; flip <= (self->flip || kind == TEN); flip++)
                RN_TRY(add_crop(hook, (rn_view){.crop_ratio = ratio / *scale,
                                                .x = crops[kind].places[place].x,
                                                .y = crops[kind].places[place].y,
                                                .grain = crops[kind].grain,
                                                .flip = flip}));
    }
    self->log_scores = calloc((size_t)((self->count + 1) * hook->run->classes), sizeof(double));
    return self->log_scores ? RN_OK : rn_fail(hook, "out of memory");
}

static void destroy(rn_hook *hook)
{
    free(((tta *)rn_state(hook))->log_scores);
}

static float mean_of(const float *values, int64_t count, int64_t stride)
{
    double total = 0;

    for (int64_t i = 0; i < count; i++)
        total += values[i * stride];
    return (float)(total / (double)count);
}

/* From the logarithms of some values to that of their mean, without underflow, and without
 * rounding a tag's score up to 1. */
static double log_of_mean(const double *logs, int64_t count, int64_t stride)
{
    double highest = logs[0], total = 0;

    for (int64_t i = 1; i < count; i++)
        highest = logs[i * stride] > highest ? logs[i * stride] : highest;
    for (int64_t i = 0; i < count; i++)
        total += expm1(logs[i * stride] - highest);
    return highest + log1p(total / (double)count);
}

static void merge_logits(rn_hook *hook, const float *logits, int64_t views, int64_t classes,
                         float *merged)
{
    (void)hook;
    for (int64_t c = 0; c < classes; c++)
        merged[c] = mean_of(logits + c, views, classes);
}

static void merge_scores(rn_hook *hook, const float *logits, int64_t views, int64_t classes,
                         float *merged)
{
    const tta *self = rn_state(hook);
    const rn_scores *scores = rn_model_scores(hook);
    double *means = self->log_scores + views * classes;

    for (int64_t view = 0; view < views; view++)
        memcpy(self->log_scores + view * classes, scores->log_scores(hook, logits + view * classes),
               (size_t)classes * sizeof(double));
    for (int64_t c = 0; c < classes; c++)
        means[c] = log_of_mean(self->log_scores + c, views, classes);
    scores->logits_for(hook, means, merged); /* which before_test has tried */
}

static rn_status check_scores_can_merge(rn_hook *hook)
{
    const tta *self = rn_state(hook);
    float *logits = calloc((size_t)hook->run->classes + 1, sizeof *logits);

    if (!logits)
        return rn_fail(hook, "out of memory");
    const rn_status status = rn_model_scores(hook)->logits_for(hook, self->log_scores, logits);

    free(logits);
    return status == RN_OK ? RN_OK
                           : rn_refuse(hook,
                                       "the model's loss cannot turn a mean of scores back into "
                                       "logits; set hook.%s.merge=logit",
                                       hook->name);
}

static rn_status before_test(rn_hook *hook, const rn_step *step)
{
    const tta *self = rn_state(hook);
    const bool has_views = self->count > 1 || (self->count && self->scales.items[0] != 1);
    const bool merges_scores = self->merge == MEAN_PROBABILITY && hook->run->task != RN_REGRESSION;

    (void)step;
    if (has_views && hook->run->batch_axes == 5)
        rn_log(hook, RN_INFO, "scoring %" PRId64 " x %" PRId64 " views (clips x crops)",
               self->clips, self->count / self->clips);
    if (has_views && merges_scores)
        RN_TRY(check_scores_can_merge(hook));
    return has_views ? rn_wrap_test(hook, self->views, self->count,
                                    merges_scores ? merge_scores : merge_logits)
                     : RN_OK;
}

static rn_status after_test(rn_hook *hook, const rn_step *step)
{
    (void)step;
    return hook->run->tta ? rn_wrap_test(hook, NULL, 0, NULL) : RN_OK;
}

RN_HOOK(tta, .summary = "Under --tta, merge the scores of flips, scales, crops and clips.",
        .options = options, .create = create, .destroy = destroy, .before_test = before_test,
        .after_test = after_test, .tasks = RN_ANY_TASK);

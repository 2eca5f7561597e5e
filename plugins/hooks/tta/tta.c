/* Test-time augmentation: scores several views of each sample and merges the results. */
#include <runner/scores.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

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
    float *log_scores; /* of one sample: by view, then class */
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
    self->log_scores = calloc((size_t)(self->count * hook->run->classes), sizeof(float));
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

/* From the logarithms of some values to that of their mean, without underflow. */
static float log_of_mean(const float *logs, int64_t count, int64_t stride)
{
    float highest = logs[0];
    double total = 0;

    for (int64_t i = 1; i < count; i++)
        highest = logs[i * stride] > highest ? logs[i * stride] : highest;
    for (int64_t i = 0; i < count; i++)
        total += exp((double)logs[i * stride] - highest);
    return (float)(highest + log(total) - log((double)count));
}

/* A mean score is returned as its logarithm, which is a logit with that score. */
static void merge(rn_hook *hook, const float *logits, int64_t views, int64_t classes, float *merged)
{
    const tta *self = rn_state(hook);

    for (int64_t view = 0; view < views && self->merge == MEAN_PROBABILITY; view++) {
        const double *row = rn_model_scores(hook)->log_scores(hook, logits + view * classes);

        for (int64_t c = 0; c < classes; c++)
            self->log_scores[view * classes + c] = (float)row[c];
    }
    for (int64_t c = 0; c < classes; c++)
        merged[c] = self->merge == MEAN_LOGIT ? mean_of(logits + c, views, classes)
                                              : log_of_mean(self->log_scores + c, views, classes);
}

static rn_status before_test(rn_hook *hook, const rn_step *step)
{
    const tta *self = rn_state(hook);
    const bool has_views = self->count > 1 || (self->count && self->scales.items[0] != 1);

    (void)step;
    if (has_views && hook->run->batch_axes == 5)
        rn_log(hook, RN_INFO, "scoring %" PRId64 " x %" PRId64 " views (clips x crops)",
               self->clips, self->count / self->clips);
    return has_views ? rn_wrap_test(hook, self->views, self->count, merge) : RN_OK;
}

static rn_status after_test(rn_hook *hook, const rn_step *step)
{
    (void)step;
    return hook->run->tta ? rn_wrap_test(hook, NULL, 0, NULL) : RN_OK;
}

RN_HOOK(tta, .summary = "Under --tta, merge the scores of flips, scales, crops and clips.",
        .options = options, .create = create, .destroy = destroy, .before_test = before_test,
        .after_test = after_test);

/* Writes a heat map of each prediction: `runner predict --explain DIR`. */
#include "map_file.h"
#include "overlay.h"

#include <runner/answers.h>
#include <runner/scores.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of what is drawn, in pixels: the longer side of a picture, or of each of a clip's frames. */
enum { LEAST_SIDE = 224, MOST_SIDE = 640, MOST_FRAMES = 8 };

typedef struct {
    const char *dir;
    rn_texts except;
    int64_t written;
} explain;

static const rn_option options[] = {
    RN_PATH(explain, dir, "heat-maps", "The folder for the heat maps."),
    RN_PATHS(explain, except, "", "Folders whose samples get none."),
    RN_OPTIONS_END,
};

/* A tag that reaches its threshold goes before any that does not, as it does in the answer. */
static double standing_of(const rn_run_info *run, const double *log_scores, int32_t c)
{
    return exp(log_scores[c]) + (run->thresholds && exp(log_scores[c]) >= run->thresholds[c]);
}

/* The likeliest class, the top tag or the first number. */
static int32_t class_to_explain(rn_hook *hook, const float *logits)
{
    const rn_run_info *run = hook->run;
    const double *log_scores = rn_model_scores(hook)->log_scores(hook, logits);
    int32_t best = 0;

    for (int32_t c = 1; c < run->classes && run->task != RN_REGRESSION; c++)
        best = standing_of(run, log_scores, c) > standing_of(run, log_scores, best) ? c : best;
    return best;
}

/* Room in colour for that many frames of a picture's shape, one below the other. */
static rn_pixels canvas_for(const rn_pixels *picture, int64_t frames)
{
    const double side = fmax((double)picture->height, (double)picture->width);
    const double scale = fmin(fmax(side, LEAST_SIDE), MOST_SIDE) / side;
    rn_pixels canvas = {NULL, frames, llround(fmax(1, (double)picture->height * scale)),
                        llround(fmax(1, (double)picture->width * scale)), 3};

    canvas.data = malloc((size_t)(frames * canvas.height * canvas.width * canvas.channels));
    return canvas;
}

static rn_pixels frame_of(const rn_pixels *clip, int64_t frame)
{
    return (rn_pixels){clip->data + frame * clip->height * clip->width * clip->channels, 1,
                       clip->height, clip->width, clip->channels};
}

/* The frame in the middle of one of some equal parts. */
static int64_t middle_of(int64_t part, int64_t parts, int64_t frames)
{
    return (2 * part + 1) * frames / (2 * parts);
}

static rn_status write_overlay(rn_hook *hook, const rn_step *step, const heat_maps *maps,
                               int64_t sample, const rn_pixels *seen, placement placement)
{
    explain *self = rn_state(hook);
    const int64_t frames = seen->frames < MOST_FRAMES ? seen->frames : MOST_FRAMES;
    const rn_pixels canvas = canvas_for(seen, frames);
    char path[PATH_MAX];

    if (!canvas.data)
        return rn_fail(hook, "out of memory");
    for (int64_t i = 0; i < frames; i++) {
        const int64_t frame = middle_of(i, frames, seen->frames);
        const rn_pixels to = frame_of(&canvas, i), from = frame_of(seen, frame);

        draw_overlay(&to, &from, maps,
                     heat_map_of(maps, sample, middle_of(frame, seen->frames, maps->frames)),
                     placement);
    }
    const rn_status status =
        write_heat_map(hook, self->dir, rn_sample_path(hook, RN_TEST, step->samples[sample]),
                       &(rn_pixels){canvas.data, 1, frames * canvas.height, canvas.width, 3}, path);

    free(canvas.data);
    RN_TRY(status);
    self->written++;
    return rn_add_text(hook, sample, "heat_map", path);
}

/* From C x [T x] H x W, and back to bytes if they were normalised. */
static rn_status restore_pixels(rn_hook *hook, const rn_tensor *input, const rn_pixels *seen)
{
    const rn_run_info *run = hook->run;
    const int64_t places = seen->frames * seen->height * seen->width;
    rn_tensor values;

    RN_TRY(rn_fetch(hook, input, RN_F32, &values));
    for (int64_t c = 0; c < seen->channels; c++)
        for (int64_t i = 0; i < places; i++) {
            const double value = ((const float *)values.data)[c * places + i];
            const double level = input->dtype == RN_U8 ? value : value * run->std[c] + run->mean[c];

            seen->data[i * seen->channels + c] = (uint8_t)lround(fmin(fmax(level, 0), UINT8_MAX));
        }
    return RN_OK;
}

static rn_status draw_on_input(rn_hook *hook, const rn_step *step, const heat_maps *maps,
                               int64_t sample)
{
    const rn_run_info *run = hook->run;
    const rn_tensor input = rn_slice(step->batch, sample, 1);
    const rn_pixels seen = {malloc((size_t)rn_elements(&input)), run->frames, run->height,
                            run->width, run->channels};
    rn_status status =
        seen.data ? restore_pixels(hook, &input, &seen) : rn_fail(hook, "out of memory");

    if (status == RN_OK)
        status = write_overlay(hook, step, maps, sample, &seen, (placement){{0, 1}, {0, 1}});
    free(seen.data);
    return status;
}

/* Only the batch tells which frames of a clip were chosen, or which view of a picture. */
static rn_status draw(rn_hook *hook, const rn_step *step, const heat_maps *maps, int64_t sample)
{
    rn_pixels whole;

    if (hook->run->batch_axes == 5 || hook->run->tta ||
        rn_sample_pixels(hook, RN_TEST, step->samples[sample], &whole) != RN_OK)
        return draw_on_input(hook, step, maps, sample);
    return write_overlay(hook, step, maps, sample, &whole,
                         place_input(hook, whole.height, whole.width));
}

/* The sample may be a link to anywhere, so it is its folder that counts. */
static bool is_excepted(const explain *self, const char *sample)
{
    const char *slash = strrchr(sample, '/');
    char folder[PATH_MAX], inner[PATH_MAX], outer[PATH_MAX];

    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - sample) : 0, sample);
    for (int64_t i = 0; i < self->except.count; i++)
        if (realpath(folder, inner) && realpath(self->except.items[i], outer) &&
            strncmp(inner, outer, strlen(outer)) == 0 && strchr("/", inner[strlen(outer)]))
            return true;
    return false;
}

static rn_status draw_all(rn_hook *hook, const rn_step *step, const heat_maps *maps)
{
    for (int64_t i = 0; i < step->count; i++) {
        const char *path = rn_sample_path(hook, RN_TEST, step->samples[i]);

        if (!path)
            return rn_refuse(hook, "it needs the samples of `runner predict` or `runner test`");
        if (!is_excepted(rn_state(hook), path))
            RN_TRY(draw(hook, step, maps, i));
    }
    return RN_OK;
}

static rn_status after_test_iter(rn_hook *hook, const rn_step *step)
{
    rn_tensor logits;
    heat_maps maps;

    if (step->count == 0)
        return RN_OK;
    RN_TRY(rn_fetch(hook, step->logits, RN_F32, &logits));
    int32_t *classes = malloc((size_t)step->count * sizeof *classes);

    if (!classes)
        return rn_fail(hook, "out of memory");
    for (int64_t i = 0; i < step->count; i++)
        classes[i] = class_to_explain(hook, rn_slice(&logits, i, 1).data);
    rn_status status = find_evidence(hook, step->batch, classes, &maps);

    if (status == RN_OK)
        status = draw_all(hook, step, &maps);
    free(maps.values);
    free(classes);
    return status;
}

static rn_status before_test(rn_hook *hook, const rn_step *step)
{
    (void)step;
    if (hook->run->classes == 0)
        return rn_refuse(hook, "the model has no head, so there is no class to explain");
    return hook->run->world_size > 1 ? rn_refuse(hook, "heat maps take one process") : RN_OK;
}

static rn_status after_test(rn_hook *hook, const rn_step *step)
{
    const explain *self = rn_state(hook);

    (void)step;
    rn_log(hook, RN_INFO, "wrote %" PRId64 " heat map%s to %s", self->written,
           self->written == 1 ? "" : "s", self->dir);
    return RN_OK;
}

/* It runs last, to explain the class that is left once other hooks have changed the scores. */
RN_HOOK(explain, .summary = "Draw where in each test sample the evidence for its prediction lies.",
        .options = options, .priority = "lowest", .before_test = before_test,
        .after_test_iter = after_test_iter, .after_test = after_test, .tasks = RN_ANY_TASK);

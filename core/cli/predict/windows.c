/* runner predict --window: an answer for each stretch of each video, printed as it comes. */
#include "core/cli/predict/events.h"
#include "core/cli/predict/predict.h"

#include "core/base/tensor.h"

/* Under --events, a window is this many strides long, unless --stride is given. */
enum { STRIDES_FOR_EVENTS = 4 };

typedef struct viewer {
    predictor *predictor;
    run *run;
    rn_tensor input; /* a batch of one window */
    event_finder events;
    int64_t sample; /* that is being read */
    rn_sample_outcome outcome;
    char path[sizeof((holdings *)0)->sample_name];
} viewer;

const char *flag_for_whole_files(const command_line *line)
{
    return line->sort_dir ? "--sort" : line->explain_dir ? "--explain" : line->tta ? "--tta" : NULL;
}

rn_status find_long_videos(predictor *self, command_line *line, run *run)
{
    const rn_source *source = &run->source;
    char path[sizeof run->holdings.sample_name];

    for (int64_t sample = 0; sample < run->info.samples[RN_TEST]; sample++) {
        const double window = source->calls->window_needed(source, sample);

        if (window <= 0)
            continue;
        source->calls->name_sample(source, RN_TEST, sample, path, sizeof path);
        if (flag_for_whole_files(line))
            return refuse("%s is much longer than the model's training clips, of %g s, and %s "
                          "takes one answer for each file; --whole asks for that all the same",
                          path, window, flag_for_whole_files(line));
        tell(&run->job.config.listener, RN_INFO,
             "%s is much longer than the model's training clips, so it gets an answer for each %g "
             "s; --events merges those, and --whole asks for one answer",
             path, window);
        NEED(self->is_long || (self->is_long = NEW(&line->pool, run->info.samples[RN_TEST], bool)));
        self->is_long[sample] = true;
    }
    return RN_OK;
}

static rn_status answer_window(viewer *self, step *step, const stretch *window)
{
    predictor *predictor = self->predictor;
    answer answer = {.path = self->path, .window = window};
    rn_tensor logits;

    self->outcome.is_fatal = true;
    TRY(answer_parts(self->run, self->sample, &self->input, step));
    TRY(fetch_answers(step, &logits));
    self->outcome.is_fatal = false;
    TRY(read_answer(predictor, step, &logits, 0, &answer));
    if (predictor->line->events)
        TRY(add_window(&self->events, &answer));
    else
        print_answer(&predictor->printer, &answer);
    self->outcome.is_fatal = fflush(stdout) != 0;
    return self->outcome.is_fatal ? fail_errno("write", "the answers") : RN_OK;
}

static rn_status take_window(void *context, double start, double end)
{
    step step = step_for(((viewer *)context)->run, RN_TEST);
    const rn_status status = answer_window(context, &step, &(stretch){start, end});

    end_batch(&step);
    return status;
}

/* A video that turns out to be bad keeps the answers that it has had. */
static rn_status answer_video(viewer *self, int64_t sample)
{
    const command_line *line = self->predictor->line;
    const bool *is_long = self->predictor->is_long;
    rn_source *source = &self->run->source;
    const rn_window_request request = {.sample = sample,
                                       .is_whole = is_long && !is_long[sample],
                                       .length = line->window,
                                       .stride = line->stride,
                                       .overlaps = line->events ? STRIDES_FOR_EVENTS : 1,
                                       .input = self->input.data,
                                       .take = take_window,
                                       .context = self};
    char error[REASON_SIZE];

    self->sample = sample;
    self->outcome = (rn_sample_outcome){0};
    source->calls->name_sample(source, RN_TEST, sample, self->path, sizeof self->path);
    const rn_status status = source->calls->load_windows(source, &request, &self->outcome);

    if (status != RN_OK && self->outcome.is_fatal)
        return status;
    snprintf(error, sizeof error, "%s", reason());
    self->outcome.error = status == RN_OK ? NULL : error;
    self->predictor->answered += status == RN_OK;
    TRY(end_video(&self->events));
    fflush(stdout);
    return source->calls->report(source, RN_TEST, sample, &self->outcome, source->skips);
}

static rn_status answer_videos(viewer *self, pool *pool)
{
    run *run = self->run;
    rn_source *source = &run->source;

    self->input = input_like(source, standard_spec(source, 1));
    NEED(self->input.data = NEW(pool, tensor_bytes(&self->input), char));
    source->calls->announce_test(source, &run->store.loaded.data);
    TRY(start_answering(run));
    if (self->predictor->line->events)
        TRY(event_finder_open(&self->events, &self->predictor->printer));
    for (int64_t sample = 0; sample < run->info.samples[RN_TEST]; sample++)
        TRY(answer_video(self, sample));
    source->calls->end_pass(source, RN_TEST);
    return finish_answering(run);
}

rn_status predict_by_windows(predictor *predictor, command_line *line, run *run)
{
    viewer self = {.predictor = predictor, .run = run};

    if (line->vtt && run->info.samples[RN_TEST] > 1)
        return refuse("--vtt takes one video, as a player shows its events beside it");
    run->job.take_answers = NULL;
    const rn_status status = answer_videos(&self, &line->pool);

    event_finder_close(&self.events);
    return status;
}

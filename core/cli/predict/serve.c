/* runner predict MODEL -: each line of standard input is a request, and gets one reply, in turn.
 *
 * The other program may be waiting for that reply, so a request that fails gets one too, and on
 * standard output alone: nobody may be draining standard error. */
#include "core/cli/predict/lines.h"
#include "core/cli/predict/predict.h"

#include "core/base/files.h"
#include "core/base/tensor.h"

#include <inttypes.h>

/* A larger batch is hardly faster, and keeps its first request waiting. */
enum { MOST_AT_ONCE = 16 };

typedef struct request {
    input_line path;
    const char *error;
} request;

typedef struct server {
    predictor *predictor;
    run *run;
    line_reader input;
    loader *loader;
    int64_t asked;

    /* Those that were waiting together. */
    request requests[MOST_AT_ONCE];
    int64_t count;
    const char *paths[MOST_AT_ONCE]; /* of those that are worth loading */
    pool scratch;
} server;

rn_status check_serving(predictor *self, const command_line *line)
{
    for (size_t i = 1; i < line->operands.count; i++)
        self->serves |= same(line->operands.items[i], "-");
    if (!self->serves)
        return RN_OK;
    if (line->operands.count > 2)
        return refuse("- takes all the paths from standard input, so give no others; a file of "
                      "that name is ./-");
    if (line->window > 0 || line->stride > 0 || line->events)
        return refuse("- gives one answer for each line, so it does not go with --window, "
                      "--stride, --events or --vtt");
    if (line->sort_dir)
        return refuse("--sort takes its files from the command line, and not from -");
    return line->explain_dir && !line->json ? refuse("with -, --explain needs --json") : RN_OK;
}

/* ---- Requests ---- */

/* Waits for one, and takes along those that are there already. None means that the input is over.
 */
static rn_status read_requests(server *self)
{
    bool found = true;

    self->count = 0;
    while (found && self->count < self->run->info.samples[RN_TEST]) {
        request *next = &self->requests[self->count];

        next->error = NULL;
        TRY(read_line(&self->input, self->count == 0, &next->path, &found));
        self->count += found;
    }
    return RN_OK;
}

/* Fails for what cannot be one sample. */
static rn_status screen(server *self, const input_line *line)
{
    rn_source *source = &self->run->source;
    const char *path = line->text;

    if (line->length >= sizeof line->text)
        return fail("the line is too long for a path");
    if (strlen(path) < line->length)
        return fail("the line holds a zero byte, which no path can");
    if (!*path)
        return fail("the line is empty");
    if (self->run->info.batch_axes != 5)
        return is_folder(path) ? fail("%s is a folder; give each file a line", path) : RN_OK;
    TRY(source->calls->take_inputs(source, (rn_texts){&path, 1}));
    const double window = source->calls->window_needed(source, 0);

    return window > 0 ? fail("%s is much longer than the model's training clips, of %g s, so one "
                             "answer would mislead; --whole asks for that all the same",
                             path, window)
                      : RN_OK;
}

/* Gives each request either an error or the next row of the batch. */
static rn_status load_requests(server *self, batch *batch)
{
    rn_source *source = &self->run->source;
    request *const end = self->requests + self->count;
    int64_t count = 0;

    for (request *one = self->requests; one < end; one++)
        if (screen(self, &one->path) == RN_OK)
            self->paths[count++] = one->path.text;
        else
            NEED(one->error = pool_format(&self->scratch, "%s", reason()));
    TRY(source->calls->take_inputs(source, (rn_texts){self->paths, count}));
    TRY(loader_request(self->loader, standard_spec(source, count)));
    TRY(loader_take(self->loader, batch));
    const rn_sample_outcome *outcome = batch->outcomes;

    for (request *one = self->requests; one < end; one++)
        if (!one->error)
            one->error = (outcome++)->error;
    return RN_OK;
}

/* ---- Replies ---- */

/* The heading names the hooks' fields, which only a pass reveals. So if no request has come through
 * yet, a blank input stands in. */
static rn_status make_blank(server *self, batch *batch)
{
    rn_source *source = &self->run->source;

    self->paths[0] = self->requests->path.text; /* a hook may ask for the sample's name */
    TRY(source->calls->take_inputs(source, (rn_texts){self->paths, 1}));
    *batch = (struct batch){.count = 1,
                            .samples = NEW(&self->scratch, 1, int64_t),
                            .labels = NEW(&self->scratch, 1, int32_t),
                            .input = input_like(source, standard_spec(source, 1))};
    NEED(batch->samples && batch->labels &&
         (batch->input.data = NEW(&self->scratch, tensor_bytes(&batch->input), char)));
    return RN_OK;
}

static void reply(server *self, const request *request, const step *step, const rn_tensor *logits,
                  int64_t row)
{
    predictor *predictor = self->predictor;
    answer answer = {.path = request->path.text};

    if (request->error || read_answer(predictor, step, logits, row, &answer) != RN_OK) {
        print_error(&predictor->printer, answer.path, request->error ? request->error : reason());
        return;
    }
    print_answer(&predictor->printer, &answer);
    predictor->answered++;
}

static rn_status reply_to_all(server *self, step *step)
{
    printer *printer = &self->predictor->printer;
    rn_tensor logits = {0};
    batch batch;

    TRY(load_requests(self, &batch));
    if (!batch.count && needs_heading(printer))
        TRY(make_blank(self, &batch));
    if (batch.count) {
        TRY(answer_loaded(self->run, &batch, step));
        TRY(fetch_answers(step, &logits));
    }
    if (needs_heading(printer))
        print_heading(printer, &(answer){.fields = json_array_get(step->fields, 0)});
    for (int64_t i = 0, row = 0; i < self->count; i++) {
        reply(self, &self->requests[i], step, &logits, row);
        row += !self->requests[i].error;
    }
    loader_release(self->loader);
    return fflush(stdout) != 0 || ferror(stdout) ? fail_errno("write", "the answers") : RN_OK;
}

static rn_status reply_until_the_end(server *self)
{
    for (;; self->asked += self->count) {
        TRY(read_requests(self));
        if (!self->count)
            return finish_answering(self->run);
        step step = step_for(self->run, RN_TEST);
        const rn_status status = reply_to_all(self, &step);

        end_batch(&step);
        pool_free(&self->scratch);
        TRY(status);
    }
}

static rn_status start_serving(server *self)
{
    run *run = self->run;

    /* To hooks, the samples of each batch are those of one small set. */
    run->info.samples[RN_TEST] = MOST_AT_ONCE;
    TRY(start_answering(run));
    feed feed = feed_for(run, RN_TEST);

    run->info.samples[RN_TEST] = MIN(MOST_AT_ONCE, eval_batch(run));
    run->info.views = feed.view_count;
    feed.leaves_errors = true;
    return loader_open(&feed, &self->loader);
}

rn_status serve(predictor *predictor, run *run)
{
    server *self = NEW(&run->config.pool, 1, server);

    NEED(self);
    self->predictor = predictor;
    self->run = run;
    rn_status status = start_serving(self);

    if (status == RN_OK)
        status = reply_until_the_end(self);
    loader_close(self->loader);
    TRY(status);
    return predictor->answered == self->asked
               ? RN_OK
               : fail("%" PRId64 " of %" PRId64 " lines got no answer",
                      self->asked - predictor->answered, self->asked);
}

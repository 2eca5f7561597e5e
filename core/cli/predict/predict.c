/* runner predict: a test whose answers are printed. */
#include "core/cli/predict/predict.h"

#include "core/base/files.h"
#include "core/modules/value.h"
#include "core/run/ranking.h"

#include <inttypes.h>
#include <stdlib.h>

/* Whether something lies below a folder. Both paths are absolute, and free of links. */
static bool is_below(const char *path, const char *folder)
{
    const char *rest = after_prefix(path, folder);

    return rest && (*rest == '/' || same(folder, "/"));
}

/* The file may be a link to anywhere, so it is the folder that is looked up. */
static bool is_own_file(const predictor *self, const char *path)
{
    char folder[PATH_MAX], real[PATH_MAX];

    snprintf(folder, sizeof folder, "%.*s.", (int)(last_component(path) - path), path);
    EACH(own, self->own_folders)
        if (realpath(folder, real) && (same(real, *own) || is_below(real, *own)))
            return true;
    return false;
}

rn_status fetch_answers(step *step, rn_tensor *logits)
{
    TRY(fetch_tensor(&step->run->network.backend, &step->memory, &step->logits, logits));
    NEED(step->fields = step->fields ? step->fields : json_array());
    while ((int64_t)json_array_size(step->fields) < step->public.count)
        NEED(json_array_append_new(step->fields, json_object()) == 0);
    return RN_OK;
}

rn_status read_answer(predictor *self, const step *step, const rn_tensor *logits, int64_t position,
                      answer *answer)
{
    run *run = step->run;

    answer->top = self->top;
    answer->count = self->top_count;
    answer->fields = json_array_get(step->fields, (size_t)position);
    if (self->line->features)
        answer->features = rn_slice(&step->features, position, 1);
    if (!self->top_count)
        return RN_OK;
    run->network.calls->log_scores(&run->network.model, rn_slice(logits, position, 1).data,
                                   run->holdings.log_scores);
    if (rank_classes(run->holdings.log_scores, &run->info, self->top, self->top_count) != RN_OK) {
        self->met_non_finite = true;
        return fail("%s: %s", answer->path, reason());
    }
    answer->given = count_given(&run->info, self->top, self->top_count);
    return RN_OK;
}

static rn_status give_answer(predictor *self, const answer *answer)
{
    if (self->line->sort_dir)
        TRY(sort_file(&self->sorter, answer));
    print_answer(&self->printer, answer);
    self->answered++;
    return RN_OK;
}

static rn_status take_answers(void *context, step *step)
{
    predictor *self = context;
    const rn_source *source = &step->run->source;
    char path[sizeof step->run->holdings.sample_name];
    rn_tensor logits;

    TRY(fetch_answers(step, &logits));
    for (int64_t i = 0; i < step->public.count; i++) {
        answer answer = {.path = path};

        source->calls->name_sample(source, RN_TEST, step->batch.samples[i], path, sizeof path);
        if (is_own_file(self, path))
            self->own_files++;
        else if (read_answer(self, step, &logits, i, &answer) != RN_OK)
            show_message(NULL, RN_WARNING, reason());
        else
            TRY(give_answer(self, &answer));
    }
    return RN_OK;
}

static bool asks_for_windows(const command_line *line)
{
    return line->window > 0 || line->stride > 0 || line->events;
}

static rn_status check_model(const command_line *line, const run *run)
{
    if (!run->info.classes && (!line->features || line->sort_dir))
        return refuse("%s has no head, so it names no class; ask for --features, or train a head "
                      "with model.pretrained",
                      run->job.weights);
    if (run->info.task == RN_REGRESSION && (line->sort_dir || line->top || line->events))
        return refuse("%s needs classes or tags, and %s answers with numbers",
                      line->sort_dir ? "--sort"
                      : line->top    ? "--top"
                                     : "--events",
                      run->job.weights);
    return RN_OK;
}

static rn_status sum_up_answers(const predictor *self, const run *run)
{
    const int64_t asked = run->info.samples[RN_TEST] - self->own_files;

    fflush(stdout); /* so that the counts come last; a failure shows when the program ends */
    if (self->own_files)
        tell(&run->job.config.listener, RN_INFO,
             "passed over in the folders of --sort and --explain: %" PRId64, self->own_files);
    if (self->line->sort_dir)
        TRY(tell_counts(&self->sorter));
    return self->answered == asked
               ? RN_OK
               : fail("%" PRId64 " of %" PRId64 " files %s", asked - self->answered, asked,
                      self->met_non_finite ? "got no answer" : "could not be read");
}

static rn_status predict(command_line *line, predictor *self, run *run)
{
    const bool needs_all = run->info.task != RN_SINGLE_LABEL || line->events;

    TRY(check_model(line, run));
    self->top_count = MIN(needs_all ? INT64_MAX : MAX(1, line->top), run->info.classes);
    self->printer = printer_for(line, &run->info);
    self->printer.shows_errors = self->serves;
    NEED(self->top = NEW(&line->pool, self->top_count, rn_prediction));
    if (self->serves)
        return serve(self, run);
    if (line->sort_dir)
        TRY(sorter_open(&self->sorter, line, &run->info));
    if (!asks_for_windows(line))
        TRY(find_long_videos(self, line, run));
    TRY(asks_for_windows(line) || self->is_long ? predict_by_windows(self, line, run)
                                                : run_test(run));
    return sum_up_answers(self, run);
}

/* A folder for output may lie inside an input, and a second run must not feed on the first's. */
static rn_status check_output_folder(predictor *self, command_line *line, const char *flag,
                                     const char *dir)
{
    char real[PATH_MAX], input[PATH_MAX];

    if (!dir || !is_taken(dir))
        return RN_OK;
    if (!is_folder(dir) || !realpath(dir, real))
        return refuse("%s needs a folder, and %s is not one", flag, dir);
    for (size_t i = 1; i < line->operands.count; i++) {
        if (!realpath(line->operands.items[i], input))
            continue;
        if (same(real, input))
            return refuse("%s would mix its files with those of %s; give it a folder of its own, "
                          "which may be inside that one",
                          flag, dir);
        if (is_below(real, input)) {
            APPEND(&line->pool, self->own_folders, pool_format(&line->pool, "%s", real));
            NEED(LAST(self->own_folders));
        }
    }
    return RN_OK;
}

static rn_status check_flags(predictor *self, command_line *line)
{
    if (line->features && (line->csv || line->tta))
        return refuse("--features goes with neither --csv nor --tta");
    if (line->copy && !line->sort_dir)
        return refuse("--copy and --min-score go with --sort DIR");
    if (line->min_score > 0 && !line->sort_dir && !line->events)
        return refuse("--min-score must go with --sort DIR or --events");
    if (line->backgrounds.count && !line->events)
        return refuse("--background must go with --events or --vtt");
    if (line->events && (line->features || line->top))
        return refuse("an event has one label and its score, so neither --features nor --top");
    if (asks_for_windows(line) && (line->whole || flag_for_whole_files(line)))
        return refuse("%s takes one answer for each file, so it does not go with --window, "
                      "--stride, --events or --vtt",
                      line->whole ? "--whole" : flag_for_whole_files(line));
    TRY(check_output_folder(self, line, "--sort", line->sort_dir));
    return check_output_folder(self, line, "--explain", line->explain_dir);
}

static rn_status add_explain_hook(const predictor *self, command_line *line)
{
    const rn_texts folders = texts_of(self->own_folders);
    const char *list = format_value(&line->pool, &(rn_option){.type = RN_TYPE_PATHS}, &folders);

    NEED(list);
    if (folders.count) {
        APPEND(&line->pool, line->overrides,
               pool_format(&line->pool, "hook.explain.except=%s", list));
        NEED(LAST(line->overrides));
    }
    return override_path(line, "hook.explain.dir", line->explain_dir);
}

rn_status command_predict(command_line *line)
{
    /* One bad file should not cost the answers for all the others. */
    static const char *const defaults[] = {"data.on_error=skip"};
    predictor self = {.line = line};
    job job;
    run *run;

    line->events |= line->vtt;
    line->json |= line->features && !line->csv;
    TRY(check_serving(&self, line));
    TRY(check_flags(&self, line));
    if (line->whole)
        APPEND(&line->pool, line->overrides, "data.whole_videos=yes");
    if (line->explain_dir)
        TRY(add_explain_hook(&self, line));
    TRY(job_for_model(line, RN_JOB_PREDICT, (rn_texts){defaults, COUNT(defaults)}, &job));
    job.awaits_inputs = self.serves;
    if (!self.serves)
        job.inputs = (rn_texts){line->operands.items + 1, (int64_t)line->operands.count - 1};
    job.takes_videos = asks_for_windows(line);
    job.wants_features = line->features;
    job.take_answers = self.serves ? NULL : take_answers;
    job.context = &self;
    rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        status = predict(line, &self, run);
    run_close(run);
    sorter_close(&self.sorter);
    printer_close(&self.printer);
    return status;
}

/* A hook of ABI 1.0 that has every callback and makes every call, and checks the answers. It
 * expects job.ini, beside this file. */
#include <runner/hook.h>
#include <runner/random.h>

#include <string.h>

#define EXPECT(condition) \
    do { \
        if (!(condition)) \
            return rn_fail(hook, "line %d: %s", __LINE__, #condition); \
    } while (0)

enum { CLASSES = 3, SIDE = 8, BATCH = 8, TRAINING = 24, VALIDATION = 12 };

typedef struct {
    bool flag;
    int64_t whole;
    double real;
    const char *text, *path;
    int32_t unit;
    rn_ints wholes;
    rn_reals reals;
    rn_texts texts, paths;

    int64_t steps, module_calls[3], handles[3], rehearsed, merged, heard;
    const rn_scalar *top1;
    const rn_tensor *mean, *std;
} everything;

static const rn_option options[] = {
    RN_BOOL(everything, flag, "yes", "A switch."),
    RN_INT(everything, whole, "7", "An integer.", .range = "[1, 9]", .flags = RN_FIXED),
    RN_REAL(everything, real, "", "A real."),
    RN_TEXT(everything, text, "words", "A text."),
    RN_PATH(everything, path, "/a/path", "A path."),
    RN_CHOICE(everything, unit, "iter", "A choice.", .choices = RN_UNITS),
    RN_INTS(everything, wholes, "1, 2", "Integers.", .flags = RN_DURATION),
    RN_REALS(everything, reals, "0.5", "Reals."),
    RN_TEXTS(everything, texts, "a, b", "Texts."),
    RN_PATHS(everything, paths, "", "Paths."),
    RN_DEPRECATED(old, "it did nothing"),
    RN_RENAMED(number, whole),
    RN_OPTIONS_END,
};

static rn_status check_options(rn_hook *hook)
{
    const everything *self = rn_state(hook);

    EXPECT(self->flag && self->whole == 7 && isnan(self->real) && self->unit == RN_BY_ITER);
    EXPECT(strcmp(self->text, "words") == 0 && strcmp(self->path, "/a/path") == 0);
    EXPECT(self->wholes.count == 2 && self->wholes.items[1] == 2 && self->reals.items[0] == 0.5);
    EXPECT(strcmp(self->texts.items[1], "b") == 0 && self->paths.count == 0);
    return RN_OK;
}

static rn_status check_run(rn_hook *hook)
{
    const rn_run_info *run = hook->run;

    EXPECT(hook->host->size >= sizeof *hook->host && run->size >= sizeof *run);
    EXPECT(strcmp(hook->name, "everything") == 0 && hook->saved_version == -1);
    EXPECT(run->rank == 0 && run->world_size == 1 && run->leads && run->scores && !run->tta);
    EXPECT(run->seed == 5 && run->epochs == 2 && run->batch == BATCH && run->classes == CLASSES);
    EXPECT(strcmp(run->class_names[2], "2") == 0 && run->batch_axes == 4 && run->channels == 1);
    EXPECT(run->frames == 1 && run->height == SIDE && run->width == SIDE);
    EXPECT(run->mean[0] == 100 && run->std[0] == 50 && run->crop_ratio == 1 && run->views == 1);
    return RN_OK;
}

static rn_status at_input(rn_hook *hook, rn_module_call *call)
{
    everything *self = rn_state(hook);

    EXPECT(call->size >= sizeof *call && strcmp(call->module, "backbone") == 0);
    self->module_calls[RN_FORWARD_PRE]++;
    call->replaced = 1;
    return rn_normalize(hook, call->replacement, call->input, 1, self->mean, self->std);
}

static rn_status at_output(rn_hook *hook, rn_module_call *call)
{
    everything *self = rn_state(hook);

    EXPECT(call->input->shape[1] == 1 && call->output->shape[1] == 4 && call->first == 0);
    self->module_calls[RN_FORWARD] += call->training != 0;
    return RN_OK;
}

static rn_status at_gradient(rn_hook *hook, rn_module_call *call)
{
    everything *self = rn_state(hook);

    EXPECT(call->input_gradient && call->output_gradient->shape[1] == CLASSES);
    self->module_calls[RN_BACKWARD]++;
    rn_detach(hook, self->handles[RN_BACKWARD]);
    return RN_OK;
}

static rn_status create(rn_hook *hook)
{
    everything *self = rn_state(hook);

    RN_TRY(check_options(hook));
    RN_TRY(check_run(hook));
    RN_TRY(rn_attach(hook, "backbone", RN_FORWARD_PRE, at_input, &self->handles[RN_FORWARD_PRE]));
    RN_TRY(rn_attach(hook, "conv1", RN_FORWARD, at_output, &self->handles[RN_FORWARD]));
    RN_TRY(rn_attach(hook, "fc", RN_BACKWARD, at_gradient, &self->handles[RN_BACKWARD]));
    RN_TRY(rn_take_bytes(hook, self->handles[RN_FORWARD_PRE], hook->run->mean, hook->run->std));
    return rn_declare(hook, RN_TRAIN_EPOCH, "steps", RN_GREATER);
}

static rn_status plan_length(rn_hook *hook, rn_length *length)
{
    EXPECT(length->size >= sizeof *length && length->iters == 0 && length->milestone_count == 1);
    length->epochs += 1;
    length->milestones[0] += 1;
    return RN_OK;
}

static void plan_step(rn_hook *hook, rn_step_plan *plan)
{
    (void)hook;
    if (plan->iter == 4 && plan->epoch == 1 && plan->index == 1)
        plan->lr_factor = 0.5;
}

static void on_message(rn_hook *hook, int32_t level, const char *text)
{
    ((everything *)rn_state(hook))->heard += level == RN_INFO && strcmp(text, "hello 1") == 0;
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    everything *self = rn_state(hook);
    const rn_tensor one = rn_vector(NULL, RN_F32, 1);
    float value = 25;
    double seconds;

    EXPECT(step->size >= sizeof *step && !step->batch && isnan(rn_loss(step)));
    RN_TRY(rn_new_tensor(hook, &one, &self->mean));
    RN_TRY(rn_new_tensor(hook, &one, &self->std));
    RN_TRY(rn_write(hook, self->mean, &value));
    RN_TRY(rn_blend(hook, self->std, 1, self->mean, 2));
    RN_TRY(rn_blend(hook, self->mean, 2, self->std, 1));
    RN_TRY(rn_swap(hook, self->mean, self->std));
    RN_TRY(rn_read(hook, self->mean, &value));
    EXPECT(value == 50);
    RN_TRY(rn_swap(hook, self->mean, self->std));
    rn_log(hook, RN_INFO, "hello %d", 1);
    EXPECT(self->heard == 1 &&
           strcmp(rn_time_spent(hook, RN_SAVING_TIME, &seconds), "saving") == 0);
    return rn_keep_int(hook, "steps", &self->steps);
}

static rn_status after_load_checkpoint(rn_hook *hook, const rn_step *step)
{
    const everything *self = rn_state(hook);
    rn_tensor steps;

    EXPECT(step->checkpoint && !step->resumed == (hook->run->job == RN_JOB_TEST));
    if (!step->resumed)
        return RN_OK;
    RN_TRY(rn_fetch(hook, rn_saved(hook, "steps"), RN_F64, &steps));
    EXPECT(*(double *)steps.data == step->iter && self->steps == step->iter);
    EXPECT(hook->saved_version == 3 && !rn_saved(hook, "absent"));
    return RN_OK;
}

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    everything *self = rn_state(hook);
    const rn_weight *weight = rn_weight_at(hook, 0);
    rn_pixels pixels;

    (void)step;
    EXPECT(hook->run->epochs == 3 && hook->run->iters == 9 && hook->run->dir);
    EXPECT(hook->run->samples[RN_TRAIN] == TRAINING && hook->run->samples[RN_VAL] == VALIDATION);
    EXPECT(strcmp(weight->name, "conv1.weight") == 0 && !weight->is_buffer && !weight->is_copy);
    EXPECT(rn_elements(weight->value) == 36 && weight->gradient && !rn_weight_at(hook, 99));
    EXPECT(strstr(rn_sample_path(hook, RN_VAL, 3), "#3") && !rn_sample_path(hook, RN_VAL, 99));
    RN_TRY(rn_sample_pixels(hook, RN_TRAIN, 0, &pixels));
    EXPECT(pixels.frames == 1 && pixels.height == SIDE && pixels.channels == 1);
    RN_TRY(rn_keep_in_place_of(hook, weight, weight->value));
    return rn_watch(hook, RN_VAL, "top1", &self->top1);
}

static rn_status before_train_iter(rn_hook *hook, const rn_step *step)
{
    rn_tensor labels;
    float *targets;

    EXPECT(step->phase == RN_TRAIN && step->count == BATCH && step->total == BATCH);
    EXPECT(step->batches == 3 && step->index == step->iter % 3 && step->epoch == step->iter / 3);
    EXPECT(step->batch->dtype == RN_U8 && step->samples[0] < TRAINING && !step->logits);
    RN_TRY(rn_fetch(hook, step->labels, RN_I64, &labels));
    RN_TRY(rn_soft_labels(hook, &targets));
    EXPECT(targets[*(int64_t *)labels.data] == 1);
    return RN_OK;
}

static rn_status after_backward(rn_hook *hook, const rn_step *step)
{
    const rn_tensor *gradient = rn_weight_at(hook, 0)->gradient;
    const rn_tensor *logits;
    rn_tensor copy;

    EXPECT(rn_loss(step) > 0 && step->logits->shape[1] == CLASSES);
    RN_TRY(rn_fetch(hook, gradient, RN_F32, &copy));
    EXPECT(*(float *)copy.data != 0);
    RN_TRY(rn_copy(hook, gradient, &copy));
    RN_TRY(rn_forward(hook, step->batch, &logits));
    EXPECT(logits->shape[0] == BATCH);
    return RN_OK;
}

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    static const double rates[] = {8, 8, 8, 8, 4, 8, 4, 4, 1};
    everything *self = rn_state(hook);

    EXPECT(rn_completed(hook, step, RN_BY_ITER) == ++self->steps && !rn_at_end(hook, step));
    EXPECT(fabs(step->lr - rates[step->iter] / 800) < 1e-9);
    EXPECT(step->passes == (step->index == 2 ? step->epoch + 1 : 0));
    if (self->steps == 1)
        rn_request_validation(hook);
    if (self->steps == 4)
        RN_TRY(rn_request_save(hook, "asked"));
    if (self->steps == 8)
        rn_scale_rate(hook, 0.25);
    return RN_OK;
}

static rn_status count_rehearsal(rn_hook *hook, const rn_step *step)
{
    ((everything *)rn_state(hook))->rehearsed += step->count;
    return RN_OK;
}

static rn_status after_train_epoch(rn_hook *hook, const rn_step *step)
{
    everything *self = rn_state(hook);
    const rn_tensor steps = rn_vector(&self->steps, RN_I64, 1);
    uint64_t size;
    void *all;

    self->rehearsed = 0;
    RN_TRY(rn_rehearse(hook, 2, count_rehearsal));
    RN_TRY(rn_sum_over(hook, "data", &steps));
    RN_TRY(rn_gather(hook, "world", "abc", 4, &all, &size));
    EXPECT(self->rehearsed == BATCH + BATCH && size == 4 && strcmp(all, "abc") == 0);
    if (rn_at_end(hook, step))
        rn_request_stop(hook, "%d epochs will do", 3);
    return rn_publish(hook, RN_TRAIN_EPOCH, "steps", (double)self->steps);
}

static rn_status after_val(rn_hook *hook, const rn_step *step)
{
    const rn_scalar *top1 = ((everything *)rn_state(hook))->top1;

    EXPECT(top1->size >= sizeof *top1 && top1->iter == step->iter && top1->better == RN_GREATER);
    EXPECT(top1->phase == RN_VAL && top1->value <= 1 && *rn_scalar_at(hook, 0)->name);
    rn_log(hook, RN_INFO, "validated at %d", (int)step->iter);
    return RN_OK;
}

static rn_status after_train(rn_hook *hook, const rn_step *step)
{
    const everything *self = rn_state(hook);

    EXPECT(step->work_done == 1 && self->module_calls[RN_BACKWARD] == 1);
    EXPECT(self->module_calls[RN_FORWARD] == (step->resumed ? 5 : 9));
    EXPECT(self->module_calls[RN_FORWARD_PRE] > self->module_calls[RN_FORWARD]);
    return RN_OK;
}

static void merge(rn_hook *hook, const float *logits, int64_t views, int64_t classes, float *merged)
{
    ((everything *)rn_state(hook))->merged += views;
    memcpy(merged, logits, (size_t)classes * sizeof *merged);
}

static rn_status before_test(rn_hook *hook, const rn_step *step)
{
    const rn_view views[] = {{.crop_ratio = 1, .grain = 1},
                             {.crop_ratio = 1, .grain = 1, .flip = 1}};

    (void)step;
    return rn_wrap_test(hook, views, 2, merge);
}

static rn_status after_test(rn_hook *hook, const rn_step *step)
{
    rn_random random = rn_random_for(1, "draw", 2, 3);

    EXPECT(step->phase == RN_TEST && hook->run->views == 2 && rn_below(&random, 1) == 0);
    EXPECT(((everything *)rn_state(hook))->merged == VALIDATION + VALIDATION);
    return rn_publish_table(hook, "own", "[{\"answer\": 42}]");
}

/* The rest only say that they were called, each under its own name. */
#define ANNOUNCE(point) \
    static rn_status point(rn_hook *hook, const rn_step *step) \
    { \
        rn_log(hook, RN_INFO, #point " in phase %d", step->phase); \
        return RN_OK; \
    }

ANNOUNCE(before_train_epoch)
ANNOUNCE(before_val)
ANNOUNCE(before_val_epoch)
ANNOUNCE(before_val_iter)
ANNOUNCE(after_val_iter)
ANNOUNCE(after_val_epoch)
ANNOUNCE(before_test_epoch)
ANNOUNCE(before_test_iter)
ANNOUNCE(after_test_iter)
ANNOUNCE(after_test_epoch)
ANNOUNCE(before_save_checkpoint)
ANNOUNCE(after_save_checkpoint)
ANNOUNCE(after_run)

static void destroy(rn_hook *hook)
{
    rn_log(hook, RN_INFO, "destroy");
}

RN_HOOK(everything, .summary = "Use all of ABI 1.0.", .options = options, .priority = "high",
        .ranks = RN_ALL_RANKS, .state_version = 3, .create = create, .destroy = destroy,
        .plan_length = plan_length, .plan_step = plan_step, .on_message = on_message,
        .before_run = before_run, .after_load_checkpoint = after_load_checkpoint,
        .before_train = before_train, .before_train_epoch = before_train_epoch,
        .before_train_iter = before_train_iter, .after_backward = after_backward,
        .after_train_iter = after_train_iter, .after_train_epoch = after_train_epoch,
        .after_train = after_train, .before_val = before_val, .before_val_epoch = before_val_epoch,
        .before_val_iter = before_val_iter, .after_val_iter = after_val_iter,
        .after_val_epoch = after_val_epoch, .after_val = after_val, .before_test = before_test,
        .before_test_epoch = before_test_epoch, .before_test_iter = before_test_iter,
        .after_test_iter = after_test_iter, .after_test_epoch = after_test_epoch,
        .after_test = after_test, .before_save_checkpoint = before_save_checkpoint,
        .after_save_checkpoint = after_save_checkpoint, .after_run = after_run);

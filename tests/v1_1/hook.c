/* A hook of ABI 1.1 that makes every call of every extension, and checks the answers. It expects
 * jobs/plugins/job.ini. */
#include "plugins.h"

#include <runner/answers.h>
#include <runner/config.h>
#include <runner/folder.h>
#include <runner/models.h>
#include <runner/network.h>
#include <runner/scores.h>

#include <math.h>
#include <string.h>

enum { CLASSES = 3, SIDE = 8, BATCH = 8, TRAINING = 24, VALIDATION = 6, EPOCH = 16 };

typedef struct {
    const char *other_path;

    const rn_other_model *other;
    int64_t steps, visited;
    rn_held_out held_out[TRAINING];
    float held_out_values[TRAINING * CLASSES];
} extensions;

static const rn_option options[] = {
    RN_TEXT(extensions, other_path, "../transformer/finished.safetensors", "A second model."),
    RN_OPTIONS_END,
};

static bool is_training(const rn_hook *hook)
{
    return hook->run->job == RN_JOB_TRAIN;
}

static rn_status check_config(rn_hook *hook)
{
    const rn_config *config = rn_config_of(hook);

    EXPECT(hook, strcmp(config->text(config, "data.dataset"), "swatches") == 0);
    EXPECT(hook, !config->text(config, "train.absent") && !*config->text(config, "data.test"));
    EXPECT(hook, config->number(config, "train.betas", 1) == 0.999);
    EXPECT(hook, isnan(config->number(config, "train.betas", 2)));
    EXPECT(hook, strstr(config->dump(config), "[hook.extensions]"));
    return RN_OK;
}

static rn_status check_layers(rn_hook *hook)
{
    const rn_layer_info *stem = rn_layer_at(hook, 0), *gate = rn_layer_at(hook, 2);

    EXPECT(hook, stem->size >= sizeof *stem && strcmp(stem->name, "stem") == 0);
    EXPECT(hook, strcmp(stem->type, "conv") == 0 && strcmp(stem->section, "backbone") == 0);
    EXPECT(hook, stem->has_weights && stem->is_frozen && stem->is_cut && stem->inputs[0] == -1);
    EXPECT(hook, stem->grid[0] == SIDE / 2 && stem->grid_start == 0 && stem->depth == 0);
    EXPECT(hook, rn_elements(&stem->output) == 4 * stem->grid[0] * stem->grid[1]);
    EXPECT(hook, gate->is_random && !gate->is_hooked && !gate->is_paused && !gate->is_scorer);
    EXPECT(hook, gate->input_count == 2 && gate->inputs[0] == 1 && gate->inputs[1] == 0);
    EXPECT(hook, rn_layer_at(hook, 5)->is_scorer && !rn_layer_at(hook, 6));
    return RN_OK;
}

static rn_status keep_logits_small(rn_hook *hook, const rn_step *step, rn_loss_term *term)
{
    EXPECT(hook, term->size >= sizeof *term);
    for (int64_t i = 0; i < step->count * CLASSES; i++) {
        const float weight = term->is_further ? 0.01f : 0.02f;

        term->value += weight * term->logits[i] * term->logits[i];
        term->gradient[i] += 2 * weight * term->logits[i];
    }
    return RN_OK;
}

static rn_status create(rn_hook *hook)
{
    EXPECT(hook, hook->host->size >= sizeof *hook->host && hook->run->size >= sizeof *hook->run);
    EXPECT(hook, !rn_extension(hook, "runner.absent/1"));
    RN_TRY(rn_join_model(hook, RN_ADDS_FIELDS));
    if (!is_training(hook))
        return RN_OK;
    RN_TRY(check_config(hook));
    RN_TRY(check_layers(hook));
    RN_TRY(rn_declare(hook, RN_TRAIN_EPOCH, "steps", RN_GREATER + RN_GIVES_WAY));
    return rn_add_loss_term(hook, 0.25, keep_logits_small);
}

static rn_status plan_length(rn_hook *hook, rn_length *length)
{
    EXPECT(hook, length->size >= sizeof *length && !length->may_be_empty);
    return RN_OK;
}

static void plan_step(rn_hook *hook, rn_step_plan *plan)
{
    (void)hook;
    if (plan->iter == plan->iters - 1)
        plan->momentum = 0.25;
}

static rn_status before_run(rn_hook *hook, const rn_step *step)
{
    extensions *self = rn_state(hook);
    const rn_folder *folder = rn_run_folder(hook);

    (void)step;
    RN_TRY(rn_keep_int(hook, "steps", &self->steps));
    if (!is_training(hook))
        return RN_OK;
    RN_TRY(folder->reserve(hook, "notes.txt"));
    RN_TRY(folder->choose(hook, "asked.safetensors"));
    EXPECT(hook, strcmp(folder->chosen(hook), "asked.safetensors") == 0);
    RN_TRY(rn_open_model(hook, self->other_path, &self->other));
    EXPECT(hook, self->other->size >= sizeof *self->other && self->other->info->classes == CLASSES);
    return RN_OK;
}

static rn_status check_data(rn_hook *hook)
{
    const rn_run_info *run = hook->run;

    EXPECT(hook, run->epoch_samples == EPOCH && run->groups[4] == 3);
    EXPECT(hook, !run->thresholds == (run->task != RN_MULTI_LABEL));
    EXPECT(hook, !run->target_mean == (run->task != RN_REGRESSION));
    if (run->task == RN_SINGLE_LABEL)
        EXPECT(hook, run->labels[RN_VAL][5] == 2 && run->class_counts[1] == TRAINING / CLASSES);
    else if (run->task == RN_MULTI_LABEL)
        EXPECT(hook, run->targets[RN_TRAIN][1] == 1 && run->targets[RN_TRAIN][2] == 0);
    else
        EXPECT(hook, run->targets[RN_VAL][CLASSES + 2] == 10.5f && run->target_mean &&
                         run->target_mean[0] == 1 && run->target_std[0] > 0);
    return RN_OK;
}

static rn_status check_scores(rn_hook *hook)
{
    extensions *self = rn_state(hook);
    const rn_scores *scores = rn_model_scores(hook);
    float logits[CLASSES] = {0, 0, 0};
    const double value = scores->values(hook, logits)[0];

    if (hook->run->task == RN_SINGLE_LABEL) {
        RN_TRY(scores->logits_for(hook, (double[]){log(0.5), log(0.25), log(0.25)}, logits));
        EXPECT(hook, fabs(value - 1.0 / CLASSES) < 1e-6);
        EXPECT(hook, fabs(scores->log_scores(hook, logits)[0] - log(0.5)) < 1e-6);
        for (int i = 0; i < TRAINING; i++)
            self->held_out[i] = (rn_held_out){i % CLASSES, 0.75f, 0.75f};
        scores->offer_held_out(hook, self->held_out);
        EXPECT(hook, scores->held_out(hook)[4].predicted == 1);
        return RN_OK;
    }
    EXPECT(hook, value == (hook->run->task == RN_MULTI_LABEL ? 0.5 : 1));
    memcpy(self->held_out_values, hook->run->targets[RN_TRAIN], sizeof self->held_out_values);
    scores->offer_held_out_values(hook, self->held_out_values);
    EXPECT(hook, scores->held_out_values(hook)[1] == self->held_out_values[1]);
    if (hook->run->task == RN_MULTI_LABEL) {
        scores->set_thresholds(hook, (double[]){0.5, 0.25, 0.5});
        EXPECT(hook, hook->run->thresholds[1] == 0.25);
    }
    return RN_OK;
}

static rn_status count_visit(rn_hook *hook, const rn_step *step)
{
    ((extensions *)rn_state(hook))->visited += step->count;
    return RN_OK;
}

static rn_status before_train(rn_hook *hook, const rn_step *step)
{
    const extensions *self = rn_state(hook);
    int32_t finished;
    rn_tensor one;

    (void)step;
    RN_TRY(check_data(hook));
    RN_TRY(check_scores(hook));
    RN_TRY(rn_visit(hook, RN_VAL, 4, count_visit, &finished));
    RN_TRY(rn_sample_input(hook, RN_TRAIN, 1, &one));
    EXPECT(hook, finished && self->visited == VALIDATION && one.shape[0] == 1);
    EXPECT(hook, one.shape[3] == SIDE && !rn_weight_at(hook, 0)->has_stand_in);
    EXPECT(hook, !rn_run_folder(hook)->validation_changed(hook));
    return RN_OK;
}

static rn_status ask_other_model(rn_hook *hook, const rn_step *step)
{
    const rn_other_answers *answers;

    RN_TRY(rn_run_model(hook, ((extensions *)rn_state(hook))->other, step->batch, &answers));
    EXPECT(hook, answers->size >= sizeof *answers && answers->count == BATCH);
    EXPECT(hook, fabs(answers->logits[0] - answers->logits[1] - answers->log_scores[0] +
                      answers->log_scores[1]) < 1e-5);
    EXPECT(hook, answers->features && answers->feature_count == 8);
    return RN_OK;
}

static rn_status after_backward(rn_hook *hook, const rn_step *step)
{
    const rn_tensor *logits, *gradient;
    double loss;

    EXPECT(hook, step->size >= sizeof *step);
    EXPECT(hook, !step->targets == (hook->run->task == RN_SINGLE_LABEL));
    RN_TRY(ask_other_model(hook, step));
    RN_TRY(
        rn_begin_pass(hook, step->batch, RN_AS_TRAINING | RN_TO_WEIGHTS | RN_NEW_DRAWS, &logits));
    RN_TRY(rn_end_pass(hook, NULL, &loss, NULL));
    EXPECT(hook, loss > 0);
    RN_TRY(rn_begin_pass(hook, step->batch, RN_TO_INPUT, &logits));
    RN_TRY(rn_end_pass(hook, logits, &loss, &gradient));
    EXPECT(hook, isnan(loss) && rn_elements(gradient) == rn_elements(step->batch));
    return RN_OK;
}

/* The stored run was stopped while `mix` was frozen. */
static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    extensions *self = rn_state(hook);

    EXPECT(hook, ++self->steps == step->iter + 1);
    EXPECT(hook, !rn_layer_at(hook, 1)->is_paused == (self->steps != 3 && self->steps != 4));
    if (self->steps == 2 || self->steps == 4)
        RN_TRY(rn_freeze(hook, "mix", self->steps == 2));
    return self->steps == hook->run->iters ? rn_request_save(hook, "asked") : RN_OK;
}

static rn_status after_train_epoch(rn_hook *hook, const rn_step *step)
{
    (void)step;
    return ((extensions *)rn_state(hook))->steps == 4 ? rn_restart_optimizer(hook) : RN_OK;
}

static rn_status before_val_iter(rn_hook *hook, const rn_step *step)
{
    const rn_tensor *output, *room;
    rn_tensor computed;

    RN_TRY(rn_forward_to(hook, step->batch, "stem", &output));
    RN_TRY(rn_fetch(hook, output, RN_F32, &computed));
    RN_TRY(rn_start_after(hook, "stem", &room));
    return rn_copy(hook, room, &computed);
}

static rn_status after_train(rn_hook *hook, const rn_step *step)
{
    const rn_folder *folder = rn_run_folder(hook);
    double saved_at;

    if (step->iter < hook->run->iters)
        return RN_OK;
    RN_TRY(folder->score(hook, "asked.safetensors", "iter", &saved_at));
    EXPECT(hook, saved_at == (double)step->iter);
    EXPECT(hook, folder->owns(hook, "asked.safetensors") && !folder->owns(hook, "notes.txt"));
    rn_log(hook, RN_DETAIL, "for the log alone");
    return folder->mention(hook, "asked", "asked.safetensors");
}

static rn_status after_test_iter(rn_hook *hook, const rn_step *step)
{
    const extensions *self = rn_state(hook);

    for (int64_t i = 0; i < step->count; i++) {
        RN_TRY(rn_add_flag(hook, i, "trained", self->steps > 0));
        RN_TRY(rn_add_number(hook, i, "steps", (double)self->steps));
        RN_TRY(rn_add_text(hook, i, "hook", hook->name));
        RN_TRY(rn_add_field(hook, i, "pair", RN_LIST_FIELD, (double[]){1, 2.5}, 2));
    }
    return RN_OK;
}

RN_HOOK(extensions, .summary = "Use all that ABI 1.1 adds for hooks.", .options = options,
        .create = create, .plan_length = plan_length, .plan_step = plan_step,
        .before_run = before_run, .before_train = before_train, .after_backward = after_backward,
        .after_train_iter = after_train_iter, .after_train_epoch = after_train_epoch,
        .before_val_iter = before_val_iter, .after_train = after_train,
        .after_test_iter = after_test_iter, .tasks = RN_ANY_TASK);

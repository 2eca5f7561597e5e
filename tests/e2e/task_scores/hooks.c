/* The other hooks, with tags and numbers. */
#include "job.h"

TASK_SUITE(task_hooks);

#define EXAMPLES "--plugin-dir $BUILD/tests/e2e/extras/.libs "

Test(task_hooks, the_best_checkpoint_and_early_stopping_go_by_the_tasks_score)
{
    FOR_EACH_JOB(job)
    {
        const char *name = **job == 't' ? "map" : "rmse";
        const char *said =
            succeeds("runner train %s.ini run.dir=%s train.epochs=40 hook.early_stop.patience=2",
                     *job, *job)
                .err;
        const json_t *passes = records(text("%s/metrics.jsonl", *job), "val");
        const size_t count = json_array_size(passes);
        const double best = number(scores_in(text("%s/model.safetensors", *job)), name);

        assert_has(said, text("%s has not improved on %g in 2 validations", name, best));
        assert_near(number(json_array_get(passes, count - 3), name), best, 0);
        for (size_t i = 0; i < count; i++)
            cr_assert_geq(
                (best - number(json_array_get(passes, i), name)) * (**job == 't' ? 1 : -1), 0);
    }
}

Test(task_hooks, a_resume_may_switch_on_the_best_checkpoint)
{
    succeeds("runner train tags.ini run.dir=run train.epochs=1 hook.best_checkpoint.enabled=no");
    assert_has(succeeds("runner train tags.ini run.dir=run --resume").err, "which validated best");
}

static floats targets_under(const char *job, const char *keys)
{
    succeeds("rm -rf run *.f32; runner train %s.ini run.dir=run train.epochs= train.iters=1 "
             "hook.logger.interval=1 hook.witness.enabled=yes %s",
             job, keys);
    return read_floats("targets.f32");
}

Test(task_hooks, mixup_and_cutmix_mix_the_targets)
{
    FOR_EACH_JOB(job)
    {
        const floats plain = targets_under(*job, "");
        const size_t classes = plain.count / 8;

        for (int cuts = 0; cuts < 2; cuts++) {
            const floats mixed =
                targets_under(*job, text("hook.mixup.alpha=4 hook.mixup.cutmix=%d", cuts));
            const double share =
                number(json_array_get(records("run/metrics.jsonl", "train"), 0), "mixed_share");

            cr_assert(share > 0.05 && share < 0.95 && largest_difference(mixed, plain) > 0.05);
            for (size_t i = 0; i < plain.count; i++) {
                const double opposite = plain.values[(7 - i / classes) * classes + i % classes];

                assert_near(mixed.values[i], (1 - share) * plain.values[i] + share * opposite,
                            1e-6);
            }
        }
    }
}

Test(task_hooks, what_needs_one_label_is_refused_by_name)
{
    succeeds("runner train tags.ini run.dir=teacher train.epochs=1");
    fails(2, "hook 'distill' is not for data.task = multi_label",
          "runner train tags.ini hook.distill.teacher=teacher");
    fails(2, "the sampler 'balanced' is not for data.task = multi_label",
          "runner train tags.ini train.sampler=balanced");
    fails(2, "the loss 'focal' is not for data.task = regression",
          "runner train numbers.ini train.loss=focal");
    fails(2, "hook 'energy' is not for", "runner train tags.ini hook.energy.enabled=yes " EXAMPLES);
    succeeds("mkdir -p set/red set/green; cp pictures/00[01].png set/red; cp pictures/00[23].png "
             "set/green");
    fails(
        2, "gives tags or numbers",
        "runner train tiny.ini data.train=set data.val= data.size=8 hook.distill.teacher=teacher");
}

Test(task_hooks, the_examples_that_read_no_labels_run)
{
    FOR_EACH_JOB(job)
    {
        succeeds("runner train %s.ini run.dir=%s train.epochs=1 " EXAMPLES
                 "$(printf 'hook.%%s.enabled=yes ' sam gradient_stats plateau tensorboard) "
                 "hook.unfreeze.enabled=yes",
                 *job, *job);
        succeeds("grep -aq val/%s %s/tensorboard/*", **job == 't' ? "map" : "rmse", *job);
    }
}

Test(task_hooks, one_of_release_1_0_runs_unless_it_would_misread)
{
    static const char *const misread[] = {"labels", "soft_labels", "logits"};

    FOR_EACH_JOB(job)
    {
        const char *train =
            text("rm -rf run; runner train %s.ini run.dir=run train.epochs=1", *job);

        fails(2, "hook 'old_scorer' was written for one label", "%s hook.old_scorer.enabled=yes",
              train);
        for (size_t i = 0; i < COUNT(misread); i++) {
            fails(2, "hook 'old_reader' was written for one label", "%s hook.old_reader.reads=%s",
                  train, misread[i]);
            cr_assert(!exists("run/last.safetensors"));
        }
        succeeds("%s hook.old_reader.reads=loss hook.logger.interval=1 hook.logger.window=1",
                 train);
        const json_t *step = json_array_get(records("run/metrics.jsonl", "train"), 0);

        assert_near(number(step, "old_loss"), number(step, "loss"), 1e-6);
    }
    succeeds("runner train tiny.ini hook.old_reader.reads=labels hook.old_scorer.enabled=yes");
}

/* Where the tags' thresholds come from, and the cross-validated scores. */
#include "job.h"
#include "runs.h"

TASK_SUITE(task_thresholds);

static double sigmoid(double logit)
{
    return 1 / (1 + exp(-logit));
}

/* Red parts cleanly at a logit of -2, and rare at -4. Green parts at 1, but for sample 1. The last
 * sample has no answer. */
static void write_held_out_tags(void)
{
    float values[TRAINED][TAGS];

    for (int i = 0; i < TRAINED; i++) {
        values[i][GREEN] = (float)sigmoid(i == 1 ? 3 : has_tag(i, GREEN) ? 2 : 0.95);
        values[i][RARE] = (float)sigmoid(has_tag(i, RARE) ? -3.95 : -6);
        values[i][RED] = (float)sigmoid(has_tag(i, RED) ? -1.95 : -5);
    }
    values[TRAINED - 1][GREEN] = values[TRAINED - 1][RARE] = values[TRAINED - 1][RED] = NAN;
    write_bytes("held_out.f32", values, sizeof values);
}

Test(task_thresholds, held_out_values_give_them_as_far_as_there_are_samples)
{
    const char *job = "runner train tags.ini run.dir=run data.val= --resume " NO_STEPS;

    write_held_out_tags();
    for (int resumes = 0; resumes < 2; resumes++) {
        const char *said = succeeds("%s", job).err;
        const json_t *scores = scores_in("run/model.safetensors");

        assert_near(threshold_in("run/model.safetensors", GREEN), sigmoid(1 * 400.0 / 500), 1e-12);
        assert_near(threshold_in("run/model.safetensors", RARE), sigmoid(-4 * 4.0 / 104), 1e-12);
        assert_near(threshold_in("run/model.safetensors", RED), sigmoid(-2 * 841.0 / 941), 1e-12);
        assert_near(number(scores, "cv_samples"), TRAINED - 1, 0);
        assert_near(number(scores, "cv_map"), (20.0 / 21 + 2) / 3, 1e-12);
        assert_has(said, "score   map 0.9841 (95% interval 0.9");
        assert_has(said, "cross-validated on 59 of the 60 training samples");
    }
    assert_has(read_file("run/suspects.csv"), "path,tag,label,score\n");
    assert_has(succeeds("sed -n 2p run/suspects.csv").out, "007.png\",\"rare\",1,0.01889");
}

Test(task_thresholds, held_out_numbers_are_scored_and_the_worst_is_listed)
{
    float values[TRAINED][NUMBERS];

    for (int i = 0; i < TRAINED * NUMBERS; i++)
        values[i / NUMBERS][i % NUMBERS] = (float)number_of(i / NUMBERS, i % NUMBERS);
    values[5][0] += 120;
    write_bytes("held_out.f32", values, sizeof values);
    const char *said = succeeds("runner train numbers.ini run.dir=run data.val= " NO_STEPS).err;

    assert_near(number(scores_in("run/model.safetensors"), "cv_rmse"), sqrt(240) / 2, 1e-12);
    assert_lacks(strstr(said, "score   r2"), "mae");
    assert_has(succeeds("runner train numbers.ini run.dir=one data.target_columns=large").err,
               "        mae ");
    assert_has(succeeds("sed -n 2p run/suspects.csv").out, "005.png\",\"large\",1005,1125\n");
}

Test(task_thresholds, the_validation_set_has_no_say)
{
    succeeds("runner train tags.ini run.dir=with");
    succeeds("runner train tags.ini run.dir=without data.val=");
    succeeds("runner train tags.ini run.dir=kept hook.metrics.fit_thresholds=no");
    const double fitted = threshold_in("with/last.safetensors", GREEN);

    cr_assert_neq(fitted, 0.5);
    assert_near(threshold_in("without/model.safetensors", GREEN), fitted, 0);
    assert_near(threshold_in("kept/model.safetensors", GREEN), 0.5, 0);
    assert_near(threshold_in("with/last.safetensors", RARE), 0.5, 0.08);
}

/* So large a weight leaves the right order, and makes red seem 20 times as likely. */
Test(task_thresholds, training_scores_undo_a_bias_with_mixup_too)
{
    static const char *const recipes[] = {"", "hook.mixup.alpha=0.4 hook.ema.enabled=yes"};

    for (size_t i = 0; i < COUNT(recipes); i++) {
        succeeds("rm -rf run; runner train tags.ini run.dir=run train.class_weights=1,1,20 "
                 "train.epochs=16 train.optimizer=adamw train.lr=0.2 model.backbone.pool1=avgpool "
                 "$(printf 'model.backbone.%%s=none ' conv1 bn1 relu1) %s",
                 recipes[i]);
        const double threshold = threshold_in("run/last.safetensors", RED);

        cr_assert_gt(threshold, 0.8, "%g with '%s'", threshold, recipes[i]);
    }
}

Test(task_thresholds, a_resume_is_exact)
{
    const char *keys =
        "hook.mixup.cutmix=0.5 hook.ema.enabled=yes hook.early_stop.patience=9 --resume";

    FOR_EACH_JOB(job)
    {
        succeeds("rm -rf a b; runner train %s.ini run.dir=a %s", *job, keys);
        exits(75, "runner train %s.ini run.dir=b %s hook.sabotage.action=term hook.sabotage.at=27",
              *job, keys);
        succeeds("runner train %s.ini run.dir=b %s", *job, keys);
        assert_same_run("b", "a");
    }
}

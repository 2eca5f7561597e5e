/* What the metrics, the closing lines and the report make of held-out answers. */
#include "page.h"
#include "ranks.h"

#include <runner/scores.h>

SUITE(cross_validated);

#define JOB "runner train tiny.ini hook.held_out.enabled=yes data.size=8 data.train=train --resume "
#define NO_STEPS JOB "train.epochs= hook.best_checkpoint.enabled=no "

enum { EACH_CLASS = 5, CLASSES = 3 };

/* Of 14 answers, 11 are right. Sample 2 is doubted more than sample 13, which is a mistake. */
static void write_job(void)
{
    rn_held_out answers[EACH_CLASS * CLASSES];

    for (int i = 0; i < EACH_CLASS * CLASSES; i++)
        answers[i] = (rn_held_out){i / EACH_CLASS, 0.875F, 0.875F};
    answers[1] = (rn_held_out){2, 0.75F, 0.125F};
    answers[2] = (rn_held_out){0, 0.375F, 0.375F};
    answers[6] = (rn_held_out){0, 0.875F, 0.0625F};
    answers[9].predicted = -1;
    answers[13] = (rn_held_out){1, 0.5F, 0.4375F};
    write_bytes("answers.bin", answers, sizeof answers);
    write_photos("train", "abc", EACH_CLASS, 1);
    write_photos("val", "abc", 2, 2);
    succeeds("for set in train val; do mv $set/a $set/'=<blink>,\"'; done");
}

static json_t *scores_in(const char *file)
{
    return json_object_get(parse_json(succeeds("runner inspect %s --json", file).out), "scores");
}

Test(cross_validated, they_are_the_score_of_a_run_without_validation)
{
    write_job();
    const char *said = succeeds(NO_STEPS "run.dir=run data.val=").err;
    const json_t *scores = scores_in("run/model.safetensors");

    assert_near(number(scores, "cv_samples"), 14, 0);
    assert_near(number(scores, "cv_top1"), 11.0 / 14, 1e-12);
    assert_near(number(scores, "cv_mean_recall"), (0.8 + 0.75 + 0.8) / 3, 1e-12);
    assert_near(number(scores, "cv_ece"), ((10 - 11 * 0.875) + 0.75 + 0.625 + 0.5) / 14, 1e-9);
    assert_has(said, "score   top1 0.7857 (95% interval 0.5241 to 0.9243)\n");
    assert_has(said, "cross-validated on 14 of the 15 training samples");
    assert_has(said, "review  run/suspects.csv\n");
    assert_lacks(said, "from step");
    const json_t *seen = browse("run", "--window-size=500,900");
    const char *shown = string(seen, "text");

    assert_sound(seen);
    assert_has(shown, "Cross-validated, top1\n\n78.57%\n\n95% interval 52.4% to 92.4%");
    assert_has(shown, "Cross-validated: 3 of 14 samples wrong");
    assert_has(shown, "=<blink>,\"?\n87.5%\nb\n6.3%\n1.png");
    assert_near(number(seen, "inMatrix"), 14, 0);
    assert_near(number(seen, "suspects"), 3, 0);
    assert_lacks(shown, "Steps");
    assert_lacks(shown, "Nothing yet");
}

Test(cross_validated, suspects_are_ranked_and_safe_for_a_spreadsheet)
{
    write_job();
    succeeds(NO_STEPS "run.dir=run data.val=");
    assert_same(
        succeeds("sed \"s|$PWD/||\" run/suspects.csv | head -5").out,
        "path,label,suggested,label_score,score\n"
        "\"train/b/1.png\",\"b\",\"'=<blink>,\"\"\",0.0625,0.875\n"
        "\"train/=<blink>,\"\"/1.png\",\"'=<blink>,\"\"\",\"c\",0.125,0.75\n"
        "\"train/c/3.png\",\"c\",\"b\",0.4375,0.5\n"
        "\"train/=<blink>,\"\"/2.png\",\"'=<blink>,\"\"\",\"'=<blink>,\"\"\",0.375,0.375\n");
    cr_assert_eq(occurrences(read_file("run/suspects.csv"), "\n"), 1 + 14);
    succeeds("mkdir mine; echo mine >mine/suspects.csv");
    fails(2, "suspects.csv, which it did not write", NO_STEPS "run.dir=mine data.val=");
}

Test(cross_validated, a_resume_shows_the_same_without_the_answers)
{
    const char *job = NO_STEPS "run.dir=run data.val=val hook.tensorboard.enabled=yes";
    const char *parts[] = {"held_out", "validation", "best"};

    write_job();
    const char *said = succeeds("%s", job).err, *table = read_file("run/suspects.csv");
    const json_t *data = data_of("run");

    assert_has(said, "on 6 validation samples\n");
    assert_lacks(said, "cross-validated");
    succeeds("rm answers.bin run/report.html run/suspects.csv; %s", job);
    assert_same(read_file("run/suspects.csv"), table);
    for (size_t i = 0; i < COUNT(parts); i++)
        cr_assert(
            json_equal(json_object_get(data_of("run"), parts[i]), json_object_get(data, parts[i])),
            "%s", parts[i]);
    cr_assert_eq(json_array_size(records("run/metrics.jsonl", "val")), 1);
    assert_same(succeeds("cat run/tensorboard/* | grep -ao val/top1_low").out, "val/top1_low\n");
    assert_has(succeeds("echo notes >>run/suspects.csv; %s", job).err, "run/suspects.csv");
    assert_has(read_file("run/suspects.csv"), "notes");
}

Test(cross_validated, they_speak_only_for_the_step_that_gave_them)
{
    write_job();
    succeeds(NO_STEPS "run.dir=run data.val=");
    assert_has(succeeds(JOB "run.dir=run data.val= hook.sabotage.action=stop").err, "score   none");
    cr_assert_null(json_object_get(data_of("run"), "best"));
    assert_has(succeeds(JOB "run.dir=tuned data.val=").err, "cross-validated on 14 of the 15");
    cr_assert_null(json_object_get(scores_in("tuned/epoch_1.safetensors"), "cv_top1"));
}

Test(cross_validated, ranks_count_each_answer_once)
{
    needs_mpi();
    write_job();
    assert_has(succeeds(MPIRUN "-n 2 " NO_STEPS "run.dir=run data.val=").err,
               "cross-validated on 14 of the 15 training samples");
}

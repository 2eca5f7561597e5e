/* The runs and models in tests/v1/jobs must go on, score and predict as they did in release 1.0. */
#include "v1.h"

#include <stdlib.h>
#include <unistd.h>

SUITE(stored_runs);

/* Rounding, which differs between processors and back ends, was seen to reach 3e-6. */
#define TOLERANCE 2e-5

/* Some jobs use another's data. */
static void enter_job(const char *name)
{
    succeeds("cp -r " V1 "/jobs . && chmod -R u+w jobs");
    cr_assert_eq(chdir(text("jobs/%s", name)), 0);
}

static void assert_same_records(const char *phase, const char *other_key)
{
    const json_t *actual = records("run/metrics.jsonl", phase);
    const json_t *expected = records("finished.jsonl", phase), *due;
    size_t i;

    cr_assert_gt(json_array_size(expected), 0);
    assert_near((double)json_array_size(actual), (double)json_array_size(expected), 0);
    json_array_foreach(expected, i, due) {
        const json_t *got = json_array_get(actual, i);

        assert_near(number(got, "iter"), number(due, "iter"), 0);
        assert_near(number(got, "loss"), number(due, "loss"), TOLERANCE);
        assert_near(number(got, other_key), number(due, other_key), 1e-12);
    }
}

static void assert_same_end(void)
{
    assert_same_records("train", "lr");
    assert_same_records("val", "top1");
    assert_near(checkpoint_difference("run/last.safetensors", "finished.safetensors", false), 0,
                TOLERANCE);
}

static void assert_resumes(const char *config)
{
    succeeds("cp -r run stopped");
    const char *said = succeeds("runner train %s" BACKEND "--resume", config).err;

    assert_has(said, " at step ");
    assert_same_end();
    succeeds("rm -r run && mv stopped run");
}

static void assert_scores(const char *config, const char *weights)
{
    const json_t *due = parse_json(read_file("test.json"));
    const json_t *got =
        parse_json(succeeds("runner test %s" BACKEND "--weights %s --json", config, weights).out);

    assert_near(number(got, "samples"), number(due, "samples"), 0);
    assert_near(number(got, "correct"), number(due, "correct"), 0);
    assert_near(number(got, "loss"), number(due, "loss"), TOLERANCE);
}

static void assert_same_answer(const json_t *got, const json_t *due)
{
    const json_t *guess;
    size_t i;

    assert_same(string(got, "path"), string(due, "path"));
    json_array_foreach(json_object_get(due, "top"), i, guess) {
        const json_t *ours = json_array_get(json_object_get(got, "top"), i);
        const double off = fabs(number(ours, "score") - number(guess, "score"));

        cr_assert_leq(off, TOLERANCE, "a score of %s is off by %g", string(due, "path"), off);
        assert_same(string(ours, "label"), string(guess, "label"));
    }
}

/* The samples are named one by one, as a folder may hold some that 1.0 did not read. */
static void assert_predicts(const char *answers, const char *flags)
{
    char *expected = read_file(answers);
    char *actual = text("%s", succeeds("runner predict finished.safetensors --top 3 --json" BACKEND
                                       "%s $(cut -d '\"' -f 4 %s)",
                                       flags, answers)
                                  .out);

    assert_near(occurrences(actual, "\n"), occurrences(expected, "\n"), 0);
    while (*expected)
        assert_same_answer(parse_json(strsep(&actual, "\n")), parse_json(strsep(&expected, "\n")));
}

/* The run folder's own config names the place where it was made, so `data` says where that is. */
static void assert_goes_on(const char *job, const char *data)
{
    const char *stored_config = text("run/config.ini run.dir=run %s", data);

    enter_job(job);
    assert_resumes("job.ini");
    assert_resumes(stored_config);
    assert_scores("job.ini", "finished.safetensors");
    assert_scores(stored_config, "finished.safetensors");
    assert_predicts("predict.jsonl", "");
    assert_predicts("predict-tta.jsonl", "--tta");
}

Test(stored_runs, photos_keep_their_pixels_draws_and_holdout)
{
    assert_goes_on("photos", "data.train=train");
}

Test(stored_runs, a_list_keeps_its_dropout_average_and_early_stop)
{
    assert_goes_on("list", "data.train=train.csv data.val=val.csv");
}

Test(stored_runs, frames_keep_their_sampling_and_multigrid_cycles)
{
    assert_goes_on("frames", "data.train=train data.val=val");
}

Test(stored_runs, videos_keep_their_frames_and_multigrid_cycles)
{
    if (!exists(BUILD_TREE "/plugins/.libs/video.so"))
        cr_skip_test("built without FFmpeg");
    assert_goes_on("videos", "data.train=train data.val=val");
}

Test(stored_runs, r3d_keeps_the_normalisation_that_it_came_with)
{
    assert_goes_on("r3d", "data.train=../frames/train data.val=../frames/val");
}

Test(stored_runs, an_export_scores_the_same_and_starts_the_same_run)
{
    enter_job("export");
    assert_scores("job.ini", "weights.safetensors");
    succeeds("runner train job.ini" BACKEND);
    assert_same_end();
}

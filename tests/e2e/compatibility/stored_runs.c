/* The runs and models that each release stored must go on, score and predict as they did then. */
#include "v1.h"

SUITE(stored_runs);

static double allowed = TOLERANCE;

/* A value that lies between two bytes may round to either. */
#define INT8_TOLERANCE 1e-3

/* What a job's finished.safetensors is a copy of, and its task's main score. */
typedef struct ending {
    const char *file, *score;
} ending;

static const ending checkpoint_of_1_0 = {"run/last.safetensors", "top1"};

static void assert_same_records(const char *phase, const char *other_key, double its_tolerance)
{
    const json_t *actual = records("run/metrics.jsonl", phase);
    const json_t *expected = records("finished.jsonl", phase), *due;
    size_t i;

    cr_assert_gt(json_array_size(expected), 0);
    assert_near((double)json_array_size(actual), (double)json_array_size(expected), 0);
    json_array_foreach(expected, i, due) {
        const json_t *got = json_array_get(actual, i);

        assert_near(number(got, "iter"), number(due, "iter"), 0);
        assert_near(number(got, "loss"), number(due, "loss"), allowed);
        assert_near(number(got, other_key), number(due, other_key), its_tolerance);
    }
}

static void assert_same_end(ending end)
{
    assert_same_records("train", "lr", 1e-12);
    assert_same_records("val", end.score, allowed);
    assert_near(checkpoint_difference(end.file, "finished.safetensors", false), 0, allowed);
}

static void assert_resumes(const char *config, ending end)
{
    succeeds("cp -r run stopped");
    const char *said = succeeds("runner train %s" BACKEND "--resume", config).err;

    assert_has(said, " at step ");
    assert_same_end(end);
    succeeds("rm -r run && mv stopped run");
}

static void assert_scores(const char *config, const char *weights, const char *score)
{
    const json_t *due = parse_json(read_file("test.json"));
    const json_t *got =
        parse_json(succeeds("runner test %s" BACKEND "--weights %s --json", config, weights).out);

    assert_near(number(got, "samples"), number(due, "samples"), 0);
    assert_near(number(got, score), number(due, score), allowed);
    assert_near(number(got, "loss"), number(due, "loss"), allowed);
}

/* The samples are named one by one, as a folder may hold some that the release did not read. */
static void assert_answers(const char *answers, const char *arguments, double tolerance)
{
    char *expected = read_file(answers);
    char *actual =
        text("%s", succeeds("runner predict %s --json" BACKEND "$(cut -d '\"' -f 4 %s | uniq)",
                            arguments, answers)
                       .out);

    cr_assert(*expected);
    assert_near(occurrences(actual, "\n"), occurrences(expected, "\n"), 0);
    while (*expected)
        assert_covers(parse_json(strsep(&actual, "\n")), parse_json(strsep(&expected, "\n")),
                      tolerance);
}

/* The run folder's own config names the place where it was made, so `paths` says where that is. */
static void assert_goes_on(const char *paths, ending end)
{
    const char *stored_config = text("run/config.ini run.dir=run %s", paths);
    const bool is_ranked = strstr(read_file("predict.jsonl"), "\"top\"");
    const char *model = is_ranked ? "finished.safetensors --top 3" : "finished.safetensors";

    assert_resumes("job.ini", end);
    assert_resumes(stored_config, end);
    assert_scores("job.ini", "finished.safetensors", end.score);
    assert_scores(stored_config, "finished.safetensors", end.score);
    assert_answers("predict.jsonl", model, allowed);
    assert_answers("predict-tta.jsonl", text("%s --tta", model), allowed);
}

/* ---- Release 1.0 ---- */

static void assert_job_of_1_0(const char *job, const char *paths)
{
    enter_job(V1, job);
    assert_goes_on(paths, checkpoint_of_1_0);
}

Test(stored_runs, photos_keep_their_pixels_draws_and_holdout)
{
    assert_job_of_1_0("photos", "data.train=train");
}

Test(stored_runs, a_list_keeps_its_dropout_average_and_early_stop)
{
    assert_job_of_1_0("list", "data.train=train.csv data.val=val.csv");
}

Test(stored_runs, frames_keep_their_sampling_and_multigrid_cycles)
{
    assert_job_of_1_0("frames", "data.train=train data.val=val");
}

Test(stored_runs, videos_keep_their_frames_and_multigrid_cycles)
{
    if (!exists(BUILD_TREE "/plugins/.libs/video.so"))
        cr_skip_test("built without FFmpeg");
    allowed = 1e-4; /* versions of FFmpeg round some pixels differently */
    assert_job_of_1_0("videos", "data.train=train data.val=val");
}

Test(stored_runs, r3d_keeps_the_normalisation_that_it_came_with)
{
    assert_job_of_1_0("r3d", "data.train=../frames/train data.val=../frames/val");
}

Test(stored_runs, an_export_scores_the_same_and_starts_the_same_run)
{
    enter_job(V1, "export");
    assert_scores("job.ini", "weights.safetensors", "top1");
    succeeds("runner train job.ini" BACKEND);
    assert_same_end(checkpoint_of_1_0);
}

/* ---- Release 1.1 ---- */

#define PHOTOS "data.train=../photos/train data.val=../photos/val "

static void assert_job_of_1_1(const char *job, const char *paths, const char *score)
{
    enter_job(V1_1, job);
    assert_goes_on(paths, (ending){"run/model.safetensors", score});
}

Test(stored_runs, a_transformer_keeps_its_blocks_average_and_mixing)
{
    assert_job_of_1_1("transformer", PHOTOS, "top1");
    assert_answers("int8.jsonl", "int8.safetensors --top 3", INT8_TOLERANCE);
}

Test(stored_runs, a_mobile_network_keeps_its_recipe_and_teacher)
{
    assert_job_of_1_1("mobile", PHOTOS "hook.distill.teacher=../transformer/finished.safetensors",
                      "top1");
    assert_answers("int8.jsonl", "int8.safetensors --top 3", INT8_TOLERANCE);
}

Test(stored_runs, a_probe_keeps_its_rounds_calibration_and_what_it_knows)
{
    assert_job_of_1_1("probe", PHOTOS, "top1");
    assert_answers("features.jsonl", "finished.safetensors --features", allowed);
}

Test(stored_runs, tags_keep_their_thresholds)
{
    assert_job_of_1_1("tags", "data.train=../photos/tags.csv", "map");
}

Test(stored_runs, numbers_keep_their_scale_and_groups)
{
    assert_job_of_1_1("numbers", "data.train=../photos/numbers.csv", "rmse");
}

Test(stored_runs, clips_keep_their_window)
{
    assert_job_of_1_1("clips", "data.train=train data.val=val", "top1");
    assert_answers("windows.jsonl", "finished.safetensors --top 3", allowed);
    assert_answers("events.jsonl", "finished.safetensors --events", allowed);
}

Test(stored_runs, plugins_keep_their_weights_states_and_draws)
{
    build_plugins_of_1_1();
    assert_job_of_1_1("plugins", PHOTOS, "top1");
}

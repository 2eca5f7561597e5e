/* What was written against ABI 1.1 must work with this build. stored_runs.c has a run with it. */
#include "v1.h"

SUITE(abi_1_1);

#define TRAIN "runner train job.ini" BACKEND

static void enter_with_plugins(const char *job)
{
    build_plugins_of_1_1();
    enter_job(V1_1, job);
}

static double distance_from_stored(const char *folder)
{
    return checkpoint_difference(text("%s/model.safetensors", folder), "finished.safetensors",
                                 false);
}

Test(abi_1_1, every_kind_trains_as_it_did_and_exports)
{
    enter_with_plugins("plugins");
    const char *said = succeeds(TRAIN "run.dir=whole").err;

    assert_has(said, "counting is created");
    assert_has(said, "counting is destroyed");
    assert_has(said, "asked.safetensors");
    assert_lacks(said, "for the log alone");
    assert_has(read_file("whole/log.txt"), "for the log alone");
    assert_near(distance_from_stored("whole"), 0, TOLERANCE);
    succeeds(TRAIN "run.dir=delegated train.optimizer=delegating");
    assert_near(distance_from_stored("delegated"), 0, TOLERANCE);
    succeeds("runner export whole model.onnx && grep -q Sum model.onnx && grep -q Div model.onnx");
}

Test(abi_1_1, a_data_set_and_a_hook_know_tags_and_numbers)
{
#define OTHER_TASK TRAIN "train.loss= train.label_smoothing=0 train.lr=0.05 "
    enter_with_plugins("plugins");
    succeeds(OTHER_TASK "run.dir=tags dataset.swatches.task=tags");
    assert_has(read_file("tags/metrics.jsonl"), "\"map\"");
    succeeds(OTHER_TASK "run.dir=numbers dataset.swatches.task=numbers");
    assert_has(read_file("numbers/metrics.jsonl"), "\"rmse\"");
}

Test(abi_1_1, a_reader_gives_rasters_and_streams)
{
#define CHECK_RAMPS \
    "runner check-data --json job.ini data.train=ramps data.val= data.frames= data.fps=0 " \
    "data.keep_tail_frames=no data.readers=ramp data.channels=1 data.stretch_range=no " \
    "data.background=0 data.resize=stretch "
    enter_with_plugins("clips");
    succeeds("mkdir -p ramps/a ramps/b && printf ramp >ramps/a/1.ramp && "
             "printf ramps >ramps/b/1.ramp");
    const json_t *found = parse_json(shell(CHECK_RAMPS).out);

    /* Half of the pixels are at four fifths of white, and the others show the background. */
    assert_near(json_number_value(json_array_get(json_object_get(found, "mean"), 0)), 102, 0.5);
    assert_has(shell(CHECK_RAMPS "data.max_pixels=9999").out, "data.max_pixels");
    const char *windows = succeeds("runner predict finished.safetensors ramps/a/1.ramp --json "
                                   "data.clip_readers=ramp" BACKEND)
                              .out;

    /* The reader measures three seconds, and the model's clips last three eighths of one. */
    assert_near(occurrences(windows, "\n"), 8, 0);
    assert_near(number(parse_json(strstr(windows, "\n")), "end"), 0.75, 0);
}

typedef struct answers {
    const json_t *got, *due;
} answers;

/* The program's answer for a picture, and the one that a job has stored first. */
static answers ask(const char *job, const char *stored, const char *flag)
{
    const json_t *due = parse_json(read_file(text("%s/%s.jsonl", job, stored)));
    const result said =
        succeeds("cd %s && ../a.out finished.safetensors %s %s", job, string(due, "path"), flag);

    return (answers){parse_json(said.out), due};
}

static void assert_same_field(answers both, const char *key)
{
    assert_covers(json_object_get(both.got, key), json_object_get(both.due, key), TOLERANCE);
}

/* `key` is the stored object that has a number for each label. */
static void assert_same_scores(answers both, const char *key)
{
    const json_t *top = json_object_get(both.got, "top"), *due = json_object_get(both.due, key);
    json_t *by_label = parse_json("{}"), *guess;
    size_t i;

    json_array_foreach(top, i, guess)
        json_object_set(by_label, string(guess, "label"), json_object_get(guess, "score"));
    assert_covers(by_label, due, TOLERANCE);
}

Test(abi_1_1, a_program_gets_fields_tags_numbers_and_features)
{
    enter_job(V1_1, ".");
    succeeds(PROGRAM(V1_1) " -lm");
    const answers class = ask("probe", "predict", ""), tags = ask("tags", "predict", ""),
                  numbers = ask("numbers", "predict", "");

    assert_same_field(class, "top");
    assert_same_field((answers){json_object_get(class.got, "fields"), class.due}, "similarity");
    assert_same(string(class.got, "known"),
                json_is_true(json_object_get(class.due, "known")) ? "1" : "0");
    assert_covers(class.got, parse_json("{\"task\": 0, \"count\": 1, \"features\": []}"), 0);
    assert_same_field(ask("probe", "predict-tta", "tta"), "top");
    assert_same_field(ask("probe", "features", "features"), "features");
    assert_same_scores(tags, "scores");
    assert_near(number(tags.got, "task"), 1, 0);
    assert_near(number(tags.got, "count"),
                (double)json_array_size(json_object_get(tags.due, "labels")), 0);
    assert_same_scores(numbers, "values");
    assert_covers(numbers.got, parse_json("{\"task\": 2, \"count\": 2, \"known\": \"nan\"}"), 0);
}

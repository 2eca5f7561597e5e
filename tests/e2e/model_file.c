/* The model that a run leaves, and the commands that take one. */
#include "pictures.h"
#include "runs.h"

SUITE(model_file);

#define TRAIN "runner train tiny.ini run.dir=run "
#define PHOTOS TRAIN "data.train=train data.val=val data.size=8 "

static void write_sets(void)
{
    write_photos("train", "abc", 8, 1);
    write_photos("val", "abc", 4, 2);
}

static json_t *inspected(const char *model)
{
    return parse_json(succeeds("runner inspect --json %s", model).out);
}

Test(model_file, holds_the_model_and_no_path_name_or_optimizer_state)
{
    write_sets();
    succeeds("echo junk >train/a/secret.png; " PHOTOS "data.on_error=skip train.optimizer=adamw "
             "hook.ema.enabled=yes hook.tta.flip=yes");
    succeeds("grep -qa secret run/last.safetensors");
    exits(1, "grep -a -e secret -e \"$PWD\" -e optimizer -e live/ -e hook/ run/model.safetensors");
    assert_near(checkpoint_difference("run/model.safetensors", "run/best.safetensors", true), 0, 0);
    assert_same(string(inspected("run/model.safetensors"), "kind"), "model");
    assert_has(succeeds("runner inspect run").out, "the average");
    assert_has(succeeds("runner inspect run/last.safetensors").out, "the average");
    assert_has(succeeds("runner predict run val/a/0.png --tta --json").out, "\"views\": 2");
}

Test(model_file, every_command_takes_it_an_export_a_checkpoint_or_the_folder)
{
    const char *models[] = {"run/model.safetensors", "run", "run/", "out.safetensors",
                            "again.safetensors"};

    write_sets();
    succeeds(PHOTOS "data.mean=90 data.resize=stretch && runner export run out.safetensors && "
                    "runner export out.safetensors again.safetensors && "
                    "runner export run/best.safetensors best.onnx");
    succeeds("cc -I$SOURCE/include $BUILD_CFLAGS $SOURCE/examples/classify.c -L$BUILD/.libs "
             "-lrunner -Wl,-rpath,$BUILD/.libs -o classify");
    const char *answers = succeeds("runner predict run/best.safetensors val --json").out;
    const char *scores = succeeds("runner test run/best.safetensors val --json").out;
    const char *embedded = succeeds("./classify run/best.safetensors val/b/1.png").out;

    for (size_t i = 0; i < COUNT(models); i++) {
        assert_same(succeeds("runner predict %s val --json", models[i]).out, answers);
        assert_same(succeeds("runner test %s val --json", models[i]).out, scores);
        assert_same(succeeds("./classify %s val/b/1.png", models[i]).out, embedded);
        cr_assert_eq(json_array_size(json_object_get(inspected(models[i]), "classes")), 3);
        succeeds("runner export %s this.onnx && cmp this.onnx best.onnx", models[i]);
    }
    const json_t *stored = json_object_get(inspected("run"), "scores");

    assert_near(number(parse_json(scores), "loss"), number(stored, "loss"), 1e-5);
    assert_near(number(parse_json(succeeds("runner test run --json").out), "loss"),
                number(stored, "loss"), 1e-5);
    succeeds("runner export run changed.safetensors data.mean=3");
    cr_assert(!json_object_get(inspected("changed.safetensors"), "scores"));
    fails(2, "not a run folder", "runner predict val val");
    fails(1, "ONNX is for other programs", "runner predict best.onnx val");
    fails(1, "convert it with",
          "printf 'PK\\3\\4 and more' >a.pth; " PHOTOS "run.dir=b model.init=a.pth");
}

Test(model_file, is_the_best_checkpoint_or_without_validation_the_last)
{
    const char *job = TRAIN "train.epochs=3 hook.script.scores=0.1,0.9,0.5 ";

    assert_has(succeeds("%s hook.best_checkpoint.monitor=score", job).err, "from step 14 of 21");
    assert_near(checkpoint_difference("run/model.safetensors", "run/epoch_2.safetensors", true), 0,
                0);
    succeeds("%s run.dir=b data.val=", job);
    assert_near(checkpoint_difference("b/model.safetensors", "b/last.safetensors", true), 0, 0);
    fails(2, "is the name of the model", "%s run.dir=c hook.best_checkpoint.name=model", job);
}

Test(model_file, is_the_same_after_a_resume_and_in_any_folder)
{
    exits(75, TRAIN "hook.sabotage.action=term hook.sabotage.at=9");
    cr_assert(!exists("run/model.safetensors"));
    succeeds(TRAIN "--resume && " TRAIN "run.dir=whole && cmp run/model.* whole/model.*");
    succeeds("rm run/model.*; " TRAIN "--resume && cmp run/model.* whole/model.*");
}

Test(model_file, a_folder_that_has_trained_on_since_stands_for_its_checkpoints)
{
    const char *job = TRAIN "data.val= --resume ";

    succeeds("%s", job);
    exits(75, "%s train.epochs=9 hook.sabotage.action=term hook.sabotage.at=20", job);
    assert_near(number(inspected("run/model.safetensors"), "iter"), 14, 0);
    assert_near(number(inspected("run"), "iter"), 20, 0);
    succeeds(TRAIN "run.dir=other && cp other/best.safetensors run");
    assert_near(number(inspected("run"), "iter"), 20, 0);
}

Test(model_file, a_folder_whose_best_checkpoint_is_deleted_still_stands_for_those_weights)
{
    const char *job =
        TRAIN "--resume hook.script.scores=0.9,0.1,0.1 hook.best_checkpoint.monitor=score";

    succeeds("%s && rm run/best.*", job);
    exits(75, "%s train.epochs=3 hook.sabotage.action=term hook.sabotage.at=17", job);
    assert_near(number(inspected("run"), "iter"), 7, 0);
}

Test(model_file, a_run_starts_with_its_classes_and_ends_with_a_summary)
{
    write_sets();
    char *said = text("%s", succeeds("rm train/b/0.png; " PHOTOS).err);
    const json_t *scores = json_object_get(inspected("run"), "scores");
    char *summary = strstr(said, "\nscore ");

    assert_has(said, "3 classes: a (8), b (7), c (8)\n");
    cr_assert(summary, "%s", said);
    assert_has(summary, text("top1 %.4f", number(scores, "top1")));
    assert_has(summary, "\nmodel   run/model.safetensors\n");
    assert_has(summary, "\nreport  run/report.html\n");
    assert_has(summary, "\nnext    runner predict run ");
    for (const char *line; (line = strsep(&summary, "\n"));)
        cr_assert_leq(strlen(line), 80);
}

Test(model_file, test_and_init_heed_an_exports_classes_preprocessing_and_layers)
{
    const char *test = "runner test run/config.ini --json --weights out.safetensors";

    write_sets();
    succeeds(PHOTOS "&& runner export run out.safetensors");
    assert_same(succeeds("%s data.classes=c,b,a", test).out, succeeds("%s", test).out);
    assert_has(succeeds("%s data.mean=3", test).err, "data.mean is not what");
    fails(2, "the model changed at model.backbone.relu1", "%s model.backbone.relu1=none", test);
    fails(2, "the model changed at model.backbone.relu1",
          "%s --weights run/last.safetensors model.backbone.relu1=none", test);
    const char *said = succeeds("mv train/c train/d; " PHOTOS "run.dir=next data.val= data.std=9 "
                                "model.init=out.safetensors")
                           .err;

    assert_has(said, "reset for the new classes");
    assert_has(said, "data.std is not what");
}

Test(model_file, a_later_format_is_refused)
{
    succeeds(TRAIN);
    edit_checkpoint("run/model.safetensors", "format\\\":1", "format\\\":2");
    fails(2, "has model format 2", "runner predict run/model.safetensors val-images-idx3-ubyte");
}

Test(model_file, an_answer_that_is_not_finite_is_a_failure)
{
    write_sets();
    succeeds(PHOTOS);
    const result done = exits(1, "runner predict run val/a/0.png data.std=1e-300");

    assert_has(done.err, "val/a/0.png: the model's answer is not finite");
    assert_same(done.out, "");
    fails(1, "not finite", "runner test run val data.std=1e-300");
}

/* Using a published model: as it is, as the start of a run, and back in its own library. */
#include "repositories.h"

TestSuite(published, .init = enter_offline, .fini = leave_sandbox, .timeout = 300);

#define TRAIN "runner train job.ini "
#define ATTENTION "encoder.layer.0.attention.attention."

static json_t *answer_of(const char *model)
{
    return parse_json(succeeds("runner predict %s set/a/0.png --json --features", model).out);
}

static const char *classes_of(const char *model)
{
    const json_t *summary = parse_json(succeeds("runner inspect %s --json", model).out);
    const json_t *classes = json_object_get(summary, "classes");

    return text("%s|%s|%s", json_string_value(json_array_get(classes, 0)),
                json_string_value(json_array_get(classes, 1)),
                json_string_value(json_array_get(classes, json_array_size(classes) - 1)));
}

Test(published, a_repository_is_a_model_in_every_command)
{
    write_vit();
    publish("vit", "acme", "vit");
    assert_same(classes_of("hf://acme/vit"), "cat|crane|crane (2)");
    cr_assert(json_equal(answer_of("vit"), answer_of("hf://acme/vit")));
    succeeds("mkdir scored; cp -r set/a scored/cat; runner export vit vit.onnx");
    assert_has(succeeds("runner test vit scored --json").out, "\"top1\"");
    fails(1, "config.json, model.safetensors", "runner predict hf://acme/other set/a");
}

Test(published, the_c_api_opens_a_folder_and_never_downloads)
{
    write_vit();
    publish("vit", "acme", "vit");
    succeeds("cc $BUILD_CFLAGS $SOURCE/examples/classify.c -o classify "
             "$(PKG_CONFIG_PATH=$BUILD pkg-config --cflags --libs runner)");
    assert_has(succeeds("./classify vit set/a/0.png").out, string(answer_of("vit"), "label"));
    assert_has(shell("./classify hf://acme/vit set/a/0.png").err, "never uses the network");
}

Test(published, the_features_are_what_the_head_reads)
{
    write_vit();
    const json_t *answer = answer_of("vit"), *features = json_object_get(answer, "features");
    const float *weight = read_tensor("vit/model.safetensors", "classifier.weight").values;
    const float *bias = read_tensor("vit/model.safetensors", "classifier.bias").values;
    double most = 0, sum = 0;

    cr_assert_eq(json_array_size(features), 8);
    for (int class = 0; class < 3; class ++) {
        double logit = bias[class];

        for (int i = 0; i < 8; i++)
            logit += weight[8 * class + i] * json_number_value(json_array_get(features, i));
        most = fmax(most, exp(logit));
        sum += exp(logit);
    }
    assert_near(number(answer, "score"), most / sum, 1e-6);
}

/* Its classifier reads the class token, which is the pooled output, and the mean of the patches. */
Test(published, a_model_without_a_head_gives_features_alone)
{
    write_dinov2();
    const json_t *answer = answer_of("dinov2"), *pooled = json_object_get(answer, "features");

    cr_assert(json_array_size(pooled) == 8 && !json_object_get(answer, "label"));
    fails(2, "has no head", "runner predict dinov2 set/a");
    fails(2, "has no head", "runner test dinov2 set");
    succeeds(TRAIN "model.pretrained=dinov2 train.lr=0 run.dir=run");
    const json_t *read = json_object_get(answer_of("run"), "features");

    cr_assert_eq(json_array_size(read), 16);
    for (size_t i = 0; i < 8; i++)
        assert_near(json_number_value(json_array_get(read, i)),
                    json_number_value(json_array_get(pooled, i)), 1e-6);
    succeeds("runner export dinov2 copy/");
    assert_same(tensors_in("copy/model.safetensors"), tensors_in("dinov2/model.safetensors"));
    cr_assert(json_equal(answer_of("copy"), answer));
}

Test(published, only_timms_own_imagenet_models_borrow_their_labels)
{
    json_t *labels = parse_json("{}");

    for (int i = 0; i < 1000; i++)
        json_object_set_new(labels, text("%d", i), json_sprintf("thing %d", i));
    write_pebble(1000);
    publish("pebble", "timm", "pebble.in1k");
    publish("pebble", "acme", "pebble.in1k");
    assert_has(succeeds("runner inspect hf://timm/pebble.in1k").err,
               "their numbers stand for them");
    succeeds("mkdir lender");
    json_t *config = parse_json("{}");

    json_object_set(config, "id2label", labels);
    json_dump_file(config, "lender/config.json", 0);
    publish("lender", "microsoft", "resnet-50");
    assert_same(classes_of("hf://timm/pebble.in1k"), "thing 0|thing 1|thing 999");
    assert_same(classes_of("hf://acme/pebble.in1k"), "0|1|999");
    write_pebble(3);
    change_json("pebble/config.json", "{'label_names': ['x', 'y', 'z']}");
    assert_same(classes_of("pebble"), "x|y|z");
}

Test(published, a_resume_and_the_model_do_without_the_repository)
{
    write_dinov2();
    publish("dinov2", "acme", "dino");
    for (const char *const *name = (const char *[]){"hf://acme/dino", "dinov2", NULL}; *name;
         name++) {
        const char *job = text("job.ini model.pretrained=%s", *name);

        succeeds("rm -rf whole run; runner train %s run.dir=whole train.iters=4", job);
        succeeds("runner train %s run.dir=run && rm -r %s", job, **name == 'h' ? "cache" : *name);
        succeeds("runner train %s run.dir=run train.iters=3 --resume", job);
        succeeds("runner train run/config.ini train.iters=4 --resume");
        assert_near(checkpoint_difference("run/last.safetensors", "whole/last.safetensors", false),
                    0, 0);
        succeeds("runner test %s data.test=set --weights run/model.safetensors", job);
        succeeds("runner export run again/ && runner predict run/model.safetensors set/a");
        exits(1, "grep -q -e acme -e \"$PWD\" run/model.safetensors");
    }
}

Test(published, an_export_has_its_librarys_names_and_is_still_a_model)
{
    const char *pieces[] = {"query", "key", "value"};

    write_vit();
    assert_has(succeeds(TRAIN "model.pretrained=vit run.dir=run").err, "new classes: head.weight");
    succeeds("runner export run weights.safetensors && runner export run tuned/");
    assert_same(tensors_in("weights.safetensors"), tensors_in("vit/model.safetensors"));
    const floats joined = read_tensor("run/model.safetensors", "blocks.0.attn.qkv.weight");

    for (size_t i = 0; i < COUNT(pieces); i++) {
        const char *name = text("vit." ATTENTION "%s.weight", pieces[i]);
        const floats piece = {joined.values + 64 * i, 64};

        assert_near(largest_difference(piece, read_tensor("weights.safetensors", name)), 0, 0);
        assert_near(largest_difference(piece, read_tensor("vit/model.safetensors", name)), 0, 0.05);
    }
    cr_assert(json_equal(answer_of("weights.safetensors"), answer_of("run")));
    cr_assert(json_equal(answer_of("tuned"), answer_of("run")));
}

Test(published, an_exported_folder_replaces_only_another_and_never_lies)
{
    write_pebble(3);
    succeeds(TRAIN "model.pretrained=pebble run.dir=run data.size=12");
    succeeds("runner export run tuned/ && runner export run tuned/");
    cr_assert(json_equal(answer_of("tuned"), answer_of("run")));
    fails(2, "is not an earlier export", "runner export run pebble/");
    fails(2, "is not an earlier export", "runner export run set/");
    fails(2, "the layer 'stem' is not that of 'pebble' in timm",
          "runner export run other/ 'model.backbone.stem=conv out=4 kernel=3 stride=2'");
    fails(2, "cannot crop", "runner export run other/ data.resize=pad");
    fails(2, "model.pretrained",
          "runner train tiny.ini run.dir=own run.backend=cpu && runner export own other/");
    cr_assert(!exists("other"));
}

Test(published, a_run_gets_a_rate_that_suits_the_family)
{
    const char *cases[][3] = {
        {"", "adamw", "2e-05"},
        {"model.freeze=backbone", "adamw", "0.001"},
        {"train.momentum=0.8", "sgd", "0.0002"},
        {"train.optimizer=SGD model.freeze=backbone", "sgd", "0.01"},
        {"train.lr=1e-4", "adamw", "0.0001"},
    };

    write_dinov2();
    write_file("bare.ini", "[model]\npretrained = dinov2\n");
    for (size_t i = 0; i < COUNT(cases); i++) {
        const result shown = succeeds("runner config bare.ini %s", cases[i][0]);

        assert_has(shown.out, text("\noptimizer = %s\n", cases[i][1]));
        assert_near(number_after(shown.out, "\nlr = "), number_after(text("=%s", cases[i][2]), "="),
                    0);
        assert_same(shown.err, "");
    }
    assert_has(succeeds("runner config bare.ini train.lr=0.01").err, "may undo what");
}

Test(published, a_head_for_as_many_unnamed_classes_starts_afresh)
{
    write_pebble((int)number_after(succeeds("echo =$(ls set | wc -l)").out, "="));
    assert_has(succeeds(TRAIN "model.pretrained=pebble").err, "reset for the new classes");
}

Test(published, a_name_without_its_scheme_gets_a_hint)
{
    const char *names[] = {"https://huggingface.co/acme/vit", "hf-hub:acme/vit", "acme/vit"};

    write_vit();
    for (size_t i = 0; i < COUNT(names); i++)
        assert_has(shell("runner predict %s set/a", names[i]).err, "write hf://acme/vit");
    assert_has(shell(TRAIN "model.pretrained=vit model.init=hf://acme/vit").err,
               "model.init: hf://acme/vit: it is not in the cache");
}

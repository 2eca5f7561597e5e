/* `runner train DATA`: the probe, its fine-tuning, and `known`. */
#include "auto.h"

#include "../pretrained/repositories.h"

#define BACKBONE \
    "[model.backbone]\n" \
    "stem = conv out=8 kernel=3 pad=1 init=kaiming\n" \
    "layer1 = stage width=8 blocks=4\n" \
    "[model.cls_head]\n" \
    "pool = avgpool\n" \
    "flat = flatten\n"

void enter_auto(void)
{
    const char *backend = getenv("RUNNER_TEST_BACKEND");

    enter_offline();
    write_photos("photos", "abc", 20, 1);
    write_file("net.ini", BACKBONE "fc = linear out=classes\n[data]\ntrain = photos\nsize = "
                                   "12\n[train]\niters = 20\nbatch = 8\nlr = 0\n");
    succeeds("runner train net.ini run.dir=net run.threads=1 hook.report.enabled=no "
             "hook.checkpoint.enabled=no");
    /* The recipe's own section must come after the network's. */
    write_file("backbone.ini", BACKBONE);
    write_file("small.ini",
               text("[config]\nbase = backbone.ini, runner://auto.ini\n"
                    "[model]\npretrained =\npretrained_head = yes\ninit = net/model.safetensors\n"
                    "[data]\ntrain = photos\nsize = 12\nsize_step = 1\n[train]\nlr = 0.01\n"
                    "[run]\nthreads = 1\nbackend = %s\n",
                    backend ? backend : "cpu"));
}

TestSuite(automatic, .init = enter_auto, .fini = leave_sandbox, .timeout = 300);

#define TRAIN "runner train small.ini "

static json_t *scores_of(const char *run)
{
    return json_object_get(parse_json(succeeds("runner inspect %s --json", run).out), "scores");
}

static void write_stripes(const char *path)
{
    const picture stripes = plain_picture(12, 12, 0, 0, 0);

    for (int y = 0; y < 12; y += 2)
        memset(pixel(stripes, y, 0), 255, 36);
    write_picture(path, stripes);
}

Test(automatic, a_folder_or_a_list_stands_for_the_recipe)
{
    write_dinov2();
    succeeds("(echo file,label; ls photos/*/* | sed 's|photos/\\(.\\).*|&,\\1|') >photos.csv; cp "
             "tiny.ini tiny.txt");
    const result run =
        succeeds("runner train photos/ model.pretrained=dinov2 data.size=8 data.size_step=4");

    assert_has(run.out, "/runs/photos-");
    assert_has(run.err, "cross-validated on the 60 training samples");
    assert_lacks(run.err, "warning");
    assert_has(
        succeeds("runner train photos.csv model.pretrained=dinov2 data.size=8 data.size_step=4")
            .err,
        "0 computed, 60 from the cache");
    succeeds("runner plan photos model.pretrained=dinov2 data.size=8 data.size_step=4");
    assert_lacks(succeeds("runner config tiny.txt").out, "probe");
    fails(1, "hf://facebook/dinov2-small", "runner train photos");
}

Test(automatic, the_model_answers_as_it_was_validated_and_its_folder_is_small)
{
    write_photos("val", "abc", 10, 2);
    assert_lacks(succeeds(TRAIN "run.dir=run data.val=val").err, "warning");
    const json_t *scores = scores_of("run");

    cr_assert_geq(number(scores, "top1"), 0.95);
    cr_assert_geq(number(scores, "cv_top1"), 0.95);
    assert_near(
        number(parse_json(succeeds("runner test run/model.safetensors val --json").out), "loss"),
        number(scores, "loss"), 1e-6);
    assert_same(succeeds("cd run; ls *.safetensors").out, "last.safetensors\nmodel.safetensors\n");
    assert_lacks(tensors_in("run/last.safetensors"), "optimizer/");
    succeeds("runner export run run.onnx; runner export run weights.safetensors");
    assert_has(succeeds("runner predict weights.safetensors val/a/0.png --json").out, "\"known\"");
    /* The validation set decides nothing. */
    succeeds(TRAIN "run.dir=blind");
    cr_assert_eq(checkpoint_difference("blind/model.safetensors", "run/model.safetensors", false),
                 0);
}

Test(automatic, labels_that_say_nothing_get_a_score_near_chance_even_with_copies)
{
    for (int i = 0; i < 80; i++)
        write_picture(text("noise/%c/%d.png", "ab"[i % 2], i), noise_picture(12, 12, 3, i));
    succeeds("for f in noise/*/*; do cp $f ${f%%.png}-copy.png; done");
    for (int i = 0; i < 80; i++) {
        const picture again = noise_picture(12, 12, 3, i);

        *pixel(again, 3, 3) ^= 4;
        write_picture(text("noise/%c/%d-again.png", "ab"[i % 2], i), again);
    }
    assert_has(succeeds(TRAIN "run.dir=run data.train=noise").err, "count only once: 160");
    assert_near(number(scores_of("run"), "cv_samples"), 80, 0);
    assert_near(number(scores_of("run"), "cv_top1"), 0.5, 0.15);
    cr_assert_lt(
        number(parse_json(succeeds("runner predict run noise/a/0.png --json").out), "score"), 0.75);
}

Test(automatic, a_named_group_stays_in_one_fold)
{
    /* Each group has a weave of its own, and the labels say nothing of it. */
    for (int i = 0; i < 200; i++) {
        const picture scene = noise_picture(12, 12, 3, i / 10),
                      shot = plain_picture(12, 12, 0, 0, 0);

        for (int at = 0; at < 12 * 12; at++)
            memcpy(pixel(shot, at / 12, at % 12), pixel(scene, at / 12 % 2, (at + i) % 2), 3);
        *pixel(shot, i % 10, 5) ^= 128;
        write_picture(text("shots/%c/g%d_%d.png", "ab"[i / 10 % 2], i / 10, i), shot);
    }
    succeeds(TRAIN "run.dir=leaky data.train=shots");
    succeeds(TRAIN "run.dir=run data.train=shots 'data.group_pattern=g([0-9]+)_' train.epochs=1");
    cr_assert_gt(number(scores_of("leaky"), "cv_top1"), 0.9);
    cr_assert_lt(number(scores_of("run"), "cv_top1"), 0.75);
}

Test(automatic, what_would_spoil_the_model_is_named)
{
    fails(2, "such as ema", TRAIN "run.dir=averaged hook.ema.enabled=yes train.epochs=1");
    succeeds("cp photos/a/3.png photos/b/twin.png");
    assert_has(succeeds(TRAIN "run.dir=run").err, "twin.png is a copy of ");
}

Test(automatic, a_trained_network_knows_its_validation_samples)
{
    write_photos("val", "abc", 4, 2);
    write_stripes("val/a/odd.png");
    write_stripes("val/b/odd.png");
    succeeds(TRAIN "run.dir=fitted data.val=val");
    succeeds(TRAIN "run.dir=tuned data.val=val train.epochs=1");
    cr_assert_eq(json_array_size(records("tuned/metrics.jsonl", "val")), 1);
    assert_has(succeeds("runner predict fitted val --json").out, "\"known\": false");
    assert_lacks(succeeds("runner predict tuned val --json").out, "\"known\": false");
}

Test(automatic, stray_training_photos_do_not_make_other_things_known)
{
    write_stripes("photos/a/stray.png");
    write_picture("photos/b/stray.png", noise_picture(12, 12, 3, 1));
    write_picture("noise.png", noise_picture(12, 12, 3, 2));
    write_photos("val", "abc", 4, 2);
    succeeds(TRAIN "run.dir=run");
    assert_lacks(succeeds("runner predict run noise.png photos/*/stray.png --json").out,
                 "\"known\": true");
    cr_assert_geq(occurrences(succeeds("runner predict run val --json").out, "\"known\": true"),
                  10);
    assert_has(read_file("run/log.txt"), "known from a similarity of ");
    fails(2, "was set in training for keep = 0.96", "runner predict run val hook.known.keep=0.8");
}

Test(automatic, an_export_leaves_out_known)
{
    succeeds(TRAIN "run.dir=run");
    succeeds("runner export run run.onnx && runner export run weights.safetensors");
    succeeds("runner export run plain.onnx hook.known.enabled=no && cmp run.onnx plain.onnx");
}

Test(automatic, a_rare_class_is_named_and_a_wrong_label_heads_the_suspects)
{
    write_photos("val", "abc", 10, 2);
    succeeds("rm photos/c/?[0-9].png photos/c/[3-9].png; mv photos/a/7.png photos/b/stray.png");
    succeeds(TRAIN "run.dir=run data.val=val");
    cr_assert_geq(number(scores_of("run"), "mean_recall"), 0.9);
    assert_has(succeeds("sed -n 2p run/suspects.csv").out, "stray.png");
}

Test(automatic, the_smallest_sets_train)
{
    write_photos("val", "abc", 1, 2);
    for (int each = 1; each <= 3; each++) {
        write_photos(text("few%d", each), "abc", each, 1);
        const result run =
            succeeds(TRAIN "run.dir=run%d data.train=few%d data.val=val train.epochs=%s", each,
                     each, each == 2 ? "1" : "");

        cr_assert_eq(strstr(run.err, "a single sample") != NULL, each == 1);
        assert_near(number(scores_of(text("run%d", each)), "top1"), 1, 0);
    }
    cr_assert_lt(
        number(parse_json(succeeds("runner predict run3 val/a/0.png --json").out), "score"), 0.99);
    assert_lacks(succeeds("runner predict run1 val/a/0.png --json").out, "known");
}

Test(automatic, known_tells_its_own_kind_from_another_in_predict_and_the_c_api)
{
    write_photos("val", "abc", 20, 2);
    write_stripes("stripes.png");
    succeeds(TRAIN "run.dir=run");
    cr_assert_geq(occurrences(succeeds("runner predict run val --json").out, "\"known\": true"),
                  51);
    assert_has(succeeds("runner predict run stripes.png --json").out, "\"known\": false");
    assert_has(succeeds("runner predict run stripes.png --csv").out, "rank,known,similarity\n");
    assert_has(succeeds("runner predict run stripes.png --json --tta hook.tta.flip=yes").out,
               "\"known\": false");
    /* One centre for each class of 20, and nothing of any one sample. */
    assert_has(tensors_in("run/model.safetensors"), "hook/known/centres");
    assert_lacks(tensors_in("run/model.safetensors"), "hook/probe");
    cr_assert_eq(read_tensor("run/model.safetensors", "hook/known/centres").count, 3 * 8);
    succeeds("cc -I$SOURCE/include $BUILD_CFLAGS $SOURCE/examples/classify.c -L$BUILD/.libs "
             "-lrunner -Wl,-rpath,$BUILD/.libs -o classify");
    assert_has(succeeds("./classify run stripes.png").out, "unlike the training data");
    assert_lacks(succeeds("./classify run photos/a/0.png").out, "unlike");
}

Test(automatic, a_second_run_computes_only_what_is_new_and_gives_the_same_bits)
{
    succeeds(TRAIN "run.dir=first");
    write_photos("photos", "d", 5, 3);
    succeeds("mv photos/a/3.png photos/b/moved.png");
    assert_has(succeeds(TRAIN "run.dir=warm").err, "5 computed, 60 from the cache");
    assert_has(succeeds("RUNNER_CACHE_GIB=0 " TRAIN "run.dir=cold").err, "65 computed");
    cr_assert_eq(checkpoint_difference("warm/model.safetensors", "cold/model.safetensors", false),
                 0);
}

Test(automatic, a_signal_at_any_stage_changes_nothing)
{
    const char *stages[] = {"hook.passer.signal_at=0", "hook.passer.signal_at=4",
                            "hook.passer.signal_at=3", "hook.passer.signal_at=15"};

    succeeds(TRAIN "run.dir=plain");
    exits(75, TRAIN "run.dir=stopped %s", stages[0]);
    fails(2, "stopped", "runner predict stopped photos/a/0.png");
    succeeds(TRAIN "run.dir=stopped --resume");
    cr_assert_eq(
        checkpoint_difference("stopped/model.safetensors", "plain/model.safetensors", false), 0);
    succeeds(TRAIN "run.dir=tuned train.epochs=1");
    for (size_t i = 1; i < COUNT(stages); i++) {
        exits(75, TRAIN "run.dir=broken%zu train.epochs=1 %s", i, stages[i]);
        succeeds(TRAIN "run.dir=broken%zu train.epochs=1 --resume", i);
        cr_assert_eq(checkpoint_difference(text("broken%zu/last.safetensors", i),
                                           "tuned/last.safetensors", false),
                     0);
    }
    fails(2, "train.epochs cannot change", TRAIN "run.dir=tuned train.epochs=2 --resume");
    succeeds(TRAIN "run.dir=plain train.epochs=1 --resume");
    cr_assert_eq(checkpoint_difference("plain/model.safetensors", "tuned/model.safetensors", false),
                 0);
}

Test(automatic, two_ranks_fit_the_head_that_one_does)
{
    needs_mpi();
    succeeds(MPIRUN "-n 2 " TRAIN "run.dir=two");
    succeeds("RUNNER_CACHE_GIB=0 " TRAIN "run.dir=one");
    cr_assert_eq(checkpoint_difference("two/model.safetensors", "one/model.safetensors", false), 0);
    succeeds(MPIRUN "-n 2 " TRAIN "run.dir=tuned train.epochs=1");
    cr_assert_geq(number(scores_of("tuned"), "cv_top1"), 0.95);
}

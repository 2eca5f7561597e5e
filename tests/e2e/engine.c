/* Layers, the loss and the optimizers. */
#include "clips.h"

SUITE(engine);

static void write_model(const char *layers)
{
    write_file(
        "model.ini",
        text("[config]\nbase = tiny.ini\n[model.backbone]\nconv1 = conv out=4 kernel=3 pad=1\n"
             "bn1 = none\nrelu1 = none\npool1 = none\n%s\n",
             layers));
}

static double nudged_loss(const char *weight, double distance, const char *overrides, double *slope)
{
    const char *log = succeeds("runner train model.ini train.iters=1 train.batch=4 data.val= "
                               "hook.nudge.weight=%s hook.nudge.distance=%g %s",
                               weight, distance, overrides)
                          .err;

    *slope = number_after(log, "slope=");
    return number_after(log, "nudged_loss=");
}

/* The loss a little way to each side of the weights gives the slope that the gradient claims. The
 * interval shrinks until no kink of a ReLU or a maximum lies within it. */
static void check_gradient(const char *weight, const char *overrides)
{
    const double distances[] = {1e-3, 3e-4, 1e-4, 3e-5, 1e-5};
    double slope, unused, measured = NAN;

    nudged_loss(weight, 0, overrides, &slope);
    const double tolerance = 0.01 * fabs(slope);

    for (size_t i = 0; i < COUNT(distances) && !(fabs(measured - slope) < tolerance); i++)
        measured = (nudged_loss(weight, distances[i], overrides, &unused) -
                    nudged_loss(weight, -distances[i], overrides, &unused)) /
                   (2 * distances[i]);
    cr_expect(fabs(measured - slope) < tolerance, "%s %s: measured %g, computed %g in\n%s", weight,
              overrides, measured, slope, read_file("model.ini"));
}

/* conv1 lies below each layer, so its gradient checks that layer's input gradient. */
#define GRADIENT_TEST(name, layers, ...) \
    Test(engine, gradient_of_##name) \
    { \
        const char *weights[] = {"conv1.weight", __VA_ARGS__}; \
        write_model(layers); \
        for (size_t i = 0; i < COUNT(weights); i++) \
            check_gradient(weights[i], ""); \
    }

GRADIENT_TEST(linear, "", "conv1.bias", "fc.weight", "fc.bias")
GRADIENT_TEST(conv, "x = conv out=5 kernel=3 pad=1", "x.weight", "x.bias")
GRADIENT_TEST(strided_conv, "x = conv out=3 kernel=3x2 stride=2x1 pad=1x0", "x.weight", "x.bias")
GRADIENT_TEST(grouped_conv, "x = conv out=6 kernel=3 groups=2", "x.weight", "x.bias")
GRADIENT_TEST(batchnorm, "x = batchnorm", "x.weight", "x.bias")
GRADIENT_TEST(relu, "x = relu", "conv1.bias")
GRADIENT_TEST(maxpool, "x = maxpool kernel=3 stride=2 pad=1", "conv1.bias")
GRADIENT_TEST(avgpool, "x = avgpool kernel=3 stride=2 pad=1", "conv1.bias")
GRADIENT_TEST(global_pooling, "x = avgpool", "conv1.bias")
GRADIENT_TEST(dropout, "x = dropout rate=0.4", "conv1.bias")
GRADIENT_TEST(add, "x = conv out=4 kernel=1\ny = add with=conv1\nz = add with=y", "x.weight")
GRADIENT_TEST(fused_pooling, "x = batchnorm\ny = relu\nz = maxpool kernel=2", "x.weight", "x.bias")
GRADIENT_TEST(stage, "x = stage width=3 blocks=2 stride=2", "x.0.downsample.0.weight",
              "x.1.bn2.weight")

#define CLIPS "data.train=clips data.frames=3 data.size=6 data.clip_readers= "
#define PER_FRAME "'model.cls_head.flat=flatten per_frame=yes' model.cls_head.consensus=consensus "

static void write_clips(void)
{
    for (int clip = 0; clip < 4; clip++)
        write_frames(text("clips/%d/%d", clip % 2, clip), 3, 6, 6, clip);
}

Test(engine, gradients_of_the_video_layers)
{
    const char *cases[][3] = {
        {"x = shift div=4\ny = add with=conv1", "conv1.bias", CLIPS},
        {"x = conv out=3 kernel=3x3x3 stride=2 pad=1", "x.weight", CLIPS},
        {"x = maxpool kernel=2x2x2 stride=1x2x2", "conv1.bias", CLIPS},
        {"x = stage width=3 blocks=1 stride=2 block=basic3d", "x.0.conv1.0.weight", CLIPS},
        {"x = stage width=4 blocks=1 shift=4\ny = avgpool per_frame=yes", "fc.weight",
         CLIPS PER_FRAME},
    };

    write_clips();
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_model(cases[i][0]);
        check_gradient("conv1.weight", cases[i][2]);
        check_gradient(cases[i][1], cases[i][2]);
    }
}

Test(engine, a_shifted_model_starts_from_image_weights)
{
    write_clips();
    write_model("x = stage width=4 blocks=2\ny = avgpool");
    succeeds("runner train model.ini run.dir=images train.iters=1 data.channels=3");
    write_model("x = stage width=4 blocks=2 shift=4\ny = avgpool per_frame=yes");
    assert_has(succeeds("runner train model.ini data.val= train.iters=1 " CLIPS PER_FRAME
                        "model.init=images/last.safetensors")
                   .err,
               "loaded 22 tensors");
}

/* The shift leaves zeros in the first frame's last channels, and in the last frame's first ones.
 * Weights that start at zero stay so only where their input is zero. */
Test(engine, rows_of_frames_are_flattened_one_after_another)
{
    write_clips();
    write_model("x = avgpool per_frame=yes\ny = flatten per_frame=yes\nz = shift div=2");
    succeeds("runner train model.ini data.val= train.iters=1 run.dir=run " CLIPS
             "'model.cls_head.fc=linear out=classes init=zeros'");
    const floats weights = read_tensor("run/last.safetensors", "fc.weight");

    for (int i = 0; i < 3 * 4; i++)
        cr_assert_eq(weights.values[i] == 0, i / 2 == 1 || i / 2 == 4, "input %d", i);
}

#define PLAN "runner plan model.ini data.train= data.val= data.classes=3 data.size=8 "

Test(engine, sizes_that_would_overflow_are_refused)
{
    const char *cases[][3] = {
        {"x = conv out=268435456 kernel=1\ny = conv out=1 kernel=4096x4096x4096 pad=2048",
         "data.frames=1", "layer y: its weights are too large for any memory"},
        {"", "data.size=16384x1 train.batch=200000",
         "the batch has more than 2147483647 positions"},
        {"x = conv out=1 kernel=1 pad=4096", "", "layer x: its output has more than 2147483647"},
        {"x = conv out=40000000 kernel=1", "", "layer flat: its output has more than 2147483647"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        write_model(cases[i][0]);
        fails(2, cases[i][2], PLAN "train.batch=32 %s", cases[i][1]);
    }
    const char *layers = "x = conv out=134217728 kernel=1";

    for (int i = 0; i < 16; i++)
        layers = text("%s\nr%d = relu", layers, i);
    write_model(text("%s\ny = avgpool", layers));
    fails(2, "the activations are too large for any memory", PLAN "train.batch=32 data.size=64");
}

Test(engine, a_long_stride_takes_no_more_memory_than_a_short_one)
{
    write_model("x = conv out=20 kernel=1 stride=4096");
    cr_assert_lt(number_after(succeeds(PLAN "--json").out, "activations_mib\":"), 8);
}

Test(engine, splits_that_were_not_planned_fail_the_step)
{
    fails(1, "a hook now plans 4 splits", "runner train tiny.ini hook.fickle.enabled=yes");
}

Test(engine, video_layers_need_clips)
{
    const char *layers[] = {"x = shift", "x = conv out=2 kernel=3x3x3 pad=1",
                            "x = flatten per_frame=yes"};

    for (size_t i = 0; i < COUNT(layers); i++) {
        write_model(layers[i]);
        fails(2, "layer x: its input has no frames; for clips, set data.frames",
              "runner plan model.ini");
    }
    write_model("x = consensus");
    fails(2, "as `flatten per_frame=yes` gives", "runner plan model.ini");
    write_model("x = conv out=2 kernel=3 stride=1x2x2");
    fails(2, "with a kernel of three", "runner plan model.ini");
}

Test(engine, gradient_of_the_loss_with_smoothing_and_class_weights)
{
    write_model("");
    check_gradient("fc.weight", "train.label_smoothing=0.3 train.class_weights=0.5,1,3");
}

Test(engine, gradient_through_a_frozen_batchnorm)
{
    write_model("x = batchnorm scale=2\ny = relu");
    check_gradient("conv1.weight", "model.freeze=x model.freeze_random=yes");
}

Test(engine, ten_steps_match_pytorch)
{
    const char *recipes[] = {"sgd", "nesterov", "adamw"};

    for (size_t i = 0; i < COUNT(recipes); i++) {
        const char *expected = text("%s/tests/fixtures/%s.safetensors", SOURCE_TREE, recipes[i]);

        succeeds("runner train $SOURCE/tests/fixtures/%s.ini run.dir=%s "
                 "run.backend=${RUNNER_TEST_BACKEND:-cpu}",
                 recipes[i], recipes[i]);
        assert_near(checkpoint_difference(text("%s/last.safetensors", recipes[i]), expected, true),
                    0, 1e-4);
        cr_assert_gt(
            checkpoint_difference(SOURCE_TREE "/tests/fixtures/init.safetensors", expected, true),
            0.01);
    }
}

Test(engine, fused_unfused_and_reference_runs_agree)
{
    const char *others[] = {"model.fuse=no", "run.backend=reference", "run.threads=3"};

    write_model(
        "a = batchnorm\nb = relu\nc = maxpool kernel=3 stride=1 pad=1\n"
        "d = stage width=2 blocks=2 block=bottleneck\ne = stage width=16 blocks=2 stride=2");
    assert_has(succeeds("runner plan model.ini").out, "batchnorm+add+relu");
    assert_lacks(succeeds("runner plan model.ini model.fuse=no").out, "+");
    succeeds("runner train model.ini train.iters=3 train.lr=0.002 run.dir=fused");
    for (size_t i = 0; i < COUNT(others); i++) {
        succeeds("rm -rf run; runner train model.ini train.iters=3 train.lr=0.002 run.dir=run %s",
                 others[i]);
        assert_near(checkpoint_difference("run/last.safetensors", "fused/last.safetensors", true),
                    0, 1e-4);
    }
}

Test(engine, recomputing_saves_memory_and_changes_no_bit)
{
    const char *variants[] = {"", "model.fuse=no",
                              "model.freeze=conv1,a,d.1 model.freeze_random=yes",
                              "hook.tap.hooked_module=d.1 hook.tap.hook_pos=backward"};
    double memory[2];

    write_model("a = batchnorm\nb = relu\nd = stage width=4 blocks=3\ne = stage width=2 blocks=3 "
                "stride=2 block=bottleneck");
    for (size_t i = 0; i < COUNT(variants); i++) {
        succeeds("rm -rf yes no; for choice in yes no; do runner train model.ini train.iters=3 "
                 "run.dir=$choice model.recompute=$choice %s || exit; done",
                 variants[i]);
        assert_near(checkpoint_difference("yes/last.safetensors", "no/last.safetensors", false), 0,
                    0);
    }
    for (int i = 0; i < 2; i++)
        memory[i] = number_after(succeeds("runner plan runner://bench/resnet50.ini --json %s",
                                          i ? "" : "model.recompute=no")
                                     .out,
                                 "activations_mib\":");
    cr_assert_lt(memory[1], 0.65 * memory[0]);
}

Test(engine, dropout_drops_its_share_in_training_only)
{
    const char *taps = "'model.cls_head.drop=dropout rate=0.5' hook.tap.hooked_module=drop "
                       "hook.tap.hook_pos=forward";
    const char *log =
        succeeds("runner train tiny.ini train.iters=1 train.batch=50 run.dir=run %s", taps).err;
    const double kept = number_after(log, "tap.output.sum=") / number_after(log, "tap.input.sum=");

    cr_assert(kept != 1 && fabs(kept - 1) < 0.1, "%g", kept);
    log = succeeds("runner test tiny.ini --weights run/last.safetensors %s", taps).err;
    assert_near(number_after(log, "tap.output.sum="), number_after(log, "tap.input.sum="), 0);
}

Test(engine, layers_can_be_frozen_or_given_their_own_rate)
{
    succeeds("runner train tiny.ini run.dir=start train.iters=1 train.lr=0");
    succeeds("runner train tiny.ini run.dir=plain train.iters=1");
    succeeds("runner train tiny.ini run.dir=slow train.iters=1 model.lr_factors=backbone:0.25");
    succeeds("runner train tiny.ini run.dir=frozen model.freeze=backbone train.weight_decay=0.1 "
             "model.freeze_random=yes");
    const floats start = read_tensor("start/last.safetensors", "conv1.weight");

    assert_near(
        largest_difference(read_tensor("slow/last.safetensors", "conv1.weight"), start),
        largest_difference(read_tensor("plain/last.safetensors", "conv1.weight"), start) / 4, 1e-7);
    assert_near(largest_difference(read_tensor("slow/last.safetensors", "fc.weight"),
                                   read_tensor("plain/last.safetensors", "fc.weight")),
                0, 0);
    assert_near(largest_difference(read_tensor("frozen/last.safetensors", "conv1.weight"), start),
                0, 0);
    assert_near(read_tensor("frozen/last.safetensors", "bn1.running_var").values[0], 1, 0);
    fails(2, "nothing to train", "runner train tiny.ini model.freeze=backbone,fc");
    fails(2, "model.freeze: there is no module or layer 'bn2'",
          "runner train tiny.ini model.freeze=bn2");
}

Test(engine, init_loads_the_backbone_and_resets_another_head)
{
    succeeds("runner train tiny.ini run.dir=old");
    assert_lacks(succeeds("runner train tiny.ini model.init=old/last.safetensors").err, "reset");
    assert_has(
        succeeds("runner train tiny.ini model.init=old/last.safetensors data.classes=x,y,z").err,
        "reset");
    write_idx("train", 50, 4, 1);
    const char *job = "runner train tiny.ini model.init=old/last.safetensors train.lr=0";

    assert_has(succeeds("%s run.dir=new", job).err,
               "reset for the new classes: fc.weight, fc.bias");
    assert_near(largest_difference(read_tensor("new/last.safetensors", "conv1.weight"),
                                   read_tensor("old/last.safetensors", "conv1.weight")),
                0, 0);
    succeeds("runner train tiny.ini train.lr=0 run.dir=fresh");
    assert_near(largest_difference(read_tensor("new/last.safetensors", "fc.weight"),
                                   read_tensor("fresh/last.safetensors", "fc.weight")),
                0, 0);
    fails(2, "conv1.weight is 4 x 1 x 3 x 3 in", "%s 'model.backbone.conv1=conv out=4 kernel=1'",
          job);
    fails(2, "lacks the tensor extra.weight", "%s model.backbone.extra=batchnorm", job);
    fails(2, "has the tensor bn1.bias, which this model lacks", "%s model.backbone.bn1=none", job);
    fails(1, "is not a safetensors file", "%s model.init=tiny.ini", job);
}

Test(engine, the_resnets_have_their_published_sizes)
{
    const struct {
        int depth;
        double parameters;
    } models[] = {{18, 11689512}, {34, 21797672}, {50, 25557032}};

    for (size_t i = 0; i < COUNT(models); i++) {
        const json_t *plan =
            parse_json(succeeds("runner plan runner://models/resnet%d.ini data.classes=1000 --json",
                                models[i].depth)
                           .out);

        assert_near(number(json_object_get(plan, "memory"), "parameters"), models[i].parameters, 0);
    }
}

Test(engine, bench_times_each_layer)
{
    const json_t *bench = parse_json(succeeds("runner bench tiny.ini --json --steps 3").out);
    const json_t *first = json_array_get(json_object_get(bench, "layers"), 0);

    assert_near(number(bench, "steps"), 3, 0);
    assert_near(number(bench, "samples_per_s") * number(bench, "step_ms") / 1000, 8, 0.5);
    assert_same(string(first, "name"), "conv1");
    cr_assert_gt(number(first, "backward_ms"), 0);
}

Test(engine, init_reads_16_bit_floats)
{
    const char header[] =
        "{\"fc.weight\":{\"dtype\":\"F16\",\"shape\":[3,1],\"data_offsets\":[0,6]},"
        "\"fc.bias\":{\"dtype\":\"BF16\",\"shape\":[3],\"data_offsets\":[6,12]}}";
    const uint16_t values[] = {0x3e00, 0xc500, 0x0001, 0x3fc0, 0xc0a0, 0};
    const uint64_t length = sizeof header - 1;
    char *file = lasting(8 + length + sizeof values);

    memcpy(file, &length, 8);
    memcpy(file + 8, header, length);
    memcpy(file + 8 + length, values, sizeof values);
    write_bytes("half.safetensors", file, 8 + length + sizeof values);
    succeeds("runner train tiny.ini run.dir=run train.lr=0 model.init=half.safetensors "
             "model.backbone.conv1=none model.backbone.bn1=none model.backbone.pool1=avgpool");
    assert_near(largest_difference(read_tensor("run/last.safetensors", "fc.weight"),
                                   (floats){(float[]){1.5f, -5, 0x1p-24f}, 3}),
                0, 0);
    assert_near(largest_difference(read_tensor("run/last.safetensors", "fc.bias"),
                                   (floats){(float[]){1.5f, -5, 0}, 3}),
                0, 0);
}

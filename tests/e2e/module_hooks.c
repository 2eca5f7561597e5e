/* Hooks on parts of the model, and gpu_normalize. */
#include "support.h"

SUITE(module_hooks);

#define ONE_STEP "runner train tiny.ini train.iters=1 data.val= "

static const char *tap(const char *name, const char *module, const char *position,
                       const char *scale)
{
    return text("hook.%s.type=tap hook.%s.hooked_module=%s hook.%s.hook_pos=%s hook.%s.scale=%s",
                name, name, module, name, position, name, scale);
}

Test(module_hooks, watching_changes_nothing)
{
    const char *modules[] = {"backbone", "cls_head", "bn1", "relu1", "res", "res.1", "res.0.conv1"};
    const char *positions[] = {"forward_pre", "forward", "backward"};
    const char *job =
        "runner train tiny.ini train.iters=2 'model.backbone.res=stage width=4 blocks=2'";
    const char *taps = "";

    for (size_t i = 0; i < COUNT(modules) * COUNT(positions); i++)
        taps = text("%s %s", taps, tap(text("t%zu", i), modules[i / 3], positions[i % 3], ""));
    succeeds("%s run.dir=plain", job);
    const char *log = succeeds("%s run.dir=watched %s", job, taps).err;

    assert_near(checkpoint_difference("watched/last.safetensors", "plain/last.safetensors", true),
                0, 1e-5);
    /* The backbone's output is the head's input, and so are their gradients. */
    assert_near(number_after(log, "t1.output.sum="), number_after(log, "t3.input.sum="), 0);
    assert_near(number_after(log, "t2.output_gradient.sum="),
                number_after(log, "t5.input_gradient.sum="), 0);
    assert_near(number_after(log, "t1.input.sum="), number_after(log, "t0.input.sum="), 0);
    assert_near(number_after(log, "t2.input_gradient.channels="), 1, 0);
    assert_near(number_after(log, "t4.output.channels="), 3, 0);
    cr_assert_gt(number_after(log, "t2.input_gradient.sum="), 0);
    cr_assert_gt(number_after(log, "t7.output.sum="), 1.5 * number_after(log, "t10.output.sum="));
}

Test(module_hooks, each_callback_sees_what_the_one_before_made)
{
    const char *cases[][2] = {
        {"forward_pre", "input"}, {"forward", "output"}, {"backward", "input_gradient"}};

    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *log = succeeds(ONE_STEP "%s %s", tap("a", "cls_head", cases[i][0], "4"),
                                   tap("b", "cls_head", cases[i][0], ""))
                              .err;
        const double before = number_after(log, text("a.%s.sum=", cases[i][1]));

        cr_assert_gt(before, 0);
        assert_near(number_after(log, text("b.%s.sum=", cases[i][1])) / before, 4, 1e-6);
    }
}

Test(module_hooks, a_replacement_reaches_the_model)
{
    succeeds(ONE_STEP "run.dir=start train.lr=0");
    succeeds(ONE_STEP "run.dir=cut %s", tap("a", "cls_head", "backward", "0"));
    assert_near(largest_difference(read_tensor("cut/last.safetensors", "conv1.weight"),
                                   read_tensor("start/last.safetensors", "conv1.weight")),
                0, 0);
    cr_assert_gt(checkpoint_difference("cut/last.safetensors", "start/last.safetensors", true), 0);
    assert_has(succeeds(ONE_STEP "%s", tap("a", "fc", "forward", "0")).err, "loss: 1.0986");
}

Test(module_hooks, a_replaced_input_spares_the_skip_connection)
{
    const char *log =
        succeeds(ONE_STEP "model.backbone.branch=relu 'model.backbone.sum=add with=pool1' %s %s",
                 tap("a", "branch", "forward_pre", "0"), tap("b", "sum", "forward", ""))
            .err;

    assert_near(number_after(log, "b.input.sum="), 0, 0);
    assert_near(number_after(log, "b.output.sum="), number_after(log, "a.input.sum="), 0);
}

Test(module_hooks, a_handle_detaches_its_own_callback)
{
    const char *log = succeeds(ONE_STEP "train.iters=5 %s %s hook.a.detach_after=2",
                               tap("a", "bn1", "forward", ""), tap("b", "bn1", "forward", ""))
                          .err;

    cr_assert_eq(occurrences(log, "a.output.sum"), 2);
    cr_assert_eq(occurrences(log, "b.output.sum"), 5);
}

Test(module_hooks, only_the_passes_that_are_learnt_from_are_training)
{
    succeeds("runner train tiny.ini train.epochs=1 train.batch=30 hook.precise_bn.num_iters=1 "
             "hook.inputs.modules=fc hook.report.heat_maps=no");
    assert_same(read_file("fc.txt"), "training=1 first=0 count=30\n"
                                     "training=1 first=0 count=20\n"
                                     "training=0 first=0 count=30\n"
                                     "training=0 first=0 count=23\n");
}

Test(module_hooks, unknown_places_list_the_valid_ones)
{
    fails(2, "no module or layer 'neck' (valid: backbone, cls_head, conv1, bn1,",
          ONE_STEP "hook.tap.hooked_module=neck");
    fails(2, "expected one of forward_pre, forward, backward",
          ONE_STEP "hook.tap.hook_pos=sideways");
}

Test(module_hooks, gpu_normalize_gets_bytes_and_gives_the_same_run)
{
    succeeds("runner train tiny.ini run.dir=plain data.mean=100 data.std=30 data.pad=1");
    succeeds(
        "runner train tiny.ini run.dir=bytes hook.gpu_normalize.mean=100 hook.gpu_normalize.std=30 "
        "data.pad=1 hook.dump.enabled=yes");
    assert_near(checkpoint_difference("bytes/last.safetensors", "plain/last.safetensors", false), 0,
                0);
    const floats seen = read_floats("batch.f32");

    for (size_t i = 0; i < seen.count; i++)
        cr_assert(seen.values[i] >= 0 && seen.values[i] == rintf(seen.values[i]));
    assert_same(succeeds("runner predict bytes/last.safetensors val-images-idx3-ubyte").out,
                succeeds("runner predict plain/last.safetensors val-images-idx3-ubyte").out);
}

Test(module_hooks, gpu_normalize_is_refused_where_it_would_get_no_bytes)
{
    const char *cases[][2] = {
        {"hook_pos=forward", "would get them"},
        {"hook_pos=backward", "would get them"},
        {"hooked_module=cls_head", "the layer 'conv1' would get them"},
        {"priority=99 hook.tap.enabled=yes", "a hook on 'backbone' would get them"},
        {"enabled=yes hook.twice.type=gpu_normalize", "exactly once"},
        {"mean=1,2", "mean has 2 values, and there are 1 channels"},
        {"std=0", "expected a value in (0, inf)"},
        {"input_format=NHWC", "expected one of auto, NCHW, NCTHW, NCHW_Flow, NPTCHW"},
        {"input_format=NCTHW", "input_format has 5 axes, and the batch has 4"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        fails(2, cases[i][1], ONE_STEP "run.dir=run hook.gpu_normalize.%s", cases[i][0]);
        cr_assert(!exists("run"), "%s", cases[i][0]);
    }
}

Test(module_hooks, gpu_normalize_is_exact_in_all_four_layouts)
{
    const struct {
        const char *format, *shape;
        int axis, values;
    } cases[] = {{"NCHW", "2x3x5x7", 1, 210},
                 {"NCTHW", "2x3x4x5x7", 1, 840},
                 {"NCHW_Flow", "2x10x5x7", 1, 700},
                 {"NPTCHW", "2x2x4x3x5x7", 3, 1680},
                 {"auto", "2x2x4x3x5x7", 3, 1680}};

    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        const result done =
            succeeds(ONE_STEP "hook.layouts.module=$BUILD/plugins/.libs/gpu_normalize.so "
                              "hook.layouts.format=%s hook.layouts.shape=%s hook.layouts.axis=%d "
                              "hook.layouts.channels_last=%zu",
                     cases[i / 2].format, cases[i / 2].shape, cases[i / 2].axis, i % 2);

        cr_assert_eq((int)number_after(done.err, "exact="), cases[i / 2].values);
    }
}

/* The layers of transformers and mobile networks, through the engine. Each operation's own cases
 * check its arithmetic, and make parity holds these layers to PyTorch. */
#include "ranks.h"

/* One model with all of them, and with outputs that several layers read. */
static const char every_layer[] = "[config]\n"
                                  "base = net.ini\n"
                                  "[block.gate]\n"
                                  "pool = avgpool\n"
                                  "reduce = conv out=0.5x kernel=1\n"
                                  "act = silu\n"
                                  "expand = conv out=in kernel=1\n"
                                  "gate = hardsigmoid\n"
                                  "gated = multiply with=in\n"
                                  "[block.encoder]\n"
                                  "norm1 = layernorm\n"
                                  "qkv = linear out=3x\n"
                                  "attn = attention heads=2\n"
                                  "proj = linear out=in\n"
                                  "gamma = scale value=0.5\n"
                                  "path1 = droppath\n"
                                  "sum1 = add with=in\n"
                                  "norm2 = layernorm\n"
                                  "fc1 = linear out=2x init=truncated std=0.3\n"
                                  "act = gelu\n"
                                  "fc2 = linear out=in\n"
                                  "path2 = droppath\n"
                                  "sum2 = add with=sum1\n"
                                  "[model]\n"
                                  "drop_path = 0.3\n"
                                  "layer_decay = 0.9\n"
                                  "[model.backbone]\n"
                                  "relu1 = hardswish\n"
                                  "pool1 = avgpool kernel=2\n"
                                  "layer1 = gate\n"
                                  "depth = conv out=in groups=in kernel=3 pad=1\n"
                                  "point = linear out=in pointwise=yes\n"
                                  "open = sigmoid\n"
                                  "square = multiply with=open\n"
                                  "wide = concat with=layer1\n"
                                  "patches = tokens\n"
                                  "cls_token = tensor std=0.5\n"
                                  "joined = concat with=patches axis=tokens\n"
                                  "pos_embed = positions grid=3x5 prefix=1 std=0.5\n"
                                  "blocks = encoder repeat=2\n"
                                  "first = pick count=1\n"
                                  "rest = pick first=1 from=blocks\n"
                                  "both = concat with=first\n"
                                  "pooled = tanh\n"
                                  "[model.cls_head]\n"
                                  "relu2 = gelu\n";

static void enter(void)
{
    enter_ranks_sandbox();
    write_file("every.ini", every_layer);
}

TestSuite(layers, .init = enter, .fini = leave_sandbox, .timeout = 300);

#define TRAIN "runner train every.ini "

static void assert_trains_alike(const char *launcher, const char *overrides, double tolerance)
{
    if (!exists("plain"))
        succeeds(TRAIN "run.dir=plain");
    succeeds("rm -rf other; %s " TRAIN "run.dir=other %s", launcher, overrides);
    const double difference =
        checkpoint_difference("other/last.safetensors", "plain/last.safetensors", false);

    cr_expect_leq(difference, tolerance, "%s %s: off by %g", launcher, overrides, difference);
}

static double nudged_loss(const char *weight, double distance, double *slope)
{
    const char *log =
        succeeds(TRAIN "train.iters=1 data.val= hook.nudge.weight=%s hook.nudge.distance=%g",
                 weight, distance)
            .err;

    *slope = number_after(log, "slope=");
    return number_after(log, "nudged_loss=");
}

Test(layers, gradients_match_the_slope_of_the_loss)
{
    const char *weights[] = {"bn1.bias",
                             "layer1.reduce.weight",
                             "depth.weight",
                             "point.weight",
                             "cls_token",
                             "pos_embed",
                             "blocks.0.norm1.weight",
                             "blocks.0.qkv.weight",
                             "blocks.1.gamma",
                             "blocks.1.fc1.weight"};

    for (size_t i = 0; i < COUNT(weights); i++) {
        double slope, unused;

        nudged_loss(weights[i], 0, &slope);
        const double measured =
            (nudged_loss(weights[i], 2e-2, &unused) - nudged_loss(weights[i], -2e-2, &unused)) /
            4e-2;

        cr_expect(fabs(measured - slope) < 0.03 * fabs(slope) + 1e-4,
                  "%s: measured %g, computed %g", weights[i], measured, slope);
    }
}

Test(layers, fusion_recomputing_threads_and_the_back_end_change_nothing)
{
    assert_trains_alike("", "model.recompute=yes", 0);
    assert_trains_alike("", "model.fuse=no", 1e-5);
    assert_trains_alike("", "model.fuse=no model.recompute=yes run.threads=3", 1e-5);
    assert_trains_alike("", "run.backend=reference model.recompute=yes", 1e-5);
}

Test(layers, resume_exactly)
{
    succeeds(TRAIN "run.dir=whole && " TRAIN "run.dir=parts train.epochs=1");
    succeeds(TRAIN "run.dir=parts --resume");
    assert_near(checkpoint_difference("parts/last.safetensors", "whole/last.safetensors", false), 0,
                0);
}

Test(layers, take_module_hooks)
{
    const char *modules[] = {"layer1",       "square",         "cls_token",
                             "joined",       "blocks.0",       "blocks.0.path1",
                             "blocks.1.act", "blocks.1.gamma", "rest"};
    const char *positions[] = {"forward_pre", "forward", "backward"}, *hooks = "";

    for (size_t i = 0; i < COUNT(modules) * COUNT(positions); i++)
        hooks = text("%s hook.t%zu.type=tap hook.t%zu.hooked_module=%s hook.t%zu.hook_pos=%s",
                     hooks, i, i, modules[i / 3], i, positions[i % 3]);
    assert_trains_alike("", hooks, 1e-5);
    /* A hook sees tokens as N x L x C, and this one calls the second axis its channels. */
    assert_has(succeeds(TRAIN "train.iters=1 hook.tap.hooked_module=blocks").err,
               "tap.input.channels=17 ");
}

Test(layers, run_on_several_ranks)
{
    needs_mpi();
    assert_trains_alike(MPIRUN "-n 3", "", 1e-4);
    assert_trains_alike(MPIRUN "-n 4", "parallel.tensor=2d", 1e-4);
    assert_trains_alike(
        MPIRUN "-n 2", "parallel.pipeline=2 parallel.micro_batches=1 parallel.cuts=blocks.1", 1e-4);
}

Test(layers, a_declined_operation_is_told_once)
{
    const char *job = "runner train tiny.ini data.val= 'model.backbone.again=dropout' run.backend=";
    const char *log = succeeds("%sfaulty train.lr=0", job).err;

    cr_assert_eq(
        occurrences(log, "no kernel for the operation dropout as it is in the layer again"), 1,
        "%s", log);
    assert_lacks(log, "operation conv");
    assert_lacks(succeeds("%sreference", job).err, "no kernel");
}

Test(layers, truncated_weights_have_their_deviation_and_bounds)
{
    const char *job = "runner train tiny.ini train.iters=1 train.lr=0 data.val= "
                      "'model.cls_head.fc=linear out=300 "
                      "init=truncated";
    double squares = 0, largest = 0;

    succeeds("%s' 'model.cls_head.fc2=linear out=classes' run.dir=usual", job);
    succeeds("%s std=3' 'model.cls_head.fc2=linear out=classes' run.dir=wide", job);
    const floats usual = read_tensor("usual/last.safetensors", "fc.weight");
    const floats wide = read_tensor("wide/last.safetensors", "fc.weight");

    for (size_t i = 0; i < usual.count; i++) {
        squares += usual.values[i] * usual.values[i];
        largest = fmax(largest, fabsf(wide.values[i]));
    }
    assert_near(sqrt(squares / (double)usual.count), 0.02, 5e-4);
    cr_assert(largest > 1.99 && largest <= 2, "%g", largest);
    assert_near(read_tensor("usual/last.safetensors", "fc.bias").values[0], 0, 0);
}

Test(layers, shapes_that_do_not_fit_are_refused)
{
    const char *cases[][2] = {
        {"depth=attention heads=1", "layer depth: its input is not tokens"},
        {"blocks=attention heads=2",
         "its 8 channels do not divide into a query, a key and a value"},
        {"pos_embed=positions grid=4",
         "its input has 17 tokens, of which 16 are a map's, but its prefix is 0"},
        {"first=pick first=17", "it needs 18 tokens, and its input has 17"},
        {"wide=concat with=layer1,conv1",
         "its inputs must be alike but for the number of their channels"},
        {"square=multiply with=conv1", "it cannot multiply 4 x 8 x 8 by 4 x 4 x 4"},
        {"joined=concat from=patches with=cls_token axis=tokens",
         "the map's tokens must come last"},
        {"pos_embed=add with=patches", "it cannot add 16 x 8 to 17 x 8 (tokens x channels)"},
        {"conv1=stage width=4 blocks=1 from=input", "it cannot add 1 x 8 x 8 to 4 x 8 x 8"},
        {"depth.bias=scale", "that name is taken by a tensor of the layer depth"},
        {"__metadata__=scale", "a weights file has its own use for that name"},
        {"joined=add with=wide", "it cannot combine tokens with a map"},
        {"first=conv out=1 kernel=1", "its input is tokens, and has no height or width"},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        fails(2, cases[i][1], "runner plan every.ini model.drop_path=0 'model.backbone.%s'",
              cases[i][0]);
}

/* Each of its blocks of C starts with the name of its file. */
Test(layers, the_manuals_new_layer_compiles)
{
    succeeds("mkdir -p plugins/operations plugins/models/graph/layers && "
             "awk '/^```/ { file = \"\" } /^\\/\\* plugins/ { file = $2 } file { print > file }' "
             "$SOURCE/docs/layers.md");
    succeeds("cc -std=c11 -D_GNU_SOURCE -Wall -Wextra -Werror -fsyntax-only -I. -I$SOURCE "
             "-I$SOURCE/include "
             "-I$SOURCE/plugins/operations -I$SOURCE/plugins/models/graph/layers "
             "plugins/operations/prelu.c plugins/models/graph/layers/prelu.c");
}

/* Starting from weights that other programs wrote. */
#include "pictures.h"

#include <stdio.h>

SUITE(pretrained);

#define TINY "runner train tiny.ini train.iters=1 "
#define START TINY "train.lr=0 run.dir=new model.init=theirs.safetensors "
#define STAGE "'model.backbone.layer1=stage width=2 blocks=2 block=bottleneck' "
#define TWO_LAYERS "'model.cls_head.fc=linear out=5' 'model.cls_head.out=linear out=classes' "

static void train_original(const char *options)
{
    succeeds("rm -rf old ours.safetensors; " TINY "run.dir=old %s && "
             "runner export old/last.safetensors ours.safetensors",
             options);
}

/* Writes theirs.safetensors, with the tensors of ours under the names that `sed` makes of theirs.
 * It may print several for one. As PyTorch's half() of every entry would, `halved` takes in the
 * counters too. */
static void write_theirs(const char *sed, bool halved)
{
    json_t *ours = parse_json(read_file("ours.safetensors") + 8), *header = parse_json("{}"),
           *tensor;
    FILE *data = fopen("data", "w");
    const char *name;

    json_object_del(ours, "__metadata__");
    json_object_foreach(ours, name, tensor) {
        const floats values = strstr(name, "tracked") ? (floats){lasting(sizeof(float)), 1}
                                                      : read_tensor("ours.safetensors", name);
        char *names = text("%s", succeeds("echo %s | sed -E '%s'", name, sed).out);

        for (const char *theirs; (theirs = strsep(&names, "\n")) && *theirs;) {
            const long start = ftell(data);

            for (size_t i = 0; i < values.count; i++)
                fwrite((char *)&values.values[i] + (halved ? 2 : 0), halved ? 2 : 4, 1, data);
            json_object_set_new(header, theirs,
                                json_pack("{ss sO s[ii]}", "dtype", halved ? "BF16" : "F32",
                                          "shape", json_object_get(tensor, "shape"), "data_offsets",
                                          (int)start, (int)ftell(data)));
        }
    }
    fclose(data);
    const uint64_t length = json_dumpb(header, NULL, 0, 0);

    write_bytes("length", &length, sizeof length);
    json_dump_file(header, "header", 0);
    succeeds("cat length header data >theirs.safetensors");
}

static const char *start(const char *options)
{
    return succeeds("rm -rf new; " START "%s", options).err;
}

static double change_in(const char *name)
{
    return largest_difference(read_tensor("new/last.safetensors", name),
                              read_tensor("ours.safetensors", name));
}

static double loss_with(const char *weights)
{
    return number(
        parse_json(succeeds("runner test tiny.ini --json --weights %s " STAGE, weights).out),
        "loss");
}

/* The stage has a conv1 and a bn1 of its own. */
Test(pretrained, prefixes_and_other_libraries_names_give_the_same_model)
{
    const char *cases[][2] = {
        {"s/^/module./", "took the prefix 'module.' off"},
        {"s/^/model._orig_mod./", "took the prefix 'model._orig_mod.' off"},
        {"/^fc/!s/^/trunk./; s/^/module./", "took the prefix 'module.trunk.' off"},
        {"s/^fc/head.fc/; t; s/^/backbone./", "has the names of mmpretrain"},
        {"s/^conv1/embedder.embedder.convolution/; s/^bn1/embedder.embedder.normalization/; "
         "s/^layer1/encoder.stages.0.layers/; s/(conv|bn)1/layer.0.\\1/; "
         "s/(conv|bn)2/layer.1.\\1/; "
         "s/(conv|bn)3/layer.2.\\1/; s/downsample.0/shortcut.conv/; s/downsample.1/shortcut.bn/; "
         "s/conv\\./convolution./; s/bn\\./normalization./; s/^e/resnet.e/; s/^fc/classifier.1/",
         "has the names of transformers"},
    };

    train_original(STAGE);
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_theirs(cases[i][0], false);
        const char *log = start(STAGE);

        assert_has(log, cases[i][1]);
        assert_lacks(log, "reset");
        assert_near(change_in("layer1.1.conv3.weight") + change_in("fc.weight"), 0, 0);
        assert_near(loss_with("theirs.safetensors"), loss_with("ours.safetensors"), 0);
    }
}

Test(pretrained, a_file_with_two_models_needs_a_choice)
{
    train_original("");
    write_theirs("h; s/^/model./p; x; s/^/ema./", false);
    fails(2, "if it holds more than one model, set model.init_prefix", START);
    assert_has(start("model.init_prefix=model"), "took the prefix 'model.' off");
    fails(2, "starts with model.init_prefix, 'teacher.'",
          TINY "model.init=theirs.safetensors model.init_prefix=teacher");
    write_theirs("/^fc/p; s/^/backbone./", false);
    fails(2, "has both", "rm -rf new; " START);
}

Test(pretrained, a_file_that_is_all_in_half_precision_loads)
{
    train_original("");
    write_theirs("", true);
    assert_has(start(""), "from BF16 to F32");
    assert_near(change_in("conv1.weight"), 0, 1.0 / 256);
}

Test(pretrained, the_first_filters_are_adapted_to_other_channels)
{
    enum { FILTERS = 4, TAPS = 9 };
    const char *photos = "data.train=set data.val= data.size=8 ";

    write_photos("set", "a b c", 3, 1);
    train_original(photos);
    write_theirs("", false);
    const float *rgb = read_tensor("ours.safetensors", "conv1.weight").values;

    assert_has(start(""), "adapted conv1.weight from 3 input channels to 1");
    const float *grey = read_tensor("new/last.safetensors", "conv1.weight").values;

    for (int i = 0; i < FILTERS * TAPS; i++) {
        const float *red = rgb + i / TAPS * 3 * TAPS + i % TAPS;

        assert_near(grey[i], red[0] + red[TAPS] + red[2 * TAPS], 1e-6);
    }
    succeeds("cp new/last.safetensors theirs.safetensors");
    assert_has(start(photos), "from 1 input channel to 3");
    rgb = read_tensor("new/last.safetensors", "conv1.weight").values;
    for (int i = 0; i < FILTERS * 3 * TAPS; i++)
        assert_near(rgb[i], grey[i / TAPS / 3 * TAPS + i % TAPS] / 3, 1e-6);
    fails(2, "conv1.weight is 4 x 3 x 3 x 3 in", "runner test tiny.ini --weights ours.safetensors");
}

Test(pretrained, either_side_may_have_a_head_of_two_layers)
{
    train_original("");
    write_theirs("", false);
    assert_has(start(TWO_LAYERS),
               "reset for the new classes: fc.weight, fc.bias, out.weight, out.bias");
    assert_near(change_in("conv1.weight"), 0, 0);
    /* The file's fc would fit, but it was not trained on what the new layer gives. */
    assert_has(start("'model.cls_head.drop=linear out=64'"), "drop.bias, fc.weight, fc.bias");
    train_original(TWO_LAYERS);
    write_theirs("s/^fc/fc.0/; s/^out/fc.2/", false);
    assert_has(start(""), "left out its own head: fc.0.bias, fc.0.weight, fc.2.bias, fc.2.weight");
    write_theirs("", false);
    write_idx("train", 50, 4, 1);
    assert_has(start(TWO_LAYERS),
               "(conv1, bn1, fc); reset for the new classes: out.weight, out.bias");
}

/* A new head must not become an excuse for a body that differs. */
Test(pretrained, a_look_alike_is_refused)
{
    const char *extras[] = {"batchnorm", "conv out=4 kernel=1", "stage width=4 blocks=1"};

    for (size_t i = 0; i < COUNT(extras); i++) {
        train_original(text("'model.backbone.extra=%s'", extras[i]));
        write_theirs("s/^fc/classifier/; s/^/module./", false);
        fails(2, "has the tensor module.extra.", "rm -rf new; " START);
    }
    train_original(STAGE);
    write_theirs("s/^conv1/stem/", false);
    fails(2, "lacks the tensor conv1.weight", "rm -rf new; " START STAGE);
    train_original("'model.cls_head.drop=linear out=64'");
    write_theirs("", false);
    fails(2, "has the tensor drop.bias", "rm -rf new; " START);
    fails(2, "lacks the tensor extra.weight",
          "rm -rf new; " START "'model.backbone.extra=conv out=4 kernel=1'");
}

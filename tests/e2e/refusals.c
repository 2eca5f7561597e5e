/* Faults that get a message naming the cause, before the first step. */
#include "support.h"

SUITE(refusals);

static void refused(int status, const char *message, const char *arguments)
{
    const result done = exits(status, "runner train tiny.ini run.dir=run %s", arguments);

    assert_has(done.err, message);
    cr_assert(!exists("run"), "%s left a run folder", arguments);
}

Test(refusals, missing_or_damaged_data)
{
    refused(1, "data.train: cannot open", "data.train=nowhere");
    succeeds("head -c 999 train-images-idx3-ubyte >cut-images");
    refused(1, "cut-images is truncated: it has 983 of 3200 bytes", "data.train=cut-images");
    succeeds("gzip -c train-images-idx3-ubyte >whole.gz; head -c 999 whole.gz >cut-images.gz");
    refused(1, "cut-images.gz is truncated", "data.train=cut-images.gz");
    succeeds("head -c -3 whole.gz >cut-images.gz");
    refused(1, "cut-images.gz is truncated", "data.train=cut-images.gz");
    succeeds("cp train-images-idx3-ubyte lone-images-idx3-ubyte");
    refused(1, "lone-labels-idx1-ubyte is missing", "data.train=lone-images-idx3-ubyte");
    refused(1, "one label for each of the 50 images", "data.train_labels=val-labels-idx1-ubyte");
    refused(1, "is it the labels file?", "data.train=train-labels-idx1-ubyte");
    write_bytes("vast-images", "\0\0\10\3\177\0\0\0\177\0\0\0\177\0\0\0", 16);
    refused(1, "past the limit", "data.train=vast-images");
    write_idx("more", 20, 5, 1);
    refused(1, "'3' is not one of the model's 3 classes", "data.val=more-images-idx3-ubyte");
    refused(2, "there is no training data", "data.train=");
    refused(2, "longer than the limit", "data.classes=$(seq -s, 12000)");
    refused(2, "without '.' or '/'", "hook.best_checkpoint.name=out/best");
    refused(2, "data.mean has 2 values, and there are 1 channels", "data.mean=72,94");
}

Test(refusals, gzipped_and_plain_files_are_alike)
{
    succeeds("runner train tiny.ini run.dir=plain && gzip train-images-idx3-ubyte val-labels*");
    succeeds("runner train tiny.ini run.dir=packed data.train=train-images-idx3-ubyte.gz");
    assert_near(checkpoint_difference("packed/last.safetensors", "plain/last.safetensors", false),
                0, 0);
}

Test(refusals, impossible_layers)
{
    const char *cases[][2] = {
        {"backbone.pool1=maxpool kernel=9",
         "layer pool1: a kernel of 9 x 9 does not fit its input of 8 x 8"},
        {"backbone.pool1=maxpool kernel=2 pad=2", "more than half its kernel"},
        {"backbone.conv1=conv out=4 kernel=3 groups=3", "3 groups must divide"},
        {"backbone.conv1=conv out=4", "needs the key 'kernel'"},
        {"backbone.conv1=conv out=4 kernal=3", "did you mean 'kernel'?"},
        {"backbone.conv1=conv out=4 3", "expected key=value, not '3'"},
        {"backbone.conv1=conv out=0 kernel=3", "expected a value in [1, 1e9]"},
        {"backbone.relu1=rellu", "unknown layer type 'rellu'; did you mean 'relu'?"},
        {"backbone.sum=add with=conv1", "cannot add 4 x 8 x 8 to 4 x 4 x 4"},
        {"backbone.sum=add with=fc", "no module or layer 'fc'"},
        {"backbone.relu1=relu from=conv1", "layer bn1: nothing reads its output"},
        {"cls_head.bn1=relu", "that name is taken at tiny.ini:9"},
        {"cls_head.flat=none", "tiny.ini:15: layer fc: its input has a height and a width"},
        {"cls_head.fc=linear out=7", "one score for each of the 3 classes"},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        refused(2, cases[i][1], text("'model.%s'", cases[i][0]));
    refused(2, "has 2 values for 3 classes", "train.class_weights=1,2");
}

Test(refusals, starting_weights_of_which_nothing_fits)
{
    const char *job = "runner train tiny.ini model.init=old/last.safetensors data.classes=x,y,z "
                      "model.backbone.conv1=none model.backbone.bn1=none";

    succeeds("%s model.init= data.classes= run.dir=old", job);
    fails(2, "no tensor in", "%s", job);
    fails(2, "lacks the tensor", "%s model.backbone.other=batchnorm", job);
}

Test(refusals, a_model_too_large_for_memory)
{
    refused(2, "too large for memory: it needs", "'model.cls_head.drop=linear out=1000000000'");
    refused(2, "a smaller train.batch",
            "data.size=8192 model.backbone.pool1=avgpool 'model.backbone.conv1=conv out=4096 "
            "kernel=1'");
    refused(2, "too large for any memory",
            "'model.backbone.conv1=conv out=1000000000 kernel=4096 pad=2048'");
}

Test(refusals, command_lines)
{
    fails(2, "unknown command 'trian'; did you mean 'train'?", "runner trian tiny.ini");
    fails(2, "did you mean '--resume'?", "runner train tiny.ini --resum");
    fails(2, "usage: runner train CONFIG", "runner train");
    fails(2, "unexpected 'train.lr'", "runner train tiny.ini train.lr 0.1");
    fails(2, "expected an override as SECTION.KEY=VALUE", "runner train tiny.ini lr=0.1");
    fails(2, "needs --weights", "runner test tiny.ini");
    fails(2, "cannot open", "runner train absent.ini");
    fails(2, "has no length", "runner train tiny.ini train.epochs=");
    fails(2, "no backend named 'tpu'", "runner train tiny.ini run.backend=tpu");
    fails(1, "cannot write the results", "runner config tiny.ini >/dev/full");
    assert_has(succeeds("runner --help").out, "check-plugin");
    assert_has(succeeds("runner predict --help").out, "--top N");
    assert_has(succeeds("runner --version").out, "runner " RN_PLUGIN_VERSION);
}

Test(refusals, control_characters_never_reach_the_terminal)
{
    const result done = exits(1, "runner train tiny.ini \"data.train=$(printf 'a\\033[2J\\377')\"");

    assert_has(done.err, "a\\x1b[2J\\xff");
}

/* [block.NAME] sections. */
#include "support.h"

SUITE(blocks);

#define MLP \
    "[block.mlp]\n" \
    "takes = ratio=4x, drop=0\n" \
    "norm = layernorm\n" \
    "fc1 = linear out=$ratio\n" \
    "act = gelu\n" \
    "fc2 = linear out=in\n" \
    "path = droppath rate=$drop\n" \
    "sum = add with=in\n"

/* The lines go after tiny.ini's backbone, which ends with 4 x 4 x 4. */
static void write_model(const char *blocks, const char *lines)
{
    write_file("model.ini",
               text("[config]\nbase = tiny.ini\n%s[model.backbone]\n%s\n", blocks, lines));
}

/* "NAME:TYPE:OUTPUT" for each layer between tiny.ini's backbone and its head. */
static const char *layers_of(const char *blocks, const char *lines)
{
    write_model(blocks, lines);
    const json_t *plan = parse_json(succeeds("runner plan model.ini model.fuse=no --json").out);
    const json_t *layers = json_object_get(plan, "layers");
    const char *all = "";

    for (size_t i = 4; i + 3 < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i);

        all = text("%s%s:%s:%s\n", all, string(layer, "name"), string(layer, "type"),
                   string(layer, "output") + strlen("8 x "));
    }
    return all;
}

Test(blocks, train_as_the_layers_that_they_stand_for)
{
    const char *written_out = "t = tokens\n";

    for (int i = 0; i < 3; i++)
        written_out = text("%sb.%d.norm = layernorm\nb.%d.fc1 = linear out=16\nb.%d.act = gelu\n"
                           "b.%d.fc2 = linear out=4\nb.%d.path = droppath rate=%g\n"
                           "b.%d.sum = add with=%s\n",
                           written_out, i, i, i, i, i, 0.25 * i, i, i ? text("b.%d", i - 1) : "t");
    write_model("", written_out);
    succeeds("runner train model.ini run.dir=plain");
    write_model(MLP, "t = tokens\nb = mlp repeat=3 drop=0..0.5");
    succeeds("runner train model.ini run.dir=blocks");
    assert_near(checkpoint_difference("blocks/last.safetensors", "plain/last.safetensors", false),
                0, 0);
}

Test(blocks, a_width_or_a_name_means_what_it_did_where_it_was_written)
{
    const char *blocks = "[block.inner]\ntakes = out, skip=in\n"
                         "conv = conv out=$out kernel=1\njoin = concat with=$skip\n"
                         "[block.outer]\ntakes = wide=3x\n"
                         "a = conv out=2x kernel=1\n"
                         "b = inner out=$wide\n"
                         "c = inner out=0.25x skip=a\n";

    assert_same(layers_of(blocks, "x = outer\ny = conv out=in groups=in kernel=1"),
                "x.a:conv:8 x 4 x 4\n"
                "x.b.conv:conv:12 x 4 x 4\n"
                "x.b.join:concat:20 x 4 x 4\n"
                "x.c.conv:conv:1 x 4 x 4\n"
                "x.c.join:concat:9 x 4 x 4\n"
                "y:conv:9 x 4 x 4\n");
}

Test(blocks, each_name_in_a_list_keeps_its_meaning)
{
    assert_same(
        layers_of(
            "[block.b]\ntakes = skip\na = conv out=100 kernel=1\nall = concat with=in,$skip,a\n",
            "a = conv out=7 kernel=1\nx = b skip=a,pool1"),
        "a:conv:7 x 4 x 4\nx.a:conv:100 x 4 x 4\nx.all:concat:218 x 4 x 4\n");
}

Test(blocks, repetitions_are_numbered_and_each_has_its_own_width)
{
    const char *blocks = "[block.step]\ntakes = out=2x, act=relu, stride=\n"
                         "conv = conv out=$out kernel=1 stride=$stride\nact = $act\n";

    assert_same(layers_of(blocks, "s.0 = step stride=2 act=none\n"
                                  "s = STEP repeat=2 first=1 ACT=silu\n"
                                  "nothing = step repeat=0\n"
                                  "r = step repeat=3, out=2..5,act=none"),
                "s.0.conv:conv:8 x 2 x 2\n"
                "s.1.conv:conv:16 x 2 x 2\ns.1.act:silu:16 x 2 x 2\n"
                "s.2.conv:conv:32 x 2 x 2\ns.2.act:silu:32 x 2 x 2\n"
                "r.0.conv:conv:2 x 2 x 2\nr.1.conv:conv:4 x 2 x 2\nr.2.conv:conv:5 x 2 x 2\n");
}

Test(blocks, may_read_an_earlier_layer_and_have_a_layer_types_name)
{
    assert_same(layers_of("[block.avgpool]\nc = conv out=3x kernel=1\np = avgpool kernel=2\n",
                          "x = avgpool from=input\ny = concat with=pool1"),
                "x.c:conv:3 x 8 x 8\nx.p:avgpool:3 x 4 x 4\ny:concat:7 x 4 x 4\n");
}

Test(blocks, go_with_the_model_and_may_not_change_in_a_resume)
{
    write_model(MLP, "t = tokens\nb = mlp repeat=2");
    succeeds("runner train model.ini run.dir=run");
    fails(2, "the model changed at block.mlp.act, from 'gelu' to 'relu'",
          "runner train model.ini run.dir=run --resume block.mlp.act=relu");
    const char *score = succeeds("runner test model.ini --weights run --json").out;

    succeeds("mv run/model.safetensors . && rm -r run model.ini");
    assert_near(
        number(
            parse_json(succeeds("runner test model.safetensors val-images-idx3-ubyte --json").out),
            "loss"),
        number(parse_json(score), "loss"), 1e-6);
}

Test(blocks, mistakes_are_named_with_their_lines)
{
    const char *cases[][3] = {
        {MLP, "b = mpl", "unknown layer type 'mpl'; did you mean 'mlp'?"},
        {MLP, "b = mlp ration=2",
         "model.ini:12: b: the block 'mlp' takes no 'ration'; did you mean 'ratio'?"},
        {MLP, "b = mlp drop=2", "model.ini:12: b: model.ini:9: block.mlp.path.rate"},
        {MLP, "b = mlp repeat=two", "repeat: expected a whole number from 0 to 4096, not 'two'"},
        {MLP, "b = mlp repeat=2 drop=0..x", "drop: expected a ramp between two numbers"},
        {"[block.a]\ntakes = out\nx = conv out=$out kernel=1\n", "b = a",
         "the block 'a' needs 'out'"},
        {"[block.a]\nx = conv out=$out kernel=1\n", "b = a",
         "model.ini:4: block.a.x: the block 'a' takes no 'out'"},
        {"[block.a]\ntakes = p=1 q=2\nx = relu\n", "b = a",
         "model.ini:4: block.a.takes: expected names"},
        {"[block.a]\ntakes = repeat\nx = relu\n", "b = a", "it has 'repeat' already"},
        {"[block.a]\nx = add with=pool1\n", "b = a",
         "the block 'a' has no 'pool1' before this line"},
        {"[block.a]\nx = b\n[block.b]\ny = a\n", "z = a", "the block 'a' cannot use itself"},
        {"[block.a]\nx = stage width=in blocks=1\n", "b = a",
         "its width must be a number, not 'in'"},
        {"[block.a]\nx = relu\n", "b = a repeat=4096", "more than the limit of 4096 layers"},
        {"[block.a]\nx = none\n[block.b]\nx = a repeat=4096\n[block.c]\nx = b repeat=4096\n",
         "z = c repeat=4096", "larger than the limit of 2 MiB"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        write_model(cases[i][0], cases[i][1]);
        fails(2, cases[i][2], "runner config model.ini");
    }
    write_model(MLP, "b = mlp");
    fails(2, "the model uses no block 'mpl'; did you mean 'mlp'?",
          "runner config model.ini block.mpl.act=silu");
    fails(2, "model.ini:6: layer b.fc1: its input has a height and a width",
          "runner plan model.ini");
}

/* With no momentum, one step moves each weight by its rate times its gradient. */
Test(blocks, rates_decay_from_the_head_down)
{
    const char *job = "runner train model.ini train.iters=1 train.momentum=0 data.val=";
    const char *weights[] = {"fc.bias", "b.1.fc2.bias", "b.0.fc2.bias", "bn1.bias"};

    write_model(MLP, "t = tokens\nb = mlp repeat=2");
    succeeds("%s run.dir=start train.lr=0 && %s run.dir=even train.lr=1", job, job);
    succeeds("%s run.dir=decayed train.lr=1 model.layer_decay=0.5", job);
    for (size_t i = 0; i < COUNT(weights); i++) {
        const floats start = read_tensor("start/last.safetensors", weights[i]);
        const double whole =
            largest_difference(read_tensor("even/last.safetensors", weights[i]), start);

        assert_near(largest_difference(read_tensor("decayed/last.safetensors", weights[i]), start) /
                        whole,
                    pow(0.5, (double)i), 1e-3);
    }
    fails(2, "model.layer_decay needs a model that is made of blocks",
          "runner config tiny.ini model.layer_decay=0.5");
}

Test(blocks, drop_path_rises_with_depth)
{
    write_model(MLP, "t = tokens\nb = mlp repeat=3 drop=0..0.5");
    succeeds("runner train model.ini run.dir=ramp");
    succeeds("runner train model.ini run.dir=key block.mlp.path=droppath model.drop_path=0.5");
    succeeds("runner train model.ini run.dir=none block.mlp.path=droppath");
    assert_near(checkpoint_difference("key/last.safetensors", "ramp/last.safetensors", true), 0, 0);
    cr_assert_gt(checkpoint_difference("none/last.safetensors", "ramp/last.safetensors", true),
                 1e-3);
    fails(2, "model.drop_path would have no effect", "runner config model.ini model.drop_path=0.1");
}

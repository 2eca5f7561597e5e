/* Blocks that nest, use themselves or multiply are refused with the place and the limit, wherever
 * they come from. With RUNNER_TEST_TIMED set, each refusal must also take less than a second. */
#include "capped.h"
#include "pretrained/repositories.h"
#include "runs.h"

TestSuite(block_limits, .init = enter_offline, .fini = leave_sandbox, .timeout = 300);

#define PLAN "runner plan big.ini"
#define TOO_DEEP "blocks are nested deeper than the limit of 16"
#define TOO_LARGE "the blocks, once written out, are larger than the limit of 2 MiB"
#define TOO_MANY "more than the limit of 4096 layers"

/* The blocks b1 to bN take `v`. Each uses the next with these arguments, in a line of this name. */
static const char *nested(long depth, const char *name, const char *arguments, const char *last)
{
    const char *blocks = "";

    for (long i = 1; i < depth; i++)
        blocks =
            text("%s[block.b%ld]\ntakes = v=1\n%s = b%ld %s\n", blocks, i, name, i + 1, arguments);
    return text("%s[block.b%ld]\ntakes = v=1\n%s\n", blocks, depth, last);
}

/* Its line 4 uses the block b1. */
static void write_model(const char *blocks)
{
    write_file("big.ini", text("[config]\nbase = tiny.ini\n[model.backbone]\nz = b1\n%s", blocks));
}

static void assert_refused(const char *blocks, const char *message)
{
    write_model(blocks);
    assert_has(refused(2, message, PLAN), "big.ini:4: z: ");
}

Test(block_limits, depth)
{
    write_model(nested(16, "x", "", "r = relu"));
    accepted(PLAN);
    BOTH(depth, 17, 200)
        assert_refused(nested(*depth, "x", "", "r = relu"),
                       "big.ini:52: z.x.x.x.x.x.x.x.x.x.x.x.x.x.x.x.x: " TOO_DEEP);
}

Test(block_limits, a_block_that_comes_back_to_itself)
{
    BOTH(depth, 1, 16)
        assert_refused(nested(*depth, "x", "", "x = b1"),
                       text("big.ini:%ld: the block 'b1' cannot use itself", 4 + 3 * *depth));
    assert_refused(nested(2, "x", "v=b2", "x = $v v=$v"),
                   "big.ini:10: the block 'b2' cannot use itself");
}

Test(block_limits, repeats_that_multiply)
{
    assert_refused(nested(2, "x", "repeat=4093", "r = relu"), "layer z.x.4092.r: " TOO_MANY);
    assert_refused(nested(16, "x", "repeat=4096", "r = relu"), TOO_MANY);
    assert_refused(nested(3, "x", "repeat=4096", "s = stage width=4 blocks=256"), TOO_MANY);
    BOTH(count, 4097, INT64_MAX)
        assert_refused(nested(2, "x", text("repeat=%ld", *count), "r = relu"),
                       "repeat: expected a whole number from 0 to 4096");
}

Test(block_limits, repeats_of_nothing)
{
    const char *nothings[] = {"", "x = none", "x = empty repeat=0\n[block.empty]\nr = relu"};

    for (size_t i = 0; i < COUNT(nothings); i++)
        BOTH(depth, 3, 15)
            assert_refused(nested(*depth, "x", "repeat=4096", nothings[i]), TOO_LARGE);
}

Test(block_limits, a_parameter_that_doubles)
{
    write_model(nested(11, "x", "v=$v$v", "r = relu"));
    accepted(PLAN);
    BOTH(depth, 12, 200)
        assert_refused(nested(*depth, "x", "v=$v$v", "r = relu"),
                       "big.ini:37: block.b11.x: a value grows past the limit of 1024 bytes");
}

/* Each level puts its place and its name in front of the message. */
Test(block_limits, long_names_leave_room_for_the_limit)
{
    BOTH(bytes, 40, 5000) {
        const char *name = text("x%0*d", (int)*bytes, 0);

        assert_refused(nested(17, name, "", "r = relu"), TOO_DEEP);
        assert_refused(nested(8, name, "", "r = relu"), "longer than the limit of 200 bytes");
    }
}

Test(block_limits, in_a_model_file)
{
    const char *cases[][2] = {
        {nested(17, "x", "", "r = relu"), TOO_DEEP},
        {nested(2, "x", "", "x = b1"), "the block 'b1' cannot use itself"},
        {nested(3, "x", "repeat=4096", "r = relu"), TOO_MANY},
        {nested(3, "x", "repeat=4096", "x = none"), TOO_LARGE},
        {nested(12, "x", "v=$v$v", "r = relu"), "past the limit of 1024 bytes"},
    };

    accepted(TRAIN "run.dir=run train.epochs=1");
    for (size_t i = 0; i < COUNT(cases); i++) {
        json_t *lines = json_string(text("[model.more]\nz = b1\n%s", cases[i][0]));
        char *quoted = lasting(json_dumpb(lines, NULL, 0, JSON_ENCODE_ANY));

        quoted[json_dumpb(lines, quoted, SIZE_MAX, JSON_ENCODE_ANY) - 1] = '\0';
        json_decref(lines);
        succeeds("cp run/model.safetensors big.safetensors");
        edit_checkpoint("big.safetensors", "[model.cls_head]",
                        text("%s[model.cls_head]", quoted + 1));
        assert_has(refused(2, cases[i][1], "runner predict big.safetensors val-images-idx3-ubyte"),
                   "big.safetensors:");
    }
}

Test(block_limits, as_the_depth_of_a_repository)
{
    const char *cases[][2] = {
        {"{'num_hidden_layers': 400}", TOO_MANY},
        {"{'num_hidden_layers': 4097}", "repeat: expected a whole number from 0 to 4096"},
        {"{'num_hidden_layers': 1e300}", "repeat: expected a whole number from 0 to 4096"},
        {"{'model_type': 'resnet', 'architectures': null, 'hidden_act': 'relu', "
         "'depths': [256, 256, 256, 256]}",
         TOO_MANY},
        {"{'depths': [1, 1, 1000000000, 1]}", "layer3.blocks: expected a value in [1, 256]"},
    };

    write_vit();
    for (size_t i = 0; i < COUNT(cases); i++) {
        change_json("vit/config.json", cases[i][0]);
        assert_has(refused(2, cases[i][1], "runner train job.ini model.pretrained=vit"), "vit:");
        assert_has(refused(2, cases[i][1], "runner predict vit set"), "vit:");
    }
}

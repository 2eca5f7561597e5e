/* What the engine makes of a transformer: linear layers that do their neighbours' work, and a last
 * block that computes the class token alone. Neither may change a result. */
#include "ranks.h"

static const char transformer[] = "[config]\n"
                                  "base = net.ini\n"
                                  "[block.encoder]\n"
                                  "norm1 = layernorm\n"
                                  "qkv = linear out=3x\n"
                                  "attn = attention heads=2\n"
                                  "proj = linear out=in\n"
                                  "gamma1 = scale value=0.5\n"
                                  "path = droppath\n"
                                  "sum1 = add with=in\n"
                                  "norm2 = layernorm\n"
                                  "fc1 = linear out=2x\n"
                                  "act = gelu\n"
                                  "fc2 = linear out=in\n"
                                  "gamma2 = scale value=0.5\n"
                                  "sum2 = add with=sum1\n"
                                  "[model]\n"
                                  "drop_path = 0.3\n"
                                  "[model.backbone]\n"
                                  "patches = tokens\n"
                                  "cls_token = tensor std=0.5\n"
                                  "joined = concat with=patches axis=tokens\n"
                                  "blocks = encoder repeat=2\n"
                                  "norm = layernorm\n"
                                  "first = pick count=1\n";

static void enter(void)
{
    enter_ranks_sandbox();
    write_file("vit.ini", transformer);
}

TestSuite(transformer, .init = enter, .fini = leave_sandbox, .timeout = 300);

static void assert_fusion_changes_nothing(const char *overrides)
{
    succeeds("rm -rf yes no; for choice in yes no; do runner train vit.ini train.iters=4 "
             "run.dir=$choice model.fuse=$choice model.recompute=$choice %s || exit; done",
             overrides);
    const double difference =
        checkpoint_difference("yes/last.safetensors", "no/last.safetensors", false);

    cr_expect_leq(difference, 1e-5, "%s: off by %g", overrides, difference);
}

Test(transformer, fusing_and_picking_early_change_nothing)
{
    const char *plan = succeeds("runner plan vit.ini").out;

    assert_has(plan, "linear+scale+droppath+add");
    assert_has(plan, "gelu+linear+scale+add");
    cr_assert_eq(occurrences(plan, "attention+pick"), 1, "%s", plan);
    assert_fusion_changes_nothing("");
    assert_fusion_changes_nothing("'model.backbone.first=pick first=1 count=1'");
    assert_fusion_changes_nothing("'model.backbone.norm=dropout'");
    assert_fusion_changes_nothing("'model.backbone.norm=add with=blocks.0'");
    assert_fusion_changes_nothing(
        "model.freeze=blocks.1.proj,blocks.1.gamma2 model.freeze_random=yes");
    assert_fusion_changes_nothing("model.freeze=blocks.1.fc2,blocks.0 model.freeze_random=yes");
}

Test(transformer, a_hook_in_the_last_block_sees_every_token)
{
    const char *hook = "hook.tap.hooked_module=blocks.1.fc1 hook.tap.hook_pos=forward";
    const char *first = "hook.tap.hooked_module=blocks.0.fc1 hook.tap.hook_pos=forward";
    const char *job = "runner train vit.ini train.iters=1 data.val=";

    /* It takes the second axis of N x L x C for channels. */
    assert_near(number_after(succeeds("%s run.dir=a %s", job, hook).err, "tap.input.channels="),
                number_after(succeeds("%s run.dir=b %s", job, first).err, "tap.input.channels="),
                0);
    assert_fusion_changes_nothing("hook.tap.hooked_module=blocks.1.fc1 hook.tap.hook_pos=backward");
}

/* Inverted blocks run as one node where they can, and must train as their layers do one by one. */
#include "ranks.h"

/* The four forms: with and without the expansion, and with and without the gate. */
static const char four_blocks[] =
    "[config]\n"
    "base = net.ini, runner://models/blocks/efficientnet.ini\n"
    "[model.backbone]\n"
    "a = separable out=6\n"
    "b = inverted skip=residual kernel=5 pad=2\n"
    "c = ungated mid=20\n"
    "d = filtered stride=2\n"
    "[parallel]\n"
    "sync_batchnorm = no\n"
    "[block.filtered]\n"
    "takes = stride=1\n"
    "dw = conv out=in groups=in kernel=3 pad=1 stride=$stride bias=no\n"
    "bn = batchnorm\n"
    "act = gelu\n"
    "pw = conv out=5 kernel=1 bias=no\n"
    "[block.ungated]\n"
    "takes = mid\n"
    "wide = conv out=$mid kernel=1 bias=no\n"
    "bn = batchnorm\n"
    "act = hardswish\n"
    "rest = filtered\n";

static void enter(void)
{
    enter_ranks_sandbox();
    write_file("four.ini", four_blocks);
}

TestSuite(inverted, .init = enter, .fini = leave_sandbox, .timeout = 300);

static int fused_blocks(const char *overrides)
{
    const char *table = succeeds("runner bench four.ini --steps 1 %s", overrides).out;

    return (int)occurrences(table, "inverted_block");
}

static void assert_fusion_changes_nothing(const char *launcher, const char *overrides)
{
    succeeds("rm -rf yes no; for choice in yes no; do %s runner train four.ini train.iters=3 "
             "train.lr=0.01 run.dir=$choice model.fuse=$choice %s || exit; done",
             launcher, overrides);
    const double difference =
        checkpoint_difference("yes/last.safetensors", "no/last.safetensors", false);

    cr_expect_leq(difference, 1e-4, "%s: off by %g", overrides, difference);
}

Test(inverted, each_form_is_one_node)
{
    cr_assert_eq(fused_blocks(""), 4);
    cr_assert_eq(fused_blocks("model.fuse=no"), 0);
}

Test(inverted, train_as_their_layers_do)
{
    const char *read_from_outside = "'model.backbone.side=avgpool from=c.act' "
                                    "'model.backbone.narrow=conv out=5 kernel=1' "
                                    "'model.backbone.sum=add with=d'";
    const char *variants[] = {"run.threads=3",
                              "run.backend=reference",
                              "model.freeze=b.bn1,b.se,c.wide,c.rest.bn model.freeze_random=yes",
                              "model.freeze=conv1,bn1,a,b.conv_pw model.freeze_random=yes",
                              "parallel.micro_batches=2",
                              "hook.tap.hooked_module=b.act1 hook.tap.hook_pos=backward",
                              read_from_outside};

    for (size_t i = 0; i < COUNT(variants); i++)
        assert_fusion_changes_nothing("", variants[i]);
}

Test(inverted, share_statistics_across_ranks)
{
    needs_mpi();
    assert_fusion_changes_nothing(MPIRUN "-n 2", "parallel.sync_batchnorm=yes");
}

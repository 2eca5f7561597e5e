/* The passes that hooks make, and the scores that give way to theirs. */
#include "../pretrained/repositories.h"
#include "ranks.h"

RANKS_SUITE(further_passes);

Test(further_passes, the_gradient_of_the_batch_is_the_slope_of_the_loss)
{
    const char *models[] = {
        "conv1 = conv out=16 kernel=7 stride=2 pad=3\nbn1 = batchnorm\nrelu = relu\npool = maxpool "
        "kernel=3 stride=2 pad=1\nlayer1 = stage width=16 blocks=1\nall = avgpool\nflat = "
        "flatten\n",
        "conv1 = conv out=16 kernel=3 pad=1\ndepthwise = conv out=16 kernel=3 pad=1 groups=16\nbn "
        "= batchnorm\nact = silu\nflat = flatten\n",
        "patches = conv out=16 kernel=4 stride=4\nrow = tokens\nblock = transformer heads=2\nfirst "
        "= pick count=1\n",
    };

    for (size_t i = 0; i < COUNT(models); i++) {
        write_file(
            "model.ini",
            text("[config]\nbase = runner://models/blocks/transformer.ini\n[model.backbone]\n%sfc "
                 "= linear out=classes\n"
                 "[data]\ntrain = train-images-idx3-ubyte\nchannels = 3\nsize = 16\n[train]\niters "
                 "= 5\nbatch = 8\n",
                 models[i]));
        succeeds("runner train model.ini run.dir=run%zu", i);
        const char *said =
            succeeds("runner predict run%zu val-images-idx3-ubyte hook.passer.slopes=yes "
                     "run.backend=${RUNNER_TEST_BACKEND:-cpu}",
                     i)
                .err;

        assert_near(number_after(said, "slope ratio "), 1, 0.03);
    }
}

Test(further_passes, a_pass_as_in_training_repeats_the_step_in_any_layout)
{
    const char *layouts[] = {"", MPIRUN "-n 3 ", MPIRUN "-n 2 ", MPIRUN "-n 4 "};
    const char *keys[] = {"", "", "parallel.pipeline=2", "parallel.tensor=2d"};

    needs_mpi();
    for (size_t i = 0; i < COUNT(layouts); i++) {
        const char *train = text("%s runner train net.ini train.epochs=1 train.label_smoothing=0.1 "
                                 "train.class_weights=balanced model.guard_batchnorm=no %s",
                                 layouts[i], keys[i]);

        succeeds("%s run.dir=plain%zu", train, i);
        succeeds("%s run.dir=again%zu hook.passer.repeats=yes", train, i);
        cr_assert_lt(checkpoint_difference(text("again%zu/last.safetensors", i),
                                           text("plain%zu/last.safetensors", i), true),
                     1e-5);
    }
}

Test(further_passes, a_hook_that_publishes_its_own_f1_keeps_it)
{
    succeeds("runner train tiny.ini run.dir=run hook.usurper.scalar=f1");
    assert_near(number(json_array_get(records("run/metrics.jsonl", "val"), 0), "f1"), 2, 0);
}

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
            succeeds("runner test run%zu data.val=val-images-idx3-ubyte hook.passer.slopes=yes "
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

#define SMALL_MODEL(layer) \
    "[model.backbone]\nflat = flatten\nhidden = linear out=16\nmiddle = " layer "\nfc = linear " \
    "out=classes\n[data]\ntrain = train-images-idx3-ubyte\n[train]\niters = 2\nbatch = 6\n"

Test(further_passes, masks_repeat_unless_new_draws_are_asked_for)
{
    write_file("model.ini", SMALL_MODEL("dropout"));
    succeeds("runner train model.ini run.dir=run");
    const char *said =
        succeeds("runner predict run val-images-idx3-ubyte hook.passer.draws=yes").err;

    cr_assert_eq(number_after(said, "pass 0 gave "), number_after(said, "pass 1 gave "));
    cr_assert_neq(number_after(said, "pass 1 gave "), number_after(said, "pass 2 gave "));
    cr_assert_neq(number_after(said, "pass 2 gave "), number_after(said, "pass 3 gave "));
    fails(1, "needs a step's labels",
          "runner predict run val-images-idx3-ubyte hook.passer.slopes=yes");
}

Test(further_passes, a_term_of_the_loss_sees_the_batch_of_each_pass)
{
    write_file("model.ini", SMALL_MODEL("relu"));
    const result run = succeeds("runner train model.ini hook.passer.watches=yes");
    const char *said = text("%s%s", run.out, run.err);

    cr_assert(strstr(said, "the step's pass has pictures") &&
              !strstr(said, "step's pass has zeros"));
    cr_assert(strstr(said, "the further pass has zeros") &&
              !strstr(said, "further pass has pictures"));
}

Test(further_passes, a_backward_pass_sees_buffers_as_its_forward_pass_left_them)
{
    write_file("model.ini", SMALL_MODEL("drift"));
    succeeds("runner train model.ini hook.passer.repeats=yes");
    succeeds("runner train model.ini parallel.micro_batches=3");
}

Test(further_passes, a_hook_that_publishes_its_own_f1_keeps_it)
{
    succeeds("runner train tiny.ini run.dir=run hook.usurper.scalar=f1");
    assert_near(number(json_array_get(records("run/metrics.jsonl", "val"), 0), "f1"), 2, 0);
}

/* However the ranks share the work, the result is that of one process. */
#include "ranks.h"

RANKS_SUITE(layouts);

#define FROZEN "model.freeze=bn1,layer1.0.bn1,layer1.0.bn2 model.freeze_random=yes "
#define GRID_2D "parallel.tensor=2d parallel.tensor_size=4 "

static void assert_same_score(const json_t *got, const json_t *due)
{
    assert_near(number(got, "samples"), 23, 0);
    assert_near(number(got, "correct"), number(due, "correct"), 0);
    assert_near(number(got, "loss"), number(due, "loss"), 1e-4);
}

static void assert_same_training(int ranks, const char *layout, const char *recipe)
{
    succeeds("rm -rf one many; runner train net.ini run.dir=one %s", recipe);
    const result done =
        succeeds(MPIRUN "-n %d runner train net.ini run.dir=many %s %s", ranks, recipe, layout);
    const char *phases[] = {"epoch", "val"};

    cr_assert_eq(occurrences(done.out, "last.safetensors"), 1);
    cr_assert_eq(occurrences(done.err, "training in"), 1);
    assert_near(checkpoint_difference("many/last.safetensors", "one/last.safetensors", false), 0,
                1e-4);
    assert_near(checkpoint_difference("many/best.safetensors", "one/best.safetensors", true), 0,
                1e-4);
    for (size_t i = 0; i < COUNT(phases); i++)
        assert_near(number(json_array_get(records("many/metrics.jsonl", phases[i]), 1), "loss"),
                    number(json_array_get(records("one/metrics.jsonl", phases[i]), 1), "loss"),
                    1e-4);
}

static void assert_like_one_process(int ranks, const char *layout, const char *recipe)
{
    const char *test = "runner test net.ini --weights many/last.safetensors --json";

    assert_same_training(ranks, layout, recipe);
    const json_t *alone = parse_json(succeeds("%s", test).out);
    const json_t *together = parse_json(succeeds(MPIRUN "-n %d %s %s", ranks, test, layout).out);

    assert_same_score(together, alone);
    cr_assert(
        json_equal(json_object_get(together, "confusion"), json_object_get(alone, "confusion")));
}

Test(layouts, two_replicas)
{
    needs_mpi();
    assert_like_one_process(2, "", "");
}

Test(layouts, three_replicas)
{
    needs_mpi();
    assert_like_one_process(3, "", "");
}

Test(layouts, grid_2d)
{
    needs_mpi();
    assert_like_one_process(4, "parallel.tensor=2d", "");
}

Test(layouts, grid_2_5d)
{
    needs_mpi();
    assert_like_one_process(8, "parallel.tensor=2.5d parallel.depth=2", "");
}

Test(layouts, grid_3d)
{
    needs_mpi();
    assert_like_one_process(8, "parallel.tensor=3d", "");
}

Test(layouts, two_stages)
{
    needs_mpi();
    assert_like_one_process(2, "parallel.pipeline=2", FROZEN);
}

Test(layouts, two_stages_of_2d)
{
    needs_mpi();
    assert_like_one_process(8, GRID_2D "parallel.pipeline=2 parallel.cuts=fc2", FROZEN);
}

/* Each of these needs something summed over the right ranks, and over no others. */
#define RICH \
    "train.clip_norm=0.3 train.accumulate=3 train.class_weights=1,2,3,1,2 hook.ema.momentum=0.3 " \
    "train.label_smoothing=0.1 data.flip=yes hook.gpu_normalize.enabled=yes model.recompute=yes "

Test(layouts, the_whole_recipe_on_replicas_of_a_grid)
{
    needs_mpi();
    assert_same_training(8, GRID_2D, RICH);
}

Test(layouts, the_whole_recipe_on_replicas_of_a_pipeline)
{
    needs_mpi();
    assert_same_training(6, "parallel.pipeline=3 parallel.micro_batches=4", RICH FROZEN);
}

Test(layouts, soft_labels_reach_split_logits)
{
    needs_mpi();
    assert_same_training(8, "parallel.tensor=3d parallel.micro_batches=2",
                         "hook.soften.enabled=yes " FROZEN);
}

/* Its 1.4 million weights make two buckets of gradients, and more than one strip of anything. */
Test(layouts, a_large_layer)
{
    needs_mpi();
    const char *wide = "'model.cls_head.fc=linear out=20001' train.lr=0.002";

    assert_same_training(2, "", wide);
    assert_same_training(4, "parallel.tensor=2d", wide);
}

Test(layouts, a_run_resumes_under_another_layout)
{
    needs_mpi();
    const char *train = "runner train net.ini run.dir=run --resume train.accumulate=2 "
                        "hook.ema.momentum=0.3 " FROZEN;

    succeeds("%s run.dir=one", train);
    exits(75, "%s hook.sabotage.action=term hook.sabotage.at=3", train);
    const result second =
        exits(75, MPIRUN "-n 4 %s parallel.tensor=2d hook.sabotage.action=term hook.sabotage.at=7",
              train);

    assert_has(second.err, "changed: ranks: 1 -> 4");
    assert_has(second.err, "changed: parallel.tensor: none -> 2d");
    succeeds(MPIRUN "-n 2 %s parallel.pipeline=2", train);
    assert_near(checkpoint_difference("run/last.safetensors", "one/last.safetensors", true), 0,
                1e-4);
}

Test(layouts, tta_and_fewer_samples_than_ranks)
{
    needs_mpi();
    const char *test = "runner test net.ini --weights run/last.safetensors --json --tta "
                       "hook.tta.flip=yes data.val=few-images-idx3-ubyte";
    const char *layouts[] = {"", "parallel.pipeline=2", "parallel.tensor=2d"};

    write_idx("few", 3, 3, 5);
    succeeds("runner train net.ini run.dir=run");
    const json_t *alone = parse_json(succeeds("%s", test).out);

    for (size_t i = 0; i < COUNT(layouts); i++) {
        const json_t *together = parse_json(succeeds(MPIRUN "-n 4 %s %s", test, layouts[i]).out);

        assert_near(number(together, "samples"), 3, 0);
        assert_near(number(together, "views"), 2, 0);
        assert_near(number(together, "correct"), number(alone, "correct"), 0);
        assert_near(number(together, "loss"), number(alone, "loss"), 1e-6);
    }
}

Test(layouts, the_example_hooks_see_the_whole_model)
{
    needs_mpi();
    const char *train = "runner train net.ini --plugin-dir pack hook.logger.interval=5 " FROZEN;
    const char *stats = "hook.gradient_stats.interval=5";

    succeeds(
        "cp -r --no-preserve=mode $SOURCE/examples/pack . && PKG_CONFIG_PATH=$BUILD make -C pack "
        "gradient_stats.so");
    succeeds("%s %s run.dir=one", train, stats);
    succeeds(MPIRUN "-n 8 %s %s run.dir=many parallel.pipeline=2 " GRID_2D, train, stats);
    assert_near(number(json_array_get(records("many/metrics.jsonl", "train"), 0), "grad_norm"),
                number(json_array_get(records("one/metrics.jsonl", "train"), 0), "grad_norm"),
                1e-4);

    /* The first stage mixes the pictures, and the last the labels. */
    succeeds(MPIRUN "-n 3 %s hook.mixup.alpha=4 run.dir=flat", train);
    succeeds(MPIRUN "-n 6 %s hook.mixup.alpha=4 run.dir=deep parallel.pipeline=2", train);
    assert_near(checkpoint_difference("deep/last.safetensors", "flat/last.safetensors", true), 0,
                1e-4);
}

Test(layouts, a_pipeline_serves_bench_forward_passes_and_rehearsals)
{
    needs_mpi();
    const char *train = "runner train tiny.ini train.lr=0 hook.precise_bn.num_iters=2 "
                        "hook.dump.again=yes";

    assert_has(succeeds(MPIRUN "-n 2 runner bench net.ini --steps 2 parallel.pipeline=2").out,
               "samples_per_s");
    succeeds("%s run.dir=one", train);
    /* The middle stage has no weights. */
    succeeds(MPIRUN "-n 3 %s run.dir=many parallel.pipeline=3 parallel.cuts=relu1,fc "
                    "parallel.micro_batches=4 hook.inputs.modules=fc",
             train);
    assert_has(read_file("fc.txt"), "training=1 first=4 count=2\ntraining=1 first=6 count=2\n");
    assert_near(largest_difference(read_tensor("many/last.safetensors", "bn1.running_mean"),
                                   read_tensor("one/last.safetensors", "bn1.running_mean")),
                0, 1e-5);
}

Test(layouts, sizes_that_do_not_fit_are_refused)
{
    needs_mpi();
    const result three = exits(2, MPIRUN "-n 3 runner train net.ini parallel.tensor=2d");

    assert_has(three.err, "3 ranks do not fit a 2d grid; the sizes that would are 1, 4, 9, 16,");
    cr_assert_eq(occurrences(three.err, "error:"), 1);
    fails(2, "would are 1, 8, 27, 64,",
          "runner train net.ini parallel.tensor=3d parallel.tensor_size=4");
    fails(2, "of depth 2; the sizes that would are 2, 8, 18, 32,",
          "runner train net.ini parallel.tensor=2.5d parallel.depth=2");
    fails(2, "would fit are 8, 16, 24", "runner train net.ini parallel.pipeline=2 " GRID_2D);
    fails(2, "parallel.depth needs parallel.tensor = 2.5d",
          "runner config net.ini parallel.depth=2");
    fails(2, "no stage can start at 'layer1.0.conv2'",
          MPIRUN "-n 2 runner train net.ini parallel.pipeline=2 parallel.cuts=layer1.0.conv2");
    fails(2, "'backbone' spans stages",
          MPIRUN "-n 2 runner train net.ini parallel.pipeline=2 parallel.cuts=layer1 "
                 "hook.tap.hook_pos=forward");
    fails(2, "can be cut into at most 2", MPIRUN "-n 3 runner train tiny.ini parallel.pipeline=3");
}

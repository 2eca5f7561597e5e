/* What a training step asks of a GPU, as the stand-in counts it. docs/gpu.md has these figures. */
#include "gpu.h"

SUITE(cuda_costs);

typedef struct budget {
    double gigabytes, launches, calls;
} budget;

/* The benchmark waits for its first two steps, and of the two that it times only for the last. */
static void hold_to(const char *model, int batch, const char *precision, budget most)
{
    need_cuda();
    const result done =
        succeeds("STAND_IN_DRY=1 STAND_IN_MIB=81000 STAND_IN_COUNTS=counts runner bench "
                 "$SOURCE/configs/bench/%s.ini train.batch=%d hook.gpu_normalize.enabled=yes "
                 "--steps 2" ON_STAND_IN "backend.cuda.precision=%s",
                 model, batch, precision);
    const json_t *step = counts_of_step("counts", 4);
    const double gigabytes = number(step, "bytes") / 1e9;

    assert_lacks(done.out, "detours");
    assert_lacks(done.err, "no kernel");
    cr_expect(gigabytes <= most.gigabytes && gigabytes > 0.8 * most.gigabytes, "%g GB", gigabytes);
    cr_expect(number(step, "launches") <= most.launches, "%g launches", number(step, "launches"));
    cr_expect(number(step, "calls") <= most.calls, "%g calls", number(step, "calls"));
    cr_expect_eq(number(step, "waits"), 0);
}

/* Eager PyTorch is estimated to move 120 GB. */
Test(cuda_costs, resnet50_in_bfloat16)
{
    hold_to("resnet50", 256, "bfloat16", (budget){96, 680, 24});
}

Test(cuda_costs, dinov2_small_in_bfloat16)
{
    hold_to("dinov2_small", 256, "bfloat16", (budget){84, 630, 24});
}

Test(cuda_costs, a_dry_run_counts_as_a_real_one_does)
{
    const char *bench = "runner bench $SOURCE/configs/bench/small.ini train.batch=4 --steps 1";

    need_cuda();
    succeeds("STAND_IN_COUNTS=real %s data.size=16" IN_BFLOAT16, bench);
    succeeds("STAND_IN_COUNTS=dry STAND_IN_DRY=1 %s data.size=16" IN_BFLOAT16, bench);
    const json_t *real = counts_of_step("real", 3), *dry = counts_of_step("dry", 3);

    assert_near(number(dry, "bytes") / number(real, "bytes"), 1, 0.02);
    assert_near(number(dry, "launches"), number(real, "launches"), 0);
}

/* Ten times the batches cost no more waits, and give the same scores. */
Test(cuda_costs, a_validation_does_not_wait_for_each_batch)
{
    const char *train = "runner train tiny.ini train.epochs=2 hook.logger.interval=1000";

    need_cuda();
    succeeds("STAND_IN_COUNTS=few.json %s run.dir=few train.eval_batch=10" IN_FLOAT32, train);
    succeeds("STAND_IN_COUNTS=many.json %s run.dir=many train.eval_batch=1" IN_FLOAT32, train);
    const char *total = "awk -F '\"waits\": ' '{ sum += $2 } END { print \"waits\", sum }'";

    assert_same(succeeds("%s many.json", total).out, succeeds("%s few.json", total).out);
    assert_near(number(json_array_get(records("many/metrics.jsonl", "val"), 1), "loss"),
                number(json_array_get(records("few/metrics.jsonl", "val"), 1), "loss"), 1e-6);
}

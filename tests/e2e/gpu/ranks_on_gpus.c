/* Several ranks under the stand-in: they sum through NCCL, and none waits for ever. */
#include "gpu.h"
#include "ranks.h"

RANKS_SUITE(cuda_ranks);

#define TRAIN "runner train net.ini train.epochs=1 "

/* Each sees two GPUs of its own, as under `srun --gpus-per-task=2`, and is told only its rank. */
Test(cuda_ranks, synchronised_batch_norm_stays_on_the_gpus)
{
    const char *rank = "env -u OMPI_COMM_WORLD_SIZE STAND_IN_GPUS=2";
    const char *train = TRAIN "run.dir=three hook.logger.interval=100" IN_FLOAT32;

    need_cuda();
    needs_mpi();
    succeeds(TRAIN "run.dir=one");
    succeeds("%s", EACH_ITS_OWN(text("%s STAND_IN_COUNTS=counts %s", rank, train),
                                text("%s STAND_IN_FIRST_GPU=2 %s", rank, train),
                                text("%s STAND_IN_FIRST_GPU=4 %s", rank, train)));
    assert_near(checkpoint_difference("three/last.safetensors", "one/last.safetensors", true), 0,
                1e-4);
    const json_t *step = counts_of_step("counts", 3);

    /* Two for each of the three norms, the loss, and the gradients. */
    cr_expect_eq(number(step, "sums"), 2 * 3 + 2, "%g sums", number(step, "sums"));
    cr_expect_eq(number(step, "waits"), 0);
}

Test(cuda_ranks, a_fault_on_one_gpu_ends_the_job)
{
    need_cuda();
    needs_mpi();
    const char *train = TRAIN "run.dir=a hook.logger.interval=1" ON_STAND_IN;
    const result done =
        exits(1, "%s", EACH_ITS_OWN(train, text("env STAND_IN_FAULT=250 %s", train)));

    assert_has(done.err, "rank 1: ");
    assert_has(done.err, "an illegal memory access");
}

Test(cuda_ranks, a_sum_that_never_ends_is_given_up)
{
    need_cuda();
    needs_mpi();
    fails(1, "a sum between GPUs failed",
          "STAND_IN_BROKEN_SUM=12 " MPIRUN "-n 2 " TRAIN "run.dir=a" ON_STAND_IN);
    fails(1, "has waited 1 seconds for the other ranks",
          "STAND_IN_STUCK_SUM=12 " MPIRUN "-n 2 " TRAIN
          "run.dir=b backend.cuda.timeout=1" ON_STAND_IN);
}

Test(cuda_ranks, two_on_one_gpu_are_told_so)
{
    need_cuda();
    needs_mpi();
    fails(1, "each of the 2 ranks on this host needs a GPU of its own",
          "STAND_IN_GPUS=1 " MPIRUN "-n 2 " TRAIN "run.dir=a" ON_STAND_IN);
}

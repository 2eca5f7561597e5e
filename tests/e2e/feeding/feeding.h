/* For the tests of augmentations, samplers and data sets. */
#ifndef TESTS_FEEDING_H
#define TESTS_FEEDING_H

#include "pictures.h"
#include "ranks.h"
#include "runs.h"

/* Hides the plugins of this folder from one command. */
#define WITHOUT_PLUGINS "RUNNER_PLUGIN_PATH= "
/* The batches go to batch.f32, unnormalised. */
#define SHOWN "hook.dump.enabled=yes data.mean=0 data.std=1 train.lr=1e-6 "

/* photos.ini trains on the folder `photos`, which the test makes. */
static inline void enter_feeding_sandbox(void)
{
    enter_sandbox();
    setenv("RUNNER_PLUGIN_PATH",
           BUILD_TREE "/tests/plugins/.libs:" BUILD_TREE "/tests/e2e/feeding/.libs", 1);
    write_file("photos.ini", "[config]\nbase = tiny.ini\n"
                             "[data]\ntrain = photos\nval =\nsize = 8\nreaders = image\n");
}

#define FEEDING_SUITE(name) \
    TestSuite(name, .init = enter_feeding_sandbox, .fini = leave_sandbox, .timeout = 300)

static inline floats batches_of(const char *command)
{
    succeeds("rm -rf run batch.f32; %s run.dir=run", command);
    return read_floats("batch.f32");
}

/* It stops in the middle of the second epoch, if an epoch has from 5 to 8 steps. */
static inline void assert_resumes_exactly(const char *train)
{
    succeeds("%s run.dir=whole", train);
    exits(75, "%s run.dir=broken hook.sabotage.action=term hook.sabotage.at=9", train);
    assert_has(succeeds("%s run.dir=broken --resume data.workers=3", train).err, "at step 9 of");
    assert_same_run("broken", "whole");
}

static inline void assert_two_ranks_agree(const char *train)
{
    succeeds("%s run.dir=one", train);
    succeeds(MPIRUN "-n 2 %s run.dir=two parallel.sync_batchnorm=yes", train);
    assert_near(checkpoint_difference("two/last.safetensors", "one/last.safetensors", true), 0,
                1e-4);
}

#endif

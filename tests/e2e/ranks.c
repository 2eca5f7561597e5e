/* Several ranks make one run: they start, stop and fail together. */
#include "ranks.h"
#include "clips.h"
#include "runs.h"

RANKS_SUITE(ranks);

#define TRAIN \
    "runner train net.ini parallel.sync_batchnorm=no train.epochs=4 train.accumulate=2 " \
    "data.flip=yes hook.ema.momentum=0.1 hook.logger.interval=1 --resume "

/* Two ranks, of which only the second has these further arguments. */
static const char *with_second(const char *command, const char *more)
{
    return EACH_ITS_OWN(command, text("%s %s", command, more));
}

Test(ranks, a_signal_or_a_death_on_one_rank_changes_nothing)
{
    needs_mpi();
    const char *train = TRAIN "run.dir=b";

    succeeds(MPIRUN "-n 2 " TRAIN "run.dir=a");
    const result stopped = exits(75, "%s", with_second(train, "hook.sabotage.action=usr1"));

    cr_assert_eq(occurrences(stopped.err, "interrupted at step 3 of 20"), 1, "%s", stopped.err);
    cr_assert_eq(occurrences(stopped.err, "to continue: mpirun -n 2 runner train"), 1);
    fails(75, "interrupted at step 7 of 20", "%s",
          EACH_ITS_OWN(text("%s hook.sabotage.action=term hook.sabotage.at=7", train), train));
    exits(137, "%s", with_second(train, "hook.sabotage.action=kill hook.sabotage.at=13"));
    assert_has(succeeds(MPIRUN "-n 2 %s", train).err, "at step 10 of 20");
    assert_same_run("b", "a");
}

Test(ranks, multigrid_and_precise_bn_resume_exactly)
{
    needs_mpi();
    const char *train =
        TRAIN "'model.backbone.pool2=avgpool' train.batch=4 train.steps=3 train.accumulate=1 "
              "hook.multigrid.long_cycle_factors=1:0.7071,1:1 hook.precise_bn.num_iters=3";

    succeeds(MPIRUN "-n 2 %s run.dir=a", train);
    exits(75, "%s", with_second(text("%s run.dir=b", train), "hook.sabotage.action=term"));
    succeeds(MPIRUN "-n 2 %s run.dir=b", train);
    assert_same_run("b", "a");
}

Test(ranks, each_sample_goes_to_one_rank)
{
    needs_mpi();
    const char *train = "runner train net.ini hook.trace.show=batches";
    const char *samples = "cut -d' ' -f3- -s trace.txt | tr ' ' '\\n' | sort -n | uniq -c";

    succeeds("%s run.dir=one", train);
    const char *alone = succeeds("%s; rm trace.txt", samples).out;

    succeeds(MPIRUN "-n 3 %s run.dir=three", train);
    assert_same(succeeds("%s", samples).out, alone);
}

Test(ranks, any_number_of_them_scores_each_sample_once)
{
    needs_mpi();
    const char *test = "runner test tiny.ini --weights run/last.safetensors --json "
                       "hook.dump.enabled=yes";

    write_idx("val", 499, 5, 2);
    succeeds("runner train tiny.ini run.dir=run train.iters=3");
    const json_t *alone = parse_json(succeeds("%s", test).out);

    cr_assert_gt(json_array_size(json_object_get(alone, "confusion")), 5);
    for (int ranks = 1; ranks <= 4; ranks++) {
        const json_t *scores =
            parse_json(succeeds("rm pixels.txt *.f32; " MPIRUN "-n %d %s", ranks, test).out);

        assert_near(number(scores, "samples"), 499, 0);
        cr_assert(
            json_equal(json_object_get(scores, "confusion"), json_object_get(alone, "confusion")));
        cr_assert_eq(read_floats("logits.f32").count, 499 * 5UL);
        assert_same(succeeds("cut -d'#' -f2 pixels.txt | sort -n").out, succeeds("seq 0 498").out);
    }
}

Test(ranks, a_stop_request_on_one_rank_stops_all)
{
    needs_mpi();
    const result done = succeeds("%s", with_second(TRAIN "run.dir=a", "hook.sabotage.action=stop"));

    cr_assert_eq(occurrences(done.err, "stopped at step 3 by hook 'sabotage': enough"), 1);
    assert_has(succeeds("runner inspect a/last.safetensors --json").out, "\"iter\": 3");
}

/* In between, the leader broadcasts what the other never receives. On a device, nothing follows
 * that would make the leader wait. */
Test(ranks, ranks_that_fail_at_different_points_still_agree)
{
    needs_mpi();
    fails(1, "after the update",
          MPIRUN "-n 2 " TRAIN "run.dir=a train.accumulate=1 hook.sabotage.action=fail_apart "
                 "hook.sabotage.priority=highest run.backend=guarded");
}

Test(ranks, a_fault_on_one_rank_ends_all)
{
    needs_mpi();
    const char *train = TRAIN "run.dir=a";
    const result poisoned = exits(1, "%s", with_second(train, "hook.sabotage.action=nan_input"));

    cr_assert_eq(occurrences(poisoned.err, "is not finite at step 3"), 1, "%s", poisoned.err);
    assert_has(poisoned.err, "look at the samples: train-images-idx3-ubyte#");
    cr_assert(!exists("a/last.safetensors"));
    /* The launcher would end a rank that hung, with another status. */
    fails(1, "rank 1: hook 'sabotage' at before_train_iter: as asked", "MPIEXEC_TIMEOUT=30 %s",
          with_second(train, "hook.sabotage.action=fail"));
    fails(1, "hook 'sabotage' called exit", "%s", with_second(train, "hook.sabotage.action=exit"));
    write_idx("other", 23, 5, 9);
    fails(1, "rank 1 has other samples", "%s",
          with_second(train, "data.val=other-images-idx3-ubyte"));
}

Test(ranks, a_failing_save_ends_all_and_loses_nothing)
{
    needs_mpi();
    const char *train = TRAIN "train.epochs=2 parallel.pipeline=2";
    /* Alone, `last` is the file that all ranks contribute to; else the leader copies it alone. */
    const char *savers[] = {"hook.checkpoint.enabled=no hook.best_checkpoint.enabled=no", ""};

    succeeds(MPIRUN "-n 2 %s run.dir=a", train);
    for (size_t i = 0; i < COUNT(savers); i++) {
        fails(1, "b/last.safetensors: Is a directory",
              "%s & until [ -e waiting ]; do sleep 0.01; done; "
              "mkdir b/last.safetensors; rm waiting; wait $!",
              with_second(text("%s run.dir=b %s", train, savers[i]), "hook.sabotage.action=wait"));
        succeeds("rmdir b/last.safetensors");
    }
    assert_has(succeeds(MPIRUN "-n 2 %s run.dir=b", train).err, "at step 5 of 10");
    assert_same_run("b", "a");
}

Test(ranks, a_bad_file_stops_all_or_is_skipped_by_all)
{
    needs_mpi();
    const char *train = "runner train tiny.ini data.train=photos data.val=photos data.size=8 "
                        "train.shuffle=no train.batch=2 train.epochs=1";

    write_photos("photos", "ab", 3, 1);
    succeeds("cd photos; for file in $(ls -d */* | sed -n 4p); do : >$file; done");
    const result stopped = exits(1, MPIRUN "-n 2 %s run.dir=a", train);

    cr_assert_eq(occurrences(stopped.err, "the file is empty"), 1, "%s", stopped.err);
    cr_assert(exists("a/last.safetensors"));
    succeeds(MPIRUN "-n 2 %s run.dir=b data.on_error=skip", train);
    cr_assert_eq(occurrences(read_file("b/log.txt"), "the file is empty"), 1);
    assert_near(number(json_array_get(records("b/metrics.jsonl", "val"), 0), "skipped"), 1, 0);

    write_photos("sound", "ab", 3, 1);
    fails(1, "one stage of the pipeline could read a file that another could not", "%s",
          with_second(text("%s run.dir=c data.on_error=skip parallel.pipeline=2", train),
                      "data.train=sound"));
    succeeds("for file in photos/*/*; do : >$file; done");
    fails(1, "can be read", MPIRUN "-n 2 %s run.dir=d data.on_error=skip", train);
}

Test(ranks, a_skipped_clip_holds_no_rank_up)
{
    needs_mpi();
    prepare_clip_model(true);
    write_frames("clips/a/good", 2, 4, 4, 1);
    write_frames("clips/b/good", 2, 4, 4, 2);
    write_frames("clips/b/other", 2, 4, 4, 3);
    write_file("clips/a/bad.mp4", "no video");
    /* One rank is left with nothing in that batch. */
    succeeds(MPIRUN "-n 2 runner train clips.ini run.dir=run data.val=clips train.batch=2 "
                    "data.on_error=skip");
    const json_t *scores = json_array_get(records("run/metrics.jsonl", "val"), 0);

    assert_near(number(scores, "samples"), 3, 0);
    assert_near(number(scores, "skipped"), 1, 0);
}

Test(ranks, the_recipe_is_scaled_and_the_threads_are_shared)
{
    needs_mpi();
    const char *threads = "2>&1 | sed -nE 's/.*, ([0-9]+) threads?$/threads \\1/p'";
    const double alone = number_after(
        succeeds("runner train tiny.ini run.backend=cpu run.threads=0 %s", threads).out, "threads");
    const result done = succeeds(MPIRUN "-n 2 runner train tiny.ini run.dir=a run.backend=cpu "
                                        "run.threads=0 train.reference_world_size=1");

    assert_has(done.err, text(", %.0f thread", fmax(1, floor(alone / 2))));
    cr_assert_eq(occurrences(done.err, "scaled train.batch: 8 -> 16"), 1);
    assert_has(read_file("a/config.ini"), "batch = 8");
}

Test(ranks, a_launch_never_becomes_separate_runs)
{
    needs_mpi();
    fails(2, "4 ranks were launched, and MPI has joined 1",
          "ASAN_OPTIONS=detect_leaks=0 OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_btl=self "
          "OMPI_MCA_pml=ob1 PMI_SIZE=4 runner train tiny.ini");
    cr_assert(!exists("runs"));
    succeeds("runner train tiny.ini run.dir=a");
    fails(2, "predicting takes one process",
          "PMI_SIZE=2 runner predict a/last.safetensors val-images-idx3-ubyte");
    fails(2, "already holds a run", MPIRUN "-n 2 runner train tiny.ini run.dir=a");
}

Test(ranks, one_process_loads_no_mpi)
{
    assert_lacks(succeeds("LD_DEBUG=files runner train tiny.ini run.dir=a").err, "libmpi");
}

Test(ranks, the_slurm_script_requeues_and_resumes)
{
    needs_mpi();
    const char *job = "PATH=$PWD/bin:$PATH SLURM_JOB_ID=7 SLURM_CPUS_PER_TASK=1 "
                      "$SOURCE/examples/train.sbatch net.ini run.dir=a hook.sabotage.action=usr1";

    succeeds("mkdir bin");
    write_file("bin/srun", "#!/bin/sh\nshift 2\n" MPIRUN "-n 2 \"$@\"\n");
    write_file("bin/scontrol", "#!/bin/sh\necho \"$@\" >>asked\n");
    succeeds("chmod +x bin/*; %s", job);
    assert_same(read_file("asked"), "requeue 7\n");
    assert_has(succeeds("%s", job).err, "at step 3 of 10");
    assert_same(read_file("asked"), "requeue 7\n");
}

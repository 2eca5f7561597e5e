/* A failing call or a full disk under the cache of features changes no result, and after either of
 * those or a kill, the next run trusts only the records that are whole. */
#include "auto.h"
#include "faulty_disk.h"

TestSuite(cache_faults, .init = enter_auto, .fini = leave_sandbox, .timeout = 300);

#define FROM_START "rm -rf run runner-cache; [ ! -e start ] || cp -a start runner-cache; "
#define IN_CACHE "FAULT_IN=runner-cache " ON_FAULTY_DISK
#define BRIEFLY " run.dir=run data.train=few hook.report.enabled=no "

#define PROBE "runner train small.ini" BRIEFLY
#define FROZEN_LAYERS \
    "runner train net.ini" BRIEFLY "run.threads=1 train.lr=0.1 train.iters=3 model.freeze=50% " \
    "model.init=net/model.safetensors hook.feature_cache.enabled=yes"

static void assert_clean_result(const char *fault)
{
    cr_assert_eq(checkpoint_difference("run/model.safetensors", "whole/model.safetensors", false),
                 0, "after %s", fault);
}

static void try_fault(const char *job, const char *kind, int call, bool is_last)
{
    const char *fault = text("%s:%d", kind, call);
    const bool kills = strcmp(kind, "kill") == 0;
    const result done = exits(kills ? KILLED : 0, FROM_START IN_CACHE "%s", fault, job);

    /* Opening the finished file again takes no room. */
    if (is_last && strcmp(kind, "full") == 0 && !strstr(read_file("journal.txt"), "fault "))
        return;
    assert_has(read_file("journal.txt"), "fault ");
    if (!kills) {
        assert_clean_result(fault);
        assert_has(done.err, "warning");
        assert_has(done.err, "cached");
    }
    assert_lacks(succeeds("rm -rf run; %s", job).err, "warning");
    assert_clean_result(fault);
    succeeds("diff -r whole-cache runner-cache");
}

/* The samples of the three kinds fall on different calls. */
static void sweep(const char *job)
{
    const char *const kinds[] = {"fail", "full", "kill"};

    write_photos("few", "abc", 4, 1);
    succeeds(FROM_START IN_CACHE "%s && mv run whole && mv runner-cache whole-cache", "none", job);
    const int calls = occurrences(read_file("journal.txt"), "\n");

    cr_assert_geq(occurrences(read_file("journal.txt"), "write "), 12);
    for (int i = 0; i < (int)COUNT(kinds); i++)
        for (int call = 1; call <= calls; call++)
            if (tries_all() || call == 2 + 4 * i)
                try_fault(job, kinds[i], call, call == calls);
    show_figure("each kind at %d calls", calls);
}

Test(cache_faults, in_a_probe_that_makes_the_folder)
{
    sweep(PROBE);
}

Test(cache_faults, in_training_steps_that_must_remove_an_old_file)
{
    succeeds("mkdir -p start/features; truncate -s 2M start/features/%032d.features", 0);
    setenv("RUNNER_CACHE_GIB", "0.001", true);
    sweep(FROZEN_LAYERS);
}

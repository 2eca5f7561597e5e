/* Kills, full disks and failing calls lose no finished checkpoint, and change no result.
 * `make faults` tries every case; otherwise these try a sample. */
#include "faulty_disk.h"
#include "runs.h"

#include <runner/random.h>

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>

SUITE(faults);

#define TRAIN "runner train job.ini "
#define RESUME TRAIN "--resume"

/* Everything that has state, draws random numbers or writes a file. */
static const char recipe[] = "[config]\nbase = tiny.ini\n"
                             "[run]\ndir = run\n"
                             "[data]\nflip = yes\npad = 1\nerase = 0.3\njitter = 0.2\n"
                             "[model.cls_head]\ndrop = dropout rate=0.2\n"
                             "[train]\nbatch = 16\naccumulate = 3\nwarmup = 5\n"
                             "[hook.ema]\nmomentum = 0.5\n"
                             "[hook.logger]\ninterval = 1\n"
                             "[hook.tensorboard]\n"
                             "[hook.checkpoint]\nkeep = 1\n";

/* Each save writes epoch_N, best and last, and deletes the epoch before. */
#define BY_EPOCH \
    "[train]\nepochs = 3\n[hook.script]\nscores = 1, 2, 3\n" \
    "[hook.best_checkpoint]\nmonitor = score\n"

/* Some saves start with best, and some have none. */
#define BY_ITER \
    "[train]\niters = %d\n[hook.evaluation]\nunit = iter\ninterval = 2\n" \
    "[hook.checkpoint]\nunit = iter\ninterval = 3\n[hook.best_checkpoint]\nmonitor = loss\n"

/* Writes job.ini, and leaves the unbroken run in whole/. */
static void prepare(const char *job)
{
    write_file("recipe.ini", recipe);
    write_file("job.ini", text("[config]\nbase = recipe.ini\n%s", job));
    succeeds(TRAIN "&& mv run whole && mkdir start");
}

static const json_t *report_of(const char *folder)
{
    const char *page = read_file(text("%s/report.html", folder)), *tag = "application/json\">";

    assert_has(page, tag);
    return parse_json(strstr(page, tag) + strlen(tag));
}

/* Every checkpoint in sight must be sound. Returns the step of the newest, or 0. */
static int newest_step(void)
{
    char *rest = text("%s", succeeds("for file in run/*.safetensors; do [ ! -e $file ] || "
                                     "runner inspect --json $file || exit; done")
                                .out);
    int newest = 0;

    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        newest = (int)fmax(newest, number_after(line, "\"iter\": "));
    return newest;
}

/* A name that the last process gave to a checkpoint must be there still, unless a later periodic
 * one has replaced it. */
static void assert_nothing_lost(void)
{
    char *rest = read_file("journal.txt"), name[64];
    const char *periodic = NULL;

    for (const char *line; (line = strsep(&rest, "\n"));)
        if (sscanf(line, "done rename %63s", name) == 1 && strchr(name, '_'))
            periodic = text("%s", name);
        else if (strstr(line, "done rename "))
            cr_assert(exists(text("run/%s", name)), "%s is lost", name);
    cr_assert(!periodic || exists(text("run/%s", periodic)), "%s is lost", periodic);
}

static void assert_ends_unbroken(void)
{
    const int step = newest_step();
    const result done = succeeds(RESUME);

    assert_has(done.err, step ? text("at step %d of", step) : "(train) [1");
    assert_lacks(done.err, "warning");
    assert_same_run("run", "whole");
    assert_same(read_file("run/config.ini"), read_file("whole/config.ini"));
    assert_events_match_metrics("run");
    cr_assert(json_equal(json_object_get(report_of("run"), "curves"),
                         json_object_get(report_of("whole"), "curves")));
}

/* A run can do without these. */
static bool is_dispensable(const char *line)
{
    return (strstr(line, "log.txt") && !strstr(line, " open ")) || strstr(line, "report.html") ||
           strstr(line, "tensorboard") || strstr(line, "tfevents") || strstr(line, " unlink ") ||
           strstr(line, " close metrics.jsonl");
}

static int status_due(const char *kind)
{
    char *rest = read_file("journal.txt");
    int status = 0;

    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strncmp(line, "fault ", strlen("fault ")) == 0)
            status = strcmp(kind, "kill") == 0 ? KILLED : status || !is_dispensable(line);
    return status;
}

/* Runs the job from the folder start/, with the fault at one call. */
static void try_fault(const char *kind, int call)
{
    const char *fault = text("%s:%d", kind, call);
    const result done = shell("rm -rf run; cp -r start run; " ON_FAULTY_DISK RESUME, fault);

    cr_assert_eq(done.status, status_due(kind), "%s: status %d after\n%s%s", fault, done.status,
                 read_file("journal.txt"), done.err);
    if (strcmp(kind, "full") != 0)
        assert_has(read_file("journal.txt"), "fault ");
    if (done.status == 1)
        assert_has(done.err, strcmp(kind, "full") == 0 ? "No space left" : "Input/output error");
    assert_nothing_lost();
    assert_ends_unbroken();
}

static const char *journal_from_start(void)
{
    succeeds("rm -rf run; cp -r start run; " ON_FAULTY_DISK RESUME, "none");
    return read_file("journal.txt");
}

static void sweep(const char *kind, int first, int stride)
{
    const int calls = occurrences(journal_from_start(), "\n");
    int tried = 0;

    for (int call = tries_all() ? 1 : first; call <= calls; call += tries_all() ? 1 : stride) {
        try_fault(kind, call);
        tried++;
    }
    cr_assert_gt(tried, 0);
    show_figure("%s at %d of %d calls", kind, tried, calls);
}

static void start_afresh(void)
{
    prepare(BY_EPOCH);
}

/* The resume has a save to finish and a leftover to remove before it trains on. */
static void start_from_a_kill_between_copies(void)
{
    prepare(text(BY_ITER, 6));
    const char *journal = journal_from_start();

    assert_has(journal, "rename iter_3");
    const int renamed =
        occurrences(journal, "\n") - occurrences(strstr(journal, "rename iter_3"), "\n") + 1;

    exits(KILLED, "rm -r run start; " ON_FAULTY_DISK RESUME, text("kill:%d", renamed + 5));
    succeeds("ls run/.runner-partial-0 && mv run start");
}

/* A signal has put off the last validation, so the resume has no step to make. */
static void start_at_the_last_validation(void)
{
    prepare(BY_EPOCH);
    exits(75, TRAIN "hook.sabotage.action=term hook.sabotage.at=12");
    succeeds("rmdir start; mv run start");
}

/* The samples of the three kinds fall on different calls. */
#define SWEEP(name, start, kind, first, stride) \
    Test(faults, name) \
    { \
        start(); \
        sweep(kind, first, stride); \
    }

SWEEP(a_failing_call, start_afresh, "fail", 14, 29)
SWEEP(a_full_disk, start_afresh, "full", 22, 29)
SWEEP(a_kill, start_afresh, "kill", 30, 29)
SWEEP(a_failing_call_after_a_kill, start_from_a_kill_between_copies, "fail", 6, 99)
SWEEP(a_full_disk_after_a_kill, start_from_a_kill_between_copies, "full", 8, 99)
SWEEP(a_kill_after_a_kill, start_from_a_kill_between_copies, "kill", 10, 99)
SWEEP(a_failing_call_after_a_signal, start_at_the_last_validation, "fail", 14, 99)
SWEEP(a_full_disk_after_a_signal, start_at_the_last_validation, "full", 21, 99)
SWEEP(a_kill_after_a_signal, start_at_the_last_validation, "kill", 28, 99)

/* A power cut keeps only what was synced, so the order of the calls is what protects a run. */
Test(faults, a_save_syncs_before_it_renames_and_deletes_last)
{
    prepare(BY_EPOCH);
    journal_from_start();
    assert_has(succeeds("grep -E '^done (sync|rename|unlink)' journal.txt | "
                        "sed -E 's/^done |.safetensors//g; s/[.].*partial.*/NEW/' | tr '\\n' ,")
                   .out,
               "sync metrics.jsonl,sync events.out.tfevents.000001.runner,"
               "sync NEW,rename epoch_2,sync run,sync NEW,rename best,sync run,"
               "sync NEW,rename last,sync run,unlink epoch_1,");
}

/* From the sync of the records to the rename of the last copy. */
static bool died_in_a_save(void)
{
    const char *journal = read_file("journal.txt"), *save = NULL;

    while ((journal = strstr(journal, "sync metrics.jsonl")))
        save = journal++;
    return save && !strstr(save, "rename last");
}

/* Each run is killed over and over until it gets to its end. Counting the wait from a call, not
 * from the start, makes kills land in the work on any machine. */
Test(faults, kills_at_random_moments)
{
    enum { CALLS = 100, MICROSECONDS = 2000 };
    rn_random random = rn_random_for(7, "kills", 0, 0);
    int kills = 0, in_saves = 0, runs = 0;

    prepare(text(BY_ITER, tries_all() ? 30 : 12));
    for (; kills < (tries_all() ? 200 : 5); runs++) {
        for (int saved = 0;; kills++) {
            const int call = 1 + (int)rn_below(&random, CALLS);
            const result done =
                shell(ON_FAULTY_DISK RESUME,
                      text("later:%d:%d", call, (int)rn_below(&random, MICROSECONDS)));

            assert_lacks(done.err, "warning");
            if (done.status == 0)
                break;
            cr_assert_eq(done.status, KILLED, "%s", done.err);
            in_saves += died_in_a_save();
            assert_nothing_lost();
            const int newest = newest_step();

            cr_assert_geq(newest, saved);
            saved = newest;
        }
        assert_ends_unbroken();
        succeeds("rm -r run");
    }
    cr_assert(!tries_all() || (in_saves >= 20 && kills - in_saves >= 20));
    show_figure("%d kills in %d runs, %d of them inside a save", kills, runs, in_saves);
}

static bool mount_disk(unsigned long flags, int kibibytes)
{
    return mount("none", "run", "tmpfs", flags, text("size=%dk", kibibytes)) == 0;
}

/* The disk is mounted where only this test sees it. It is a page larger each time. */
Test(faults, a_real_disk_that_fills)
{
    int size = 4, filled = 0;

    prepare(BY_EPOCH);
    succeeds("mkdir run");
    if (unshare(CLONE_NEWNS) != 0 || mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        cr_skip_test("this needs the right to mount a file system");
    for (bool fitted = false; !fitted; size += tries_all() ? 4 : 44) {
        cr_assert(mount_disk(0, size));
        const result done = shell(RESUME);

        cr_assert_leq(done.status, 1, "%s", done.err);
        fitted = done.status == 0 && !strstr(done.err, "warning");
        if (!fitted)
            assert_has(done.err, "No space left on device");
        filled += !fitted;
        /* Each validation but the last is known to have been followed by its save. */
        cr_assert_geq(newest_step(), 4 * (occurrences(done.err, "top1") - 1));
        cr_assert(mount_disk(MS_REMOUNT, 1024));
        assert_ends_unbroken();
        cr_assert_eq(umount("run"), 0);
    }
    cr_assert_geq(filled, 3);
    show_figure("a disk filled at %d sizes", filled);
}

Test(faults, a_folder_that_cannot_be_written_is_reported_before_step_1)
{
    prepare(BY_EPOCH);
    for (int used = 0; used < 2; used++) {
        succeeds("rm -rf run; mkdir run");
        if (used)
            exits(75, TRAIN "hook.sabotage.action=term");
        /* The first step would end the process in another way. */
        fails(1, "error: cannot write",
              ON_FAULTY_DISK RESUME " hook.sabotage.action=kill hook.sabotage.at=1,4", "full:1");
    }
}

Test(faults, a_file_system_without_locks_gives_a_warning_and_the_same_run)
{
    prepare(BY_EPOCH);
    assert_has(succeeds(ON_FAULTY_DISK TRAIN, "lockless").err, "warning: cannot lock");
    assert_same_run("run", "whole");
}

/* A failing call, a full disk or a kill in a download leaves nothing damaged in sight, and the next
 * download gives the cache that an unbroken one would. */
#include "faulty_disk.h"
#include "mock_hub.h"

TestSuite(download_faults, .init = start_hub, .fini = stop_hub, .timeout = 300);

#define FROM_START "rm -rf home; cp -a start home; "

/* Whatever has a file's final name must be whole. */
static void assert_nothing_damaged(void)
{
    succeeds("for file in " CACHED "/blobs/*; do case $file in *.incomplete | *'*') ;; *) "
             "cmp $file whole/${file#home/} || exit; esac; done; "
             "for file in " CACHED "/snapshots/*/*; do [ ! -e $file ] && [ ! -L $file ] || "
             "cmp $file whole/${file#home/} || exit; done");
}

/* Without the hub, there is one commit with all its files, or a refusal. The folder old/ has the
 * files from before an update. */
static void assert_offline_is_sound(bool must_serve)
{
    const result done = shell("HF_HUB_OFFLINE=1 " NET);

    if (done.status && !must_serve)
        assert_has(done.err, "it is not in the cache");
    else
        succeeds("diff -r %s %s", strstr(done.out, hub.commit) ? "repo" : "old",
                 text("%.*s", (int)strcspn(done.out, "\n"), done.out));
}

/* Returns whether the download has that many calls, which varies with how its bytes arrive. */
static bool try_fault(const char *kind, int call)
{
    const char *fault = text("%s:%d", kind, call);
    const result done = shell(FROM_START ON_FAULTY_DISK NET, fault);
    const char *journal = read_file("journal.txt");
    const char *story = text("%s: status %d after\n%s%s", fault, done.status, journal, done.err);

    if (!strstr(journal, "fault "))
        return false;
    cr_assert(strcmp(kind, "kill") == 0 ? done.status == KILLED : done.status <= 1, "%s", story);
    if (done.status == 1)
        assert_has(done.err, strcmp(kind, "full") == 0 ? "No space left" : "Input/output error");
    if (done.status == 0)
        succeeds("diff -r repo %s", done.out);
    assert_nothing_damaged();
    assert_offline_is_sound(exists("start/hub/models--acme--net/refs/main"));
    assert_lacks(succeeds(NET).err, "warning");
    /* A name that could not be removed is only a second one for a finished file. */
    const result compared =
        shell("diff -r %s whole home",
              strstr(journal, "fault unlink") && !done.status ? "-x '*.incomplete'" : "");

    cr_assert_eq(compared.status, 0, "%s%s", story, compared.out);
    return true;
}

static void start_empty(void)
{
    succeeds("mkdir start");
}

static void start_without_links(void)
{
    setenv("HF_HUB_DISABLE_SYMLINKS", "1", true);
    start_empty();
}

static void start_half_way_through_an_update(void)
{
    succeeds(NET " && cp -r repo old");
    hub.commit = SECOND_COMMIT;
    publish_weights(2);
    exits(1, "STOP_AT=1000 " NET);
    succeeds("truncate -s 100000 " CACHED "/blobs/*.incomplete && mv home start");
}

static void prepare(void (*start)(void))
{
    if (!exists(MODULE))
        cr_skip_test("this build has no libcurl");
    start();
    succeeds(FROM_START NET " && mv home whole");
}

/* The samples of the three kinds fall on different calls. */
static void sweep(void (*start)(void))
{
    const char *const kinds[] = {"fail", "full", "kill"};
    const int stride = tries_all() ? 1 : 21;

    prepare(start);
    for (int i = 0; i < (int)COUNT(kinds); i++) {
        int tried = 0;

        while (try_fault(kinds[i], 1 + stride * (i + 1) / 4 + tried * stride))
            tried++;
        cr_assert_gt(tried, 0);
        show_figure("%s at %d calls", kinds[i], tried);
    }
}

Test(download_faults, into_an_empty_cache)
{
    sweep(start_empty);
}

Test(download_faults, into_a_cache_of_copies)
{
    sweep(start_without_links);
}

Test(download_faults, in_an_update_that_was_interrupted_before)
{
    sweep(start_half_way_through_an_update);
}

/* The number of the first call whose line in the journal has this text. */
static int call_that_does(const char *line)
{
    succeeds(FROM_START ON_FAULTY_DISK NET, "none");
    const char *journal = read_file("journal.txt");

    assert_has(journal, line);
    return occurrences(journal, "\n") - occurrences(strstr(journal, line), "\n") + 1;
}

Test(download_faults, a_kill_as_a_file_gets_its_name_leaves_no_second_one)
{
    prepare(start_empty);
    cr_assert(try_fault("kill", call_that_does(text("unlink %s.incomplete", hub.config_checksum))));
}

/* Linux goes on showing bytes that it failed to write, and reports the failure only once. */
Test(download_faults, what_could_not_be_synced_is_downloaded_again)
{
    prepare(start_empty);
    const int call = call_that_does(text("sync %s.incomplete", hub.config_checksum));

    fails(1, "Input/output error", FROM_START ON_FAULTY_DISK NET, text("fail:%d", call));
    succeeds(": >hub.log; " NET);
    assert_has(read_file("hub.log"), "GET /api/config");
}

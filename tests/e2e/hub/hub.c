/* Downloads, and all that can go wrong with them, against a hub on the loopback interface. */
#include "mock_hub.h"

#include <stdlib.h>

TestSuite(hub, .init = start_hub, .fini = stop_hub, .timeout = 300);

#define WAY_ROUND \
    "into a folder, and name that folder instead: config.json, extra.json (if it has one), " \
    "other.safetensors or model.safetensors\n"

#define HUB_TEST(name) \
    static void name(void); \
    Test(hub, name) \
    { \
        if (!exists(MODULE)) \
            cr_skip_test("this build has no libcurl"); \
        name(); \
    } \
    static void name(void)

/* Runs a command that prints a folder, which must hold the repository's files. */
static result assert_fetches(const char *command)
{
    const result done = succeeds("%s", command);

    succeeds(
        "for file in config.json model.safetensors; do cmp repo/$file '%.*s'/$file || exit; done",
        (int)strcspn(done.out, "\n"), done.out);
    return done;
}

static void assert_no_weights(void)
{
    cr_assert(!exists(SNAPSHOT "/model.safetensors"));
    cr_assert(!exists(text(CACHED "/blobs/%s", hub.weights_checksum)));
}

static int requests(const char *log)
{
    return occurrences(read_file(log), "\n");
}

HUB_TEST(files_arrive_in_the_clients_layout)
{
    const char *weights = hub.weights_checksum, *config = hub.config_checksum;
    const result done = assert_fetches(NET);

    assert_same(done.out, text("%s/" SNAPSHOT "\n", getenv("HOME")));
    assert_same(done.err, text("config.json: all 24 bytes\n"
                               "note: downloading model.safetensors (0.3 MiB) from %s/acme/net\n"
                               "note: licence: not stated; see the model card at %s/acme/net\n"
                               "model.safetensors: all 300000 bytes\n",
                               hub.address, hub.address));
    assert_same(read_file(CACHED "/refs/main"), FIRST_COMMIT);
    assert_same(succeeds("readlink " SNAPSHOT "/*").out,
                text("../../blobs/%s\n../../blobs/%s\n", config, weights));
    assert_same(succeeds("ls -A " CACHED "/.no_exist/" FIRST_COMMIT).out,
                "extra.json\nother.safetensors\n");
    cr_assert(exists(text("home/hub/.locks/models--acme--net/%s.lock", weights)));
    cr_assert(exists("home/hub/CACHEDIR.TAG"));
    assert_same(succeeds("find home -name '*.incomplete'").out, "");
    assert_has(succeeds("runner --plugins").out, "huggingface");
}

HUB_TEST(a_cached_branch_costs_one_question_and_a_commit_none)
{
    assert_fetches(NET);
    assert_near(occurrences(read_file("hub.log"), "/resolve/main/"), 1, 0);
    succeeds(": >hub.log");
    assert_same(assert_fetches(FETCH "hf://acme/net@" FIRST_COMMIT FILES).err, "");
    assert_near(requests("hub.log"), 0, 0);
    assert_same(assert_fetches(NET).err, "");
    assert_near(occurrences(read_file("hub.log"), "/resolve/"), 1, 0);
    assert_near(requests("store.log"), 1, 0);
}

HUB_TEST(the_licence_comes_from_the_model_card)
{
    const char *cases[][2] = {
        {"---\ntags:\n- vision\nlicense: apache-2.0\n---\n# Net\n", "apache-2.0"},
        {"---\r\nlicense: 'cc-by-nc-4.0'\r\n---\r\n", "cc-by-nc-4.0"},
        {"---\nlicense: other\nlicense_name: acme-research\n---\n", "acme-research"},
        {"---\nlicense:\n- mit\n---\n", "mit"},
        {"---\nlicense:\n- mit\n- cc-by-nc-4.0\ntags:\n- vision\n---\n", "mit, cc-by-nc-4.0"},
        {"---\nlicense: [mit, \"gpl-3.0\"] # both\n---\n", "mit, gpl-3.0"},
        {text("---\nlicense: mit\n---\n%*s", 1 << 20, ""), "mit"},
        {"---\nlicense:\ntags: vision\n---\nlicense: mit\n", "not stated"},
        {"# Net\nlicense: mit\n", "not stated"},
        {"---\nlicense: mit\033[2J\n---\n", "not stated"},
        {"---\nlicense: is-secret\n---\n", "not stated"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        hub.card = cases[i][0];
        assert_has(assert_fetches("rm -rf home; HF_TOKEN=secret " NET).err,
                   text("licence: %s; see", cases[i][1]));
    }
    hub.drops_card = true;
    assert_has(assert_fetches("rm -rf home; " NET).err, "licence: unknown, as the card did not");
}

HUB_TEST(a_download_is_announced_once_before_it_starts_and_no_other_time)
{
    const char *as_user = text("HF_ENDPOINT=http://me:secret@%s ", hub.address + strlen("http://"));

    hub.piece = 40000;
    const char *said = exits(1, "STOP_AT=1000 %s" NET, as_user).err;

    assert_has(said, text("(0.3 MiB) from %s/acme/net\n", hub.address));
    assert_lacks(said, "secret");
    assert_near(occurrences(assert_fetches(NET).err, "licence"), 1, 0);
    succeeds(": >hub.log");
    hub.commit = SECOND_COMMIT;
    assert_lacks(assert_fetches(NET).err, "downloading");
    assert_lacks(read_file("hub.log"), "README");
}

HUB_TEST(the_first_file_is_reviewed_before_the_others_arrive)
{
    fails(2, SNAPSHOT "\n", "KEEP=0 " NET);
    cr_assert(exists(SNAPSHOT "/config.json"));
    assert_near(requests("store.log"), 0, 0);
    hub.piece = 100000;
    const char *said = assert_fetches("KEEP=3 " NET " '?dropped.json'").err;

    assert_near(occurrences(said, "reviewing"), 1, 0);
    assert_lacks(read_file("hub.log"), "dropped");
    assert_lacks(assert_fetches("KEEP=3 HF_HUB_OFFLINE=1 " NET " '?dropped.json'").err, "dropped");
    fails(2, "reviewing", "KEEP=0 HF_HUB_OFFLINE=1 " NET);
}

HUB_TEST(names_with_slashes_are_kept_in_folders)
{
    succeeds(FETCH "hf://acme/net@refs/pr/1 'a#b/config.json'");
    succeeds("mv home moved; cd moved/hub/models*; cmp ~/repo/config.json snapshots/$(cat "
             "refs/refs/pr/1)/'a#b/config.json'");
}

HUB_TEST(a_branch_moves_only_when_all_its_files_are_there)
{
    assert_fetches(NET);
    hub.commit = SECOND_COMMIT;
    publish_weights(2);
    hub.piece = 1000;
    fails(1, "the download of model.safetensors was stopped", "STOP_AT=1000 " NET);
    assert_has(succeeds("HF_HUB_OFFLINE=1 " NET).out, FIRST_COMMIT);
    hub.piece = 0;
    assert_has(assert_fetches(NET).out, SECOND_COMMIT);
    assert_same(read_file(CACHED "/refs/main"), SECOND_COMMIT);
    assert_near(occurrences(read_file("hub.log"), "GET /api/config"), 1, 0);
}

HUB_TEST(a_cut_download_goes_on)
{
    hub.piece = 40000;
    assert_fetches(NET);
    assert_near(requests("store.log"), 8, 0);
    assert_has(read_file("store.log"), "from 280000 ");
}

HUB_TEST(a_stalled_download_goes_on)
{
    hub.piece = WEIGHTS_BYTES - 2;
    hub.stalls = true;
    assert_fetches("HF_HUB_DOWNLOAD_TIMEOUT=1 " NET);
    assert_has(read_file("store.log"), "from 299998 ");
}

static void kill_a_download(void)
{
    hub.piece = 100000;
    hub.stalls = true;
    succeeds("HF_HUB_DOWNLOAD_TIMEOUT=200 " NET " & for i in $(seq 2000); do "
             "[ -n \"$(find home -size 100000c)\" ] && break; sleep 0.05; done; kill -9 $!; wait");
    assert_no_weights();
    hub.piece = 0;
    hub.stalls = false;
}

HUB_TEST(a_killed_download_goes_on_in_the_next_process)
{
    kill_a_download();
    assert_fetches(NET);
    assert_same(read_file("store.log"),
                "GET /weights from 0 token -\nGET /weights from 100000 token -\n");
}

HUB_TEST(a_server_may_ignore_ranges_and_hide_sizes)
{
    hub.hides_sizes = hub.ignores_ranges = true;
    kill_a_download();
    assert_fetches(NET);
    assert_near(requests("store.log"), 2, 0);
}

HUB_TEST(what_is_damaged_in_the_cache_is_downloaded_again)
{
    kill_a_download();
    succeeds("echo rubbish >" CACHED "/blobs/%s.incomplete", hub.weights_checksum);
    assert_fetches(NET);
    succeeds("rm " CACHED "/blobs/%s", hub.weights_checksum);
    assert_fetches(NET);
    succeeds("rm " SNAPSHOT "/config.json; echo rubbish >" CACHED "/blobs/%s", hub.config_checksum);
    assert_fetches(NET);
}

HUB_TEST(a_file_with_the_wrong_checksum_never_appears)
{
    const char *checksum = hub.weights_checksum;

    publish_weights(2);
    hub.weights_checksum = checksum;
    hub.piece = 200000;
    fails(1, "hf://acme/net: model.safetensors arrives damaged", NET);
    assert_no_weights();
    assert_same(succeeds("find home -name '*.incomplete'; rm -r home").out, "");
    hub.config_checksum = SECOND_COMMIT;
    fails(1, "config.json arrives damaged", NET);
    cr_assert(!exists(SNAPSHOT "/config.json"));
}

HUB_TEST(a_file_may_not_outgrow_its_size)
{
    hub.refusal = text("302 Found\r\nLocation: /\r\nX-Repo-Commit: " FIRST_COMMIT
                       "\r\nX-Linked-Size: 9\r\nX-Linked-Etag: %s",
                       hub.weights_checksum);
    hub.refusals = 1;
    fails(1, "sends more of model.safetensors than it announced",
          FETCH "hf://acme/net model.safetensors");
    assert_no_weights();
}

HUB_TEST(a_full_disk_is_named_and_loses_nothing)
{
    fails(1, ".incomplete: File too large", "trap '' XFSZ; ulimit -f 100; " NET);
    assert_no_weights();
    assert_fetches(NET);
    assert_near(occurrences(read_file("store.log"), "from 0 "), 1, 0);
    fails(1, "tiny.ini/models--acme--net: Not a directory", "HF_HUB_CACHE=tiny.ini " NET);
}

#define SIX_AT_ONCE(environment) \
    "for i in 1 2 3 4 5 6; do (" environment NET \
    " || echo failed) & done >folders; wait; uniq folders"

HUB_TEST(processes_share_one_download)
{
    hub.is_slow = true;
    assert_near(occurrences(assert_fetches(SIX_AT_ONCE("")).out, "\n"), 1, 0);
    assert_near(requests("store.log"), 1, 0);
}

HUB_TEST(processes_get_along_without_locks)
{
    succeeds("cc -shared -fPIC $SOURCE/tests/e2e/hub/no_locks.c");
    hub.piece = 50000;
    const result done = assert_fetches(
        SIX_AT_ONCE("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=$PWD/a.out "));

    assert_near(occurrences(done.out, "\n"), 1, 0);
}

HUB_TEST(the_clients_lock_is_respected)
{
    const char *lock = text("home/hub/.locks/models--acme--net/%s.lock", hub.weights_checksum);

    succeeds("mkdir -p $(dirname %s)", lock);
    fails(1, "waiting for another process that is downloading model.safetensors",
          "STOP_AT=0 flock %s " FETCH "hf://acme/net model.safetensors", lock);
    assert_near(requests("store.log"), 0, 0);
}

HUB_TEST(the_token_goes_to_the_endpoint_alone)
{
    hub.piece = 200000;
    const result done = assert_fetches("HF_TOKEN=hf_secret " NET);

    assert_near(occurrences(read_file("hub.log"), "token hf_secret\n"), requests("hub.log"), 0);
    assert_near(occurrences(read_file("store.log"), "token -\n"), 2, 0);
    assert_lacks(done.err, "secret");
    exits(1, "grep -r secret home");
    hub.refusal = "401 No\r\nX-Error-Message: hf_secret is wrong";
    assert_lacks(exits(2, "rm -r home; HF_TOKEN=hf_secret " NET).err, "secret");
    assert_lacks(
        exits(1, "HF_ENDPOINT=http://me:secret@%s " NET, hub.dead_address + strlen("http://")).err,
        "secret");
}

HUB_TEST(the_token_is_found_as_the_client_finds_it)
{
    static const char *const cases[][2] = {
        {"", "stored"},
        {"HF_TOKEN=", "stored"},
        {"HF_TOKEN_PATH='~/other'", "other"},
        {"HF_TOKEN_PATH=absent", "-"},
        {"HUGGING_FACE_HUB_TOKEN=old", "old"},
        {"HUGGING_FACE_HUB_TOKEN=old HF_TOKEN=new", "new"},
        {"HF_TOKEN=' two\r\nlines '", "twolines"},
        {"HF_TOKEN=new HF_HUB_DISABLE_IMPLICIT_TOKEN=Yes", "-"},
    };

    succeeds("mkdir home; echo stored >home/token; echo other >other");
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_has(succeeds("%s " NET " >/dev/null && tail -1 hub.log", cases[i][0]).out,
                   text("token %s\n", cases[i][1]));
}

HUB_TEST(the_cache_is_found_as_the_client_finds_it)
{
    static const char *const cases[][2] = {
        {"", ".cache/huggingface/hub"},
        {"XDG_CACHE_HOME=x", "x/huggingface/hub"},
        {"XDG_CACHE_HOME=x HF_HOME='~/h'", "h/hub"},
        {"HF_HOME=h HUGGINGFACE_HUB_CACHE=old", "old"},
        {"HUGGINGFACE_HUB_CACHE=old HF_HUB_CACHE=new", "new"},
        {"V=v HF_HUB_CACHE='$HOME/${V}1/$V/$UNSET'", "v1/v/$UNSET"},
    };

    unsetenv("HF_HOME");
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_has(assert_fetches(text("%s " NET, cases[i][0])).out,
                   text("%s/%s/models--acme--net/", getenv("HOME"), cases[i][1]));
    assert_fetches("HF_HUB_CACHE=copies HF_HUB_DISABLE_SYMLINKS=1 HF_ENDPOINT=$HF_ENDPOINT/ " NET);
    assert_same(succeeds("find copies -type l").out, "");
    assert_lacks(read_file("hub.log"), "//");
    fails(2, "HF_ENDPOINT must be an address", "HF_ENDPOINT=nonsense " NET);
    fails(2, "HF_HUB_ETAG_TIMEOUT must be a whole number", "HF_HUB_ETAG_TIMEOUT=soon " NET);
}

HUB_TEST(a_proxy_is_used)
{
    setenv("HF_ENDPOINT", hub.dead_address, 1);
    succeeds("HF_HOME=a http_proxy=%s " FETCH "hf://acme/net config.json", hub.address);
    succeeds("HF_HOME=b HTTP_PROXY=%s " FETCH "hf://acme/net config.json", hub.address);
    fails(1, "cannot reach", "HTTP_PROXY=%s NO_PROXY=127.0.0.1 " NET, hub.address);
}

HUB_TEST(no_name_leads_out_of_the_cache)
{
    static const char *const models[] = {
        "acme",      "acme/net/more",    "../net",      "acme/..", "a--b/net",
        "acme/net@", "acme/net@../../x", "acme/net@/x", "acme/n?t"};

    for (size_t i = 0; i < COUNT(models); i++)
        fails(2, "expected hf://OWNER/NAME", FETCH "'hf://%s'" FILES, models[i]);
    fails(2, "'a/../../x' is not the name of a file", FETCH "hf://acme/net a/../../x");
    assert_near(requests("hub.log"), 0, 0);
    hub.commit = "../../../../out";
    fails(1, "gives no valid commit for config.json",
          FETCH "hf://acme/net '?extra.json' config.json");
    hub.commit = FIRST_COMMIT;
    hub.config_checksum = "../../../../out";
    fails(1, "gives no valid checksum for config.json", NET);
    cr_assert(!exists("out") && !exists("home"));
    hub.refusal = text("302 Found\r\nLocation: file://%s/tiny.ini", getenv("HOME"));
    fails(1, "(Unsupported protocol)", NET);
    hub.refusal = "302 Found\r\nLocation: /round";
    fails(1, "redirects", NET);
}

HUB_TEST(without_a_network_the_message_names_the_files)
{
    const char *said = exits(1, "HF_ENDPOINT=%s " NET, hub.dead_address).err;

    assert_has(said, text("hf://acme/net: cannot reach %s", hub.dead_address));
    assert_has(said, WAY_ROUND);
    fails(1, WAY_ROUND, "HF_HUB_OFFLINE=true " NET);
    fails(1, WAY_ROUND, "TRANSFORMERS_OFFLINE=ON " NET);
    assert_near(requests("hub.log"), 0, 0);
    assert_fetches("HF_HUB_OFFLINE=0 TRANSFORMERS_OFFLINE=1 " NET);
}

HUB_TEST(without_a_network_a_cached_model_works)
{
    const char *warning = "warning: hf://acme/net: using the copy in the cache";

    assert_fetches(NET);
    succeeds(": >hub.log");
    assert_same(assert_fetches("HF_HUB_OFFLINE=1 " NET).err, "");
    assert_has(assert_fetches("HF_HUB_OFFLINE=1 " NET " '?unasked.json'").err,
               "going without unasked.json");
    assert_near(requests("hub.log"), 0, 0);
    assert_has(assert_fetches(text("HF_ENDPOINT=%s " NET, hub.dead_address)).err, warning);
    hub.refusal = "503 Busy";
    assert_has(assert_fetches(NET).err, warning);
    assert_near(requests("hub.log"), 1, 0);
    hub.is_silent = true;
    assert_has(assert_fetches("HF_HUB_ETAG_TIMEOUT=1 " NET).err, warning);
}

HUB_TEST(a_busy_hub_is_asked_again_but_not_for_ever)
{
    hub.refusal = "429 Slow down";
    hub.refusals = 2;
    assert_fetches(NET);
    hub.refusal = "503 Busy";
    fails(1, "answers with HTTP status 503; copy these files", "rm -r home; : >hub.log; " NET);
    assert_near(requests("hub.log"), 5, 0);
}

HUB_TEST(what_is_missing_or_closed_is_named)
{
    fails(2, "has no such repository; if it is private, set HF_TOKEN",
          FETCH "hf://acme/other" FILES);
    fails(2, "no branch, tag or commit named 'v9'", FETCH "hf://acme/net@v9" FILES);
    fails(2, "hf://acme/net: the repository has no a.bin or b.bin\n",
          FETCH "hf://acme/net 'a.bin, b.bin'");
    hub.refusal = "401 No\r\nX-Error-Code: GatedRepo";
    fails(2, "hf://acme/net: the repository is gated", NET);
    hub.refusal = "403 No\r\nX-Error-Code: GatedRepo";
    fails(2, "and use a token that may read it", "HF_TOKEN=t " NET);
    hub.refusal = "401 No\r\nX-Error-Message: Invalid credentials in Authorization header";
    fails(2, "does not accept the token", "HF_TOKEN=t " NET);
    hub.refusal = "401 No";
    fails(2, "has no such repository", NET);
}

HUB_TEST(a_mirrors_bare_not_found_is_understood_but_not_recorded)
{
    hub.is_mirror = true;
    assert_fetches(NET);
    cr_assert(!exists(CACHED "/.no_exist"));
    fails(2, "has no such repository, or it has no config.json", FETCH "hf://acme/other" FILES);
}

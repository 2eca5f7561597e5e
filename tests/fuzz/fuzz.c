#include "fuzz.h"

#include "core/store/store.h"
#include "plugins/stores/run_folder/checkpoint.h"

#include <ctype.h>
#include <ftw.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

static const char common_words[] =
    "0|-1|1|2|3|4|7|255|65536|2147483647|2147483648|-2147483649|9223372036854775807|-"
    "9223372036854775808|"
    "1000000000|1e308|1e-320|nan|inf|\n|\r|\t|\"|'|,| |\xc2\xa0|\xef\xbb\xbf|\xff";

static pool lasting;
static const harness *current;
static material prepared;
static char folder[PATH_MAX];

const harness *harness_at(size_t position)
{
    static const harness *const all[] = {
        &config_harness,  &layers_harness, &blocks_harness,      &repository_harness, &list_harness,
        &dataset_harness, &idx_harness,    &safetensors_harness, &state_harness};

    return position < COUNT(all) ? all[position] : NULL;
}

static rn_status add_copy(inputs *list, input item)
{
    NEED(item.data = pool_copy(&lasting, item.data, item.size));
    APPEND(&lasting, *list, item);
    return RN_OK;
}

static void add_words(const char *words)
{
    for (size_t length; *words; words += length + (words[length] == '|'))
        MUST(add_copy(&prepared.words, (input){words, length = strcspn(words, "|")}));
}

material begin(const harness *harness)
{
    const char *temporary = getenv("TMPDIR");

    setlocale(LC_CTYPE, "C.UTF-8");
    snprintf(folder, sizeof folder, "%s/runner-fuzz-XXXXXX", temporary ? temporary : "/tmp");
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    setenv("HOME", folder, 1);
    unsetenv("XDG_DATA_HOME");
    unsetenv("RUNNER_PLUGIN_PATH");
    current = harness;
    prepared = (material){0};
    add_words(common_words);
    add_words(harness->words);
    harness->prepare();
    return prepared;
}

/* A reason may quote the input, and the fuzzer learns the words that reasons are compared with. */
#define NO_MEMORY "out of memory"
static bool input_says_no_memory;

bool try_input(input given)
{
    pool scratch = {0};

    input_says_no_memory = memmem(given.data, given.size, NO_MEMORY, strlen(NO_MEMORY));
    forget_reason();
    const bool taken = current->feed(&scratch, given);

    pool_free(&scratch);
    return taken;
}

void end(void)
{
    CHECK(chdir("/") == 0);
    remove_folder(folder);
}

void broken(const char *property, const char *file, int line)
{
    fprintf(stderr, "%s:%d: it does not hold that %s\nthe last reason: ", file, line, property);
    write_printable(stderr, reason());
    fputc('\n', stderr);
    abort();
}

bool accepted(rn_status status)
{
    CHECK(status == RN_OK || ((status == RN_FAILED || status == RN_INVALID) && *reason()));
    CHECK(status == RN_OK || input_says_no_memory || !has_suffix(reason(), ": " NO_MEMORY));
    return status == RN_OK;
}

void add_seed(input seed)
{
    MUST(add_copy(&prepared.seeds, seed));
    CHECK(try_input(LAST(prepared.seeds)));
}

void add_bad_seed(input seed, const char *message)
{
    MUST(add_copy(&prepared.seeds, seed));
    CHECK(!try_input(LAST(prepared.seeds)) && strstr(reason(), message));
}

input text_input(const char *text)
{
    CHECK(text);
    return (input){text, strlen(text)};
}

input file_input(pool *pool, const char *path)
{
    char *content;
    size_t size;

    MUST(read_file(pool, path, 1 << 24, &content, &size));
    return (input){content, size};
}

void put_file(const char *path, input content)
{
    /* Some file systems flush a file that was truncated, but not a new one. */
    unlink(path);
    FILE *file = fopen(path, "wbe");

    CHECK(file && fwrite(content.data, 1, content.size, file) == content.size);
    CHECK(fclose(file) == 0);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void remove_folder(const char *path)
{
    CHECK(nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

input next_part(input *rest)
{
    const char *mark = memmem(rest->data, rest->size, NEXT_PART, strlen(NEXT_PART));
    const input part = {rest->data, mark ? (size_t)(mark - rest->data) : rest->size};
    const size_t used = part.size + (mark ? strlen(NEXT_PART) : 0);

    *rest = (input){rest->data + used, rest->size - used};
    return part;
}

input joined(pool *pool, input first, const char *between, input second)
{
    const size_t size = first.size + strlen(between) + second.size;
    char *all = NEW(pool, size + 1, char);

    CHECK(all);
    memcpy(stpcpy(mempcpy(all, first.data, first.size), between), second.data, second.size);
    return (input){all, size};
}

/* ".." is left only between digits, as in a ramp, and a slash only after a letter or digit, or in
 * the shipped configs' scheme. */
char *confined(pool *pool, input given)
{
    static const char scheme[] = "runner://";
    char *text = pool_copy(pool, given.data, given.size);

    CHECK(text);
    for (size_t i = 0; i < given.size; i++) {
        const uint8_t before = i ? text[i - 1] : 0;

        if (after_prefix(text + i, scheme))
            i += strlen(scheme) - 1;
        else if (isdigit(before) && after_prefix(text + i, "..") && isdigit((uint8_t)text[i + 2]))
            i++;
        else if ((text[i] == '/' && !isalnum(before)) || (text[i] == '.' && before == '.'))
            text[i] = '_';
    }
    return text;
}

config *lasting_config(const char *text)
{
    static config kept[16];
    static size_t count;

    CHECK(count < COUNT(kept));
    MUST(config_load(&kept[count], &(config_request){.path = "lasting", .text = text}));
    return &kept[count++];
}

readers *lasting_readers(const char *text)
{
    rn_source *source = NEW(&lasting, 1, rn_source);

    CHECK(source);
    *source = source_of(lasting_config(text));
    return &start_source(source)->readers;
}

void prepare_store(void)
{
    config *config = lasting_config("");
    rn_store store;

    MUST(store_open(&store, config, NULL));
    store_host = store.host;
    source_calls = config->source.descriptor;
    store_close(&store);
}

config config_knowing(const config *known)
{
    config fresh = {.registry = {.loaded = known->registry.loaded, .files = known->registry.files}};

    fresh.registry.loaded.capacity = fresh.registry.files.capacity = 0; /* so that adding copies */
    return fresh;
}

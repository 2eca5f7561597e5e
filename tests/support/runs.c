#include "runs.h"

#include <glob.h>
#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct checkpoint {
    json_t *header, *progress;
    char *data;
    size_t size; /* of the data */
} checkpoint;

static checkpoint comparable(const char *path)
{
    size_t size;
    char *bytes = read_bytes(path, &size);
    uint64_t header_size;
    json_int_t start, end;

    memcpy(&header_size, bytes, sizeof header_size);
    checkpoint file = {parse_json(bytes + 8), NULL, bytes + 8 + header_size,
                       size - 8 - header_size};

    file.progress =
        parse_json(string(json_object_get(file.header, "__metadata__"), "runner.progress"));
    json_object_del(file.header, "__metadata__");
    /* A test may add a hook to stop a run. */
    json_object_del(json_object_get(file.progress, "hooks"), "sabotage");
    /* These say which event file the process writes, and each process has its own. */
    if (json_unpack(file.header, "{s{s[II]}}", "hook/tensorboard/marks", "data_offsets", &start,
                    &end) == 0)
        memset(file.data + start, 0, (size_t)(end - start));
    return file;
}

static void assert_same_checkpoint(const char *path, const char *expected)
{
    const checkpoint one = comparable(path), other = comparable(expected);

    cr_assert(json_equal(one.header, other.header), "%s has other tensors", path);
    cr_assert(json_equal(one.progress, other.progress), "%s has other progress", path);
    cr_assert(one.size == other.size && memcmp(one.data, other.data, one.size) == 0,
              "%s has other values", path);
}

/* The listing, then the records. */
static const char *outline(const char *folder)
{
    return succeeds("cd %s; echo .[!.]* *; sed -E 's/, \"(data_time|time|eta)\": [^,}]*//g' "
                    "metrics.jsonl",
                    folder)
        .out;
}

void assert_same_run(const char *folder, const char *expected)
{
    glob_t files;

    assert_same(outline(folder), outline(expected));
    cr_assert_eq(glob(text("%s/*.safetensors", expected), 0, NULL, &files), 0);
    for (char **path = files.gl_pathv; *path; path++)
        if (strcmp(basename(*path), "model.safetensors") == 0)
            succeeds("cmp %s/model.safetensors %s", folder, *path);
        else
            assert_same_checkpoint(text("%s/%s", folder, basename(*path)), *path);
    globfree(&files);
}

static uint32_t masked_crc(const uint8_t *bytes, size_t size)
{
    uint32_t crc = ~0U;

    for (size_t bit = 0; bit < 8 * size; bit++)
        crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0x82f63b78 : 0);
    return (~crc >> 15 | ~crc << 17) + 0xa282ead8;
}

static const uint8_t *after_checked(const uint8_t *bytes, size_t size, const uint8_t *end)
{
    if (bytes + size + 4 > end ||
        memcmp(bytes + size, &(uint32_t){masked_crc(bytes, size)}, 4) != 0)
        cr_assert_fail("an event is torn");
    return bytes + size + 4;
}

static void assert_copied(const char *folder, const char *phase, const char *name)
{
    enum { STEP_AT = 10 }; /* after the time; these tests' steps take one byte */
    const json_t *logged = records(text("%s/metrics.jsonl", folder), phase);
    const char *tag = text("%s/%s\x15", phase, name); /* then a float, as field 2 */
    size_t found = 0, size;
    glob_t files;

    cr_assert_eq(glob(text("%s/tensorboard/*tfevents*", folder), 0, NULL, &files), 0);
    for (char **path = files.gl_pathv; *path; path++) {
        const uint8_t *next = (uint8_t *)read_bytes(*path, &size), *end = next + size;

        while (next < end) {
            const size_t length = *next;
            const uint8_t *event = after_checked(next, 8, end);

            next = after_checked(event, length, end);
            const uint8_t *place = memmem(event, length, tag, strlen(tag));

            if (!place)
                continue;
            const json_t *record = json_array_get(logged, found++);

            assert_near(event[STEP_AT], number(record, "iter"), 0);
            cr_assert_arr_eq(place + strlen(tag), &(float){(float)number(record, name)}, 4);
        }
    }
    globfree(&files);
    cr_assert_eq(found, json_array_size(logged), "%zu of %s", found, tag);
}

void assert_events_match_metrics(const char *folder)
{
    cr_assert_gt(json_array_size(records(text("%s/metrics.jsonl", folder), "train")), 0);
    assert_copied(folder, "train", "loss");
    assert_copied(folder, "train", "lr");
    assert_copied(folder, "epoch", "loss");
    assert_copied(folder, "val", "top1");
}

void edit_checkpoint(const char *path, const char *old, const char *replacement)
{
    static const char lead[] = "\"runner.checksum\":\"";
    enum { DIGITS = 16 };
    size_t size;
    const char *bytes = read_bytes(path, &size);
    uint64_t old_length;

    memcpy(&old_length, bytes, 8);
    const char *header = text("%.*s", (int)old_length, bytes + 8), *place = strstr(header, old);

    assert_has(header, old);
    header = text("%.*s%s%s", (int)(place - header), header, replacement, place + strlen(old));
    const uint64_t length = (strlen(header) + 7) / 8 * 8;
    const size_t edited_size = size - old_length + length;
    char *edited = lasting(edited_size);

    memcpy(edited, &length, 8);
    memcpy(edited + 8, text("%-*s", (int)length, header), length);
    memcpy(edited + 8 + length, bytes + 8 + old_length, size - 8 - old_length);
    char *digits = strstr(edited + 8, lead) + strlen(lead);

    memset(digits, '0', DIGITS);
    memcpy(digits, text("%016" PRIx64, XXH3_64bits(edited, edited_size)), DIGITS);
    write_bytes(path, edited, edited_size);
}

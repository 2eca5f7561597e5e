#include "support.h"

#include <runner/random.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_HELD = 1 << 16, SIDE = 8 };

static char sandbox[] = "/tmp/runner-test-XXXXXX";
static void *held[MAX_HELD];
static json_t *held_json;
static int held_count;

/* 50 training samples in batches of 8 make seven steps, the last one short. */
static const char tiny[] = "[run]\n"
                           "backend = %s\n"
                           "threads = 1\n"
                           "[data]\n"
                           "train = train-images-idx3-ubyte\n"
                           "val = val-images-idx3-ubyte\n"
                           "[model.backbone]\n"
                           "conv1 = conv out=4 kernel=3 pad=1 bias=no\n"
                           "bn1 = batchnorm\n"
                           "relu1 = relu\n"
                           "pool1 = maxpool kernel=2\n"
                           "[model.cls_head]\n"
                           "flat = flatten\n"
                           "drop = dropout rate=0\n"
                           "fc = linear out=classes\n"
                           "[train]\n"
                           "epochs = 2\n"
                           "batch = 8\n"
                           "lr = 0.02\n";

void *lasting(size_t size)
{
    cr_assert_lt(held_count, MAX_HELD);
    void *memory = held[held_count++] = calloc(1, size + 1);

    if (!memory)
        abort();
    return memory;
}

#define FORMAT_INTO(result, format) \
    do { \
        va_list arguments; \
        va_start(arguments, format); \
        const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments); \
        va_end(arguments); \
        va_start(arguments, format); \
        vsnprintf((result) = lasting(length), length + 1, format, arguments); \
        va_end(arguments); \
    } while (0)

char *text(const char *format, ...)
{
    char *formatted;

    FORMAT_INTO(formatted, format);
    return formatted;
}

void enter_sandbox(void)
{
    const char *backend = getenv("RUNNER_TEST_BACKEND");

    cr_assert(mkdtemp(sandbox) && chdir(sandbox) == 0);
    setenv("SOURCE", SOURCE_TREE, 1);
    setenv("BUILD", BUILD_TREE, 1);
    setenv("BUILD_CFLAGS", BUILD_CFLAGS, 1);
    setenv("PATH", text("%s:%s", BUILD_TREE, getenv("PATH")), 1);
    setenv("RUNNER_PLUGIN_PATH", BUILD_TREE "/tests/plugins/.libs", 1);
    setenv("XDG_DATA_HOME", text("%s/xdg", sandbox), 1);
    setenv("RUNNER_CACHE_DIR", text("%s/runner-cache", sandbox), 1);
    unsetenv("RUNNER_CACHE_GIB");
    unsetenv("MAKEFLAGS");
    held_json = json_array();
    write_idx("train", 50, 3, 1);
    write_idx("val", 23, 3, 2);
    write_file("tiny.ini", text(tiny, backend ? backend : "cpu"));
}

void leave_sandbox(void)
{
    cr_expect(chdir("/") == 0 && system(text("rm -rf %s", sandbox)) == 0);
    json_decref(held_json);
    while (held_count)
        free(held[--held_count]);
}

result shell(const char *format, ...)
{
    char *command;

    FORMAT_INTO(command, format);
    const int status = system(text("{ %s\n} </dev/null >.out 2>.err", command));
    const result done = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                         read_file(".out"), read_file(".err")};

    assert_lacks(done.err, "Sanitizer");
    assert_lacks(done.err, "runtime error:");
    return done;
}

void need_feature(const char *name)
{
    if (strstr(LEFT_OUT " ", text(" %s ", name)))
        cr_skip_test("built without %s", name);
}

/* Many tests use one of these features in passing, and go as far as they can without it. */
static void skip_if_refused_a_feature(const char *err)
{
    static const char *const libraries[][2] = {
        {"onnx", "protobuf-c"}, {"tensorboard", "protobuf-c and ISA-L"}, {"explain", "stb"}};

    for (size_t i = 0; i < COUNT(libraries); i++)
        if (strstr(err, text("this runner was built without %s\n", libraries[i][1])))
            need_feature(libraries[i][0]);
}

result expect_status(result done, int status, const char *file, int line)
{
    skip_if_refused_a_feature(done.err);
    cr_assert_eq(done.status, status, "%s:%d: status %d, not %d:\n%s%s", file, line, done.status,
                 status, done.out, done.err);
    return done;
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "w");

    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "writing %s",
              path);
}

void write_file(const char *path, const char *content)
{
    write_bytes(path, content, strlen(content));
}

char *read_bytes(const char *path, size_t *size)
{
    FILE *file = fopen(path, "r");

    cr_assert(file && fseek(file, 0, SEEK_END) == 0, "reading %s", path);
    char *bytes = lasting(*size = (size_t)ftell(file));

    rewind(file);
    cr_assert(fread(bytes, 1, *size, file) == *size && fclose(file) == 0);
    return bytes;
}

char *read_file(const char *path)
{
    size_t size;

    return read_bytes(path, &size);
}

bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

int occurrences(const char *whole, const char *part)
{
    int count = 0;

    for (; (whole = strstr(whole, part)); whole++)
        count++;
    return count;
}

double number_after(const char *whole, const char *label)
{
    const char *found = strstr(whole, label);

    assert_has(whole, label);
    return found ? strtod(found + strlen(label), NULL) : NAN;
}

json_t *parse_json(const char *source)
{
    json_t *value = json_loads(source, JSON_DISABLE_EOF_CHECK, NULL);

    cr_assert(json_array_append_new(held_json, value) == 0, "not JSON: %s", source);
    return value;
}

double number(const json_t *object, const char *key)
{
    cr_assert(json_is_number(json_object_get(object, key)), "no number '%s'", key);
    return json_number_value(json_object_get(object, key));
}

const char *string(const json_t *object, const char *key)
{
    cr_assert(json_is_string(json_object_get(object, key)), "no string '%s'", key);
    return json_string_value(json_object_get(object, key));
}

json_t *records(const char *path, const char *phase)
{
    json_t *found = parse_json("[]");
    char *rest = read_file(path);

    for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
        json_t *record = parse_json(line);

        if (strcmp(string(record, "phase"), phase) == 0)
            json_array_append(found, record);
    }
    return found;
}

void write_idx(const char *name, int count, int classes, int seed)
{
    const uint8_t header[] = {0, 0, 8, 3,    0, 0, count >> 8, count & 255,
                              0, 0, 0, SIDE, 0, 0, 0,          SIDE};
    uint8_t *images = lasting(16 + (size_t)count * SIDE * SIDE),
            *labels = lasting(8 + (size_t)count);
    rn_random random = rn_random_for(seed, "idx", 0, 0);

    memcpy(images, header, 16);
    memcpy(labels, header, 8);
    labels[3] = 1;
    for (int i = 0; i < count; i++) {
        labels[8 + i] = (uint8_t)(i % classes);
        for (int at = 0; at < SIDE * SIDE; at++)
            images[16 + i * SIDE * SIDE + at] =
                (uint8_t)(rn_below(&random, 180) +
                          (at / SIDE * classes / SIDE == i % classes) * 75);
    }
    write_bytes(text("%s-images-idx3-ubyte", name), images, 16 + (size_t)count * SIDE * SIDE);
    write_bytes(text("%s-labels-idx1-ubyte", name), labels, 8 + (size_t)count);
}

floats read_floats(const char *path)
{
    size_t size;
    void *bytes = read_bytes(path, &size);

    return (floats){bytes, size / sizeof(float)};
}

/* A reader of safetensors that shares nothing with the program's. */
typedef struct archive {
    json_t *header;
    char *data;
} archive;

static archive open_archive(const char *path)
{
    char *bytes = read_file(path);
    uint64_t header_size;

    memcpy(&header_size, bytes, sizeof header_size);
    return (archive){parse_json(text("%.*s", (int)header_size, bytes + 8)),
                     bytes + 8 + header_size};
}

static floats tensor_in(archive file, const char *name)
{
    json_int_t start = 0, end = 0;

    cr_assert(json_unpack(file.header, "{s{s[II]}}", name, "data_offsets", &start, &end) == 0,
              "no tensor %s", name);
    return (floats){(void *)(file.data + start), (size_t)(end - start) / sizeof(float)};
}

floats read_tensor(const char *path, const char *name)
{
    return tensor_in(open_archive(path), name);
}

double largest_difference(floats one, floats other)
{
    double largest = 0;

    cr_assert(one.count == other.count && one.count > 0, "%zu and %zu values", one.count,
              other.count);
    for (size_t i = 0; i < one.count; i++) {
        const double difference = fabs((double)one.values[i] - other.values[i]);

        largest = isnan(difference) ? INFINITY : fmax(largest, difference);
    }
    return largest;
}

double checkpoint_difference(const char *actual, const char *expected, bool weights_only)
{
    const archive one = open_archive(actual), other = open_archive(expected);
    double largest = -INFINITY;
    const char *name;
    json_t *tensor;

    json_object_foreach(other.header, name, tensor)
        if (json_object_get(tensor, "dtype") && strcmp(string(tensor, "dtype"), "F32") == 0 &&
            !(weights_only && strchr(name, '/')))
            largest =
                fmax(largest, largest_difference(tensor_in(one, name), tensor_in(other, name)));
    return fabs(largest);
}

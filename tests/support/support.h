/* For tests that use the real program. Each test has a temporary working directory that holds
 * tiny.ini and its data; `runner` is on the PATH, and $SOURCE and $BUILD are the two trees.
 * What these functions return lasts until the test ends. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <criterion/criterion.h>
#include <jansson.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define COUNT(array) (sizeof(array) / sizeof(array)[0])

/* Criterion mixes up the deadlines of parallel tests unless they are all the same. */
#define SUITE(name) TestSuite(name, .init = enter_sandbox, .fini = leave_sandbox, .timeout = 300)

void enter_sandbox(void);
void leave_sandbox(void);
void *lasting(size_t size); /* zeroed */
char *text(const char *format, ...) PRINTF(1);

/* Skips the test if configure left this out, as with --without-NAME. */
void need_feature(const char *name);

typedef struct result {
    int status;
    const char *out, *err;
} result;

/* Runs a shell command. */
result shell(const char *format, ...) PRINTF(1);
result expect_status(result, int status, const char *file, int line);

#define exits(status, ...) expect_status(shell(__VA_ARGS__), status, __FILE__, __LINE__)
#define succeeds(...) exits(0, __VA_ARGS__)
#define fails(status, message, ...) assert_has(exits(status, __VA_ARGS__).err, message)

#define assert_has(whole, part) \
    do { \
        const char *whole_ = (whole), *part_ = (part); \
        cr_assert(strstr(whole_, part_), "no \"%s\" in:\n%s", part_, whole_); \
    } while (0)
#define assert_lacks(whole, part) \
    do { \
        const char *whole_ = (whole), *part_ = (part); \
        cr_assert(!strstr(whole_, part_), "\"%s\" is in:\n%s", part_, whole_); \
    } while (0)
#define assert_same(actual, expected) \
    do { \
        const char *got_ = (actual), *due_ = (expected); \
        cr_assert(strcmp(got_, due_) == 0, "got:\n%s\nexpected:\n%s", got_, due_); \
    } while (0)
#define assert_near(actual, expected, tolerance) \
    do { \
        const double got_ = (actual), due_ = (expected); \
        cr_assert(fabs(got_ - due_) <= (tolerance), "%s is %.9g, not %.9g", #actual, got_, due_); \
    } while (0)

void write_bytes(const char *path, const void *bytes, size_t size);
void write_file(const char *path, const char *content);
char *read_bytes(const char *path, size_t *size);
char *read_file(const char *path);
bool exists(const char *path);

/* Skips the test on a machine that neither has the shipped recipes' models nor can download them.
 */
#define needs_published_models() \
    do { \
        if (strstr(shell("runner config runner://auto.ini").err, "hf://facebook/dinov2-small: ")) \
            cr_skip_test("it needs models from huggingface.co"); \
    } while (0)
int occurrences(const char *whole, const char *part);
double number_after(const char *whole, const char *label);

json_t *parse_json(const char *);
double number(const json_t *object, const char *key);
const char *string(const json_t *object, const char *key);
/* The records of one phase in a metrics.jsonl. */
json_t *records(const char *path, const char *phase);

/* NAME-images-idx3-ubyte and its labels: 8 x 8 noise, with a bright band that tells the class. */
void write_idx(const char *name, int count, int classes, int seed);

typedef struct floats {
    float *values;
    size_t count;
} floats;

floats read_floats(const char *path);
floats read_tensor(const char *path, const char *name);
double largest_difference(floats, floats);
/* Over the float32 tensors of `expected`, or only over the model's. */
double checkpoint_difference(const char *actual, const char *expected, bool weights_only);

#endif

#include "seen.h"

floats batch_of(const char *options)
{
    succeeds("rm -f batch.f32; runner train tiny.ini " PLAIN "%s", options);
    return read_floats("batch.f32");
}

void expect_decoded(const char *path, picture expected, double tolerance, const char *options)
{
    const size_t area = (size_t)expected.height * expected.width;
    const floats planes = {lasting(3 * area * sizeof(float)), 3 * area};

    for (size_t i = 0; i < planes.count; i++)
        planes.values[i] =
            pixel(expected, 0, (int)(i % area))[expected.channels < 3 ? 0 : i / area];
    succeeds("rm -rf set; mkdir -p set/a; cp %s set/a", path);
    const double difference = largest_difference(
        batch_of(text("data.size=%dx%d %s", expected.height, expected.width, options)), planes);

    cr_expect_leq(difference, tolerance, "%s is off by %g with '%s'", path, difference, options);
}

void assert_values(floats actual, const float *expected, size_t count)
{
    assert_near(largest_difference(actual, (floats){(float *)expected, count}), 0, 0);
}

void need_reader(const char *name)
{
    if (!exists(text(BUILD_TREE "/plugins/%s.la", name)))
        cr_skip_test("this build lacks the reader %s", name);
}

void need_program(const char *name)
{
    if (shell("command -v %s", name).status != 0)
        cr_skip_test("this needs %s", name);
}

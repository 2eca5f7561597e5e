#include "cpu.h"

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof(array)[0]))

TestSuite(kernels, .timeout = 600);

Test(kernels, pass_the_conformance_suite)
{
    for (const suite_part *part = conformance_suite; part->name; part++)
        assert_cpu_conforms(part->name, part->scenario, part->cases);
}

static const conv_shape convolutions[] = {
    {{2, 1, 7, 7, 70}, 67, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{9, 1, 9, 9, 133}, 18, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{9, 1, 9, 9, 18}, 133, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{3, 1, 22, 27, 16}, 17, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{1, 1, 5, 5, 330}, 270, 1, {{1, 1, 1}, {1, 1, 1}, {0, 0, 0}}},
    {{1, 1, 2, 2, 260}, 66, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{2, 1, 37, 35, 18}, 20, 1, {{1, 3, 3}, {1, 2, 2}, {0, 1, 1}}},
    {{1, 1, 3, 530, 17}, 9, 1, {{1, 1, 1}, {1, 1, 1}, {0, 0, 0}}},
    {{1, 1, 9, 9, 70}, 30, 1, {{1, 1, 1}, {1, 2, 2}, {0, 0, 0}}},
    {{1, 1, 50, 46, 3}, 16, 1, {{1, 7, 7}, {1, 2, 2}, {0, 3, 3}}},
    {{3, 1, 28, 28, 1}, 32, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{1, 1, 1, 1, 20}, 20, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{2, 1, 14, 14, 32}, 64, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{4, 1, 7, 7, 128}, 32, 1, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}}},
    {{3, 3, 6, 9, 16}, 16, 1, {{3, 3, 3}, {1, 1, 1}, {1, 1, 1}}},
    {{3, 1, 7, 7, 16}, 24, 1, {{3, 3, 3}, {1, 1, 1}, {1, 1, 1}}},
    {{2, 1, 9, 30, 1}, 96, 1, {{1, 3, 3}, {1, 2, 2}, {0, 0, 1}}},
};

static void listed_conv(trial *t)
{
    try_conv(t, &convolutions[t->number], true);
}

Test(kernels, convolve_sizes_that_take_several_blocks)
{
    assert_cpu_conforms("convolution", listed_conv, COUNT(convolutions));
}

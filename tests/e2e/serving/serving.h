/* For the tests of `runner predict MODEL -`, and of the C API's batches. */
#ifndef TESTS_SERVING_H
#define TESTS_SERVING_H

#include "pictures.h"

#define LEARN \
    "runner train tiny.ini data.val= data.size=8 run.dir=run train.epochs=3 run.threads=1 " \
    "hook.report.enabled=no "
#define PREDICT "runner predict run run.threads=1 "

/* The model `run`, the pictures 0.png to 4.png, and bad.png. */
static inline void prepare_model(void)
{
    write_photos("set", "a b c", 4, 1);
    succeeds(LEARN "data.train=set");
    for (int i = 0; i < 5; i++)
        write_picture(text("%d.png", i), noise_picture(12, 16, 3, i));
    write_file("bad.png", "\x89PNG\r\n\x1a\n and no more");
}

static inline json_t *as_list(const char *json_lines)
{
    write_file("lines", json_lines);
    return parse_json(text("[%s]", succeeds("paste -sd, lines").out));
}

/* Sums may be rounded otherwise in a batch of another size. */
static inline void assert_same_answer(const json_t *actual, const json_t *expected)
{
    const json_t *features = json_object_get(actual, "features");
    const json_t *due = json_object_get(expected, "features");

    assert_same(string(actual, "label"), string(expected, "label"));
    assert_near(number(actual, "score"), number(expected, "score"), 1e-6);
    cr_assert_eq(json_array_size(features), json_array_size(due));
    for (size_t i = 0; i < json_array_size(due); i++)
        assert_near(json_number_value(json_array_get(features, i)),
                    json_number_value(json_array_get(due, i)), 1e-5);
}

#endif

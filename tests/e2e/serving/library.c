/* The C API's batches, views and features, against `runner predict`. */
#include "serving.h"

SUITE(batches);

#define ASK "$BUILD/tests/e2e/serving/ask "
#define FILES "0.png 1.png 2.png 3.png 4.png"
#define WITH_GAPS "bad.png 0.png 1.png gone.png 2.png 3.png 4.png"

/* The answers that there are, in turn. */
static void assert_as_predicted(const json_t *answers, const char *arguments)
{
    const json_t *expected = as_list(succeeds(PREDICT "--json %s", arguments).out);
    size_t found = 0;

    for (size_t i = 0; i < json_array_size(answers); i++)
        if (!json_is_null(json_array_get(answers, i)))
            assert_same_answer(json_array_get(answers, i), json_array_get(expected, found++));
    cr_assert_eq(found, json_array_size(expected));
}

Test(batches, a_bad_file_costs_only_its_own_answer)
{
    prepare_model();
    const result done = exits(1, ASK "0 run train.eval_batch=3 " WITH_GAPS);
    const json_t *answers = parse_json(done.out);

    assert_has(done.err, "bad.png");
    cr_assert(json_is_null(json_array_get(answers, 0)) && json_is_null(json_array_get(answers, 3)));
    assert_as_predicted(answers, FILES);
}

Test(batches, pixels_get_the_answers_of_their_files)
{
    prepare_model();
    write_picture("dark.png", plain_picture(8, 8, 40, 0, 0));
    write_picture("bright.png", plain_picture(8, 8, 250, 0, 0));
    const result done = exits(2, ASK "2 run train.eval_batch=8 40 -1 250");

    assert_has(done.err, "the picture is empty");
    assert_as_predicted(parse_json(done.out), "--features dark.png bright.png");
}

Test(batches, views_and_features_are_those_of_predict)
{
    prepare_model();
    const json_t *merged = parse_json(exits(1, ASK "1 run hook.tta.crops=ten " WITH_GAPS).out);
    const json_t *plain = parse_json(succeeds(ASK "2 run train.eval_batch=2 " FILES).out);

    assert_as_predicted(merged, "--tta hook.tta.crops=ten " FILES);
    assert_as_predicted(plain, "--features " FILES);
    cr_assert(fabs(number(json_array_get(merged, 1), "score") -
                   number(json_array_get(plain, 0), "score")) > 1e-5);
    cr_assert_gt(json_array_size(json_object_get(json_array_get(plain, 0), "features")), 0);
    fails(2, "RN_WITH_TTA has no views", ASK "1 run hook.tta.flip=no 0.png");
    fails(2, "do not go together", ASK "3 run hook.tta.flip=yes 0.png");
}

/* `runner train LIST` with numbers, of which some have ends. */
#include "auto.h"

TestSuite(auto_numbers, .init = enter_auto, .fini = leave_sandbox, .timeout = 300);

/* `wear` is mostly 0 or 1, and `length` is spread evenly. Both grow with the brightness. */
static void write_bolts(void)
{
    const char *rows = "file,wear,length\n";

    for (int i = 0; i < 60; i++) {
        const int grey = 70 + 2 * i;

        write_picture(text("%d.png", i), plain_picture(12, 12, grey, grey, grey));
        rows = text("%s%d.png,%.2f,%d.5\n", rows, i, fmin(1, fmax(0, (i - 25) / 10.0)), i);
    }
    write_file("bolts.csv", rows);
    write_picture("white.png", plain_picture(12, 12, 255, 255, 255));
    write_picture("black.png", plain_picture(12, 12, 0, 0, 0));
}

static double predicted(const char *run, const char *file, const char *column)
{
    const json_t *answer = parse_json(succeeds("runner predict %s %s --json", run, file).out);

    return json_number_value(json_object_get(json_object_get(answer, "values"), column));
}

Test(auto_numbers, a_number_that_is_mostly_at_its_ends_stays_between_them_and_another_is_free)
{
    write_bolts();
    for (int epochs = 0; epochs < 2; epochs++) {
        const char *run = text("run%d", epochs);
        const result trained = succeeds("runner train small.ini data.train=bolts.csv run.dir=%s %s",
                                        run, epochs ? "train.epochs=1" : "");
        const json_t *scores =
            json_object_get(parse_json(succeeds("runner inspect %s --json", run).out), "scores");

        assert_has(trained.err, "'wear' is mostly at its two ends");
        assert_lacks(trained.err, "'length' is mostly");
        cr_assert_gt(json_number_value(json_object_get(scores, "cv_r2")), 0.97);
        cr_assert_float_eq(predicted(run, "white.png", "wear"), 0.99, 0.0101);
        cr_assert_float_eq(predicted(run, "black.png", "wear"), 0.01, 0.0101);
        cr_assert_float_eq(predicted(run, "30.png", "wear"), 0.5, 0.15);
        cr_assert_gt(predicted(run, "white.png", "length"), 62);
    }
    succeeds("runner export run0 bolts.onnx");
}

Test(auto_numbers, without_the_layer_no_number_has_ends)
{
    write_bolts();
    assert_lacks(
        succeeds("runner train small.ini data.train=bolts.csv run.dir=run model.probe.ends=none")
            .err,
        "is mostly");
    double greatest = 0;

    for (int i = 36; i < 60; i += 3)
        greatest = fmax(greatest, predicted("run", text("%d.png", i), "wear"));
    cr_assert_gt(greatest, 1.001);
}

Test(auto_numbers, a_column_of_noise_costs_another_column_nothing)
{
    write_bolts();
    succeeds("awk '{ print $0 \",\" (NR == 1 ? \"luck\" : NR * NR * 37 %% 11 + 0.5) }' bolts.csv "
             ">more.csv");
    succeeds("runner train small.ini data.train=more.csv run.dir=alone data.target_columns=length");
    assert_has(succeeds("runner train small.ini data.train=more.csv run.dir=all").err,
               "the mean over 3 columns");
    for (int i = 0; i < 60; i += 20)
        assert_near(predicted("all", text("%d.png", i), "length"),
                    predicted("alone", text("%d.png", i), "length"), 1e-3);
}

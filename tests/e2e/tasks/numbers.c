/* Lists that give each sample numbers, and the scale on which a model learns them. */
#include "tasks.h"

TASKS_SUITE(numbers);

#define ONE "train value=0.5 value=-1 value=2"
#define TWO "train x=0.5+y=10 x=-1+y=20.5"
#define PAIRS "path,x,y\n1.png,0.5,10\n2.png,-1,20.5\n"

static double recorded(const char *key, size_t column)
{
    const json_t *model = parse_json(succeeds("runner inspect run --json").out);

    return json_number_value(
        json_array_get(json_object_get(json_object_get(model, "preprocessing"), key), column));
}

Test(numbers, they_are_read_in_their_usual_forms)
{
    const list_case cases[] = {
        {"1.png,0.5\n2.png,-1\n3.png,2\n", "", ONE},
        {"1.png 5e-1\n2.png -1\n3.png +2\n", "", ONE},
        {"1.png;0,5\n2.png;−1\n3.png;2,000\n", "", ONE},
        {"1.png,\"0,5\"\n2.png,-1\n3.png,2\n", NUMBERS, ONE},
        {"1.png,0.5%\n2.png,-1%\n3.png,2%\n", "", ONE},
        {"path,patient_id,value\n1.png,7,0.5\n2.png,9,-1\n3.png,8,2\n", "", ONE},
        {"path,patient_id,age,sex\n1.png,7,18,f\n2.png,9,40,m\n", NUMBERS, "train age=18 age=40"},
        {"path,width,label\n1.png,8,18\n2.png,8,40\n", NUMBERS, "train label=18 label=40"},
        {PAIRS, "", TWO},
        {PAIRS, "data.target_columns=y,x", "train y=10+x=0.5 y=20.5+x=-1"},
        {PAIRS, "data.label_column=y", "train y=10 y=20.5"},
        {"1.png 0.5 10\n2.png -1 20.5\n", NUMBERS "data.classes=x,y", TWO},
        {"path,at\n1.png,\"[0.5, 10]\"\n2.png,\"[-1, 20.5]\"\n", "data.classes=x,y", TWO},
        {PAIRS "3.png,1,\n4.png,NaN,1\n", "data.on_error=skip", TWO},
        {"1.png\n3.png\n", NUMBERS "data.label_pattern=^[0-9]", "train value=1 value=3"},
    };

    assert_targets(cases, COUNT(cases));
    write_file("list", PAIRS);
    assert_has(succeeds(TRAIN_ON_LIST).err, "2 numbers to learn: x (-1 to 0.5), y (10 to 20.5)");
}

Test(numbers, a_doubt_or_a_bad_cell_is_named)
{
    const list_case cases[] = {
        {"1.png,0.5\n2.png,\n", "", "list:2: expected a finite number for '2.png', not ''"},
        {PAIRS "3.png,1,inf\n", "", "list:4: expected a finite number for '3.png', not 'inf'"},
        {PAIRS "3.png,1,1e39\n4.png,1,1\n", "", "list:4: expected a finite number"},
        {PAIRS "3.png,1,0x10\n4.png,1,1\n", NUMBERS, "list:4: expected a finite number"},
        {"1.png,0.5\n2.png,tall\n", "", "list:1: '0.5' looks like an amount: set data.task"},
        {"1.png,\"1,5\"\n2.png,2\n", "", "set data.task"},
        {"path,age,weight\n1.png,18,60.5\n2.png,40,70\n", "",
         "labels: to learn the numbers, set data.task = regression"},
        {"1.png,\"1,234\"\n2.png,2\n", NUMBERS, "list:1: the comma in a number may mark thousands"},
        {"1.png;0,5\n2.png;1.234\n", "", "list:1: a number has a comma, and one at"},
        {"path,id\n1.png,7\n2.png,9\n", NUMBERS, "expected a column of numbers that are not ids"},
        {"path,x,y\n1.png,1,\"1,23.5\"\n", NUMBERS, "list:2: expected a finite number"},
        {"1.png 1 2\n2.png 3\n", NUMBERS, "list:2: expected 2 numbers, not 1"},
        {PAIRS, NUMBERS "data.classes=x,x", "the class 'x' is named twice"},
        {PAIRS, "data.target_std=1,2,3", "data.target_std has 3 values, and there are 2 columns"},
        {"1.png,1700000001\n2.png,1700000009\n", NUMBERS, "subtract about that mean"},
    };

    assert_refusals(cases, COUNT(cases));
}

Test(numbers, units_and_marks_of_thousands_are_read_where_they_are_plain)
{
    const char *const prices = "train value=1200 value=-9909.5";
    const list_case cases[] = {
        {"1.png,\"$1,200\"\n2.png,\"-$9,909.50\"\n", "", prices},
        {"1.png;1.200 €\n2.png;-9.909,50 €\n", "", prices},
        {"1.png,CHF 1'200\n2.png,CHF -9'909.50\n", "", prices},
        {"1.png;1\u202f200,0\n2.png;-9\u00a0909,5\n", "", prices},
        {"1.png;1.200\n2.png;-9.909,5\n", "", prices},
        {"1.png;2.000\n2.png;-9.909,5\n", "", "train value=2000 value=-9909.5"},
        {"1.png,0.5 mm\n2.png,-1 mm\n3.png,2mm\n", "", ONE},
        {"1.png,0.5 ells\n2.png,-1 ells\n3.png,2 ells\n", NUMBERS, ONE},
        {"path,x,y\n1.png,0.5 m²,$10\n2.png,-1 m²,$20.50\n", "", TWO},
        {"1.png;0.125\n2.png;1.375\n", "", "train value=0.125 value=1.375"},
        {"1.png,2.125\n2.png,1.375\n", "", "train value=2.125 value=1.375"},
        {"1.png,1.1 cat\n2.png,1.2 dog\n3.png,5 kg\n", "", "single"},
        {"1.png,1st\n2.png,2nd\n3.png,10a\n", "", "single"},
        {"1.png,$5\n2.png,$10\n", "data.task=single_label", "single"},
    };

    assert_targets(cases, COUNT(cases));
}

Test(numbers, other_amounts_become_neither_tags_nor_classes)
{
    const char *const amount = "looks like an amount: set data.task to regression";
    const char *const point = "list:1: the point in a number may mark thousands";
    const list_case cases[] = {
        {"1.png,\"$1,200\"\n2.png,$950\n", "", "the comma in a number may mark thousands"},
        {"1.png,\"1,200,300\"\n2.png,950\n", "", amount},
        {"1.png,1.5 mm\n2.png,2.5 cm\n", "", amount},
        {"1.png,1.5 ells\n2.png,2.5 ells\n", "", amount},
        {"1.png,\"$1,200.50\"\n2.png,$9.50\n3.png,on request\n", "", amount},
        {"1.png,\"about $1,200\"\n2.png,\"($1,300)\"\n", "", "set data.task"},
        {"1.png,1.5 mm\n2.png,2.5 cm\n", NUMBERS, "list:2: expected a number in 'mm'"},
        {"1.png,1.5 mm\n", "data.val=other", "other has numbers in 'cm'"},
        {"1.png;189.909\n2.png;950\n", "", point},
        {"1.png,1.200 €\n2.png,950 €\n", "", point},
        {"1.png;1,200.5\n2.png;0,5\n", "", "list:1: a ',' marks thousands here"},
    };

    write_file("other", "2.png,2.5 cm\n");
    assert_refusals(cases, COUNT(cases));
    write_file("notes.csv", "1.png,$5\n2.png,$10\n");
    assert_has(
        succeeds(
            "runner train runner://models/small.ini data.train=notes.csv data.size=8 train.iters=1")
            .err,
        "2 classes");
}

/* Twelve whole numbers that are `step` apart, each in `repeats` rows. */
static result plan_whole_numbers(const char *heading, int step, int repeats, const char *options)
{
    const char *rows = text("path,%s\n", heading);

    for (int i = 0; i < 12 * repeats; i++) {
        write_picture(text("p%d.png", i), noise_picture(8, 8, 3, 10 + i));
        rows = text("%sp%d.png,%d\n", rows, i, i % 12 * step);
    }
    write_file("list", rows);
    return shell("runner plan list.ini %s", options);
}

Test(numbers, whole_numbers_that_seldom_repeat_are_doubted)
{
    const result prices = plan_whole_numbers("price", 999, 1, "");
    const result doubted[] = {plan_whole_numbers("age", 2, 1, ""),
                              plan_whole_numbers("person_id", 999, 1, "")};
    const result plain[] = {plan_whole_numbers("price", 999, 2, ""),
                            plan_whole_numbers("price", 999, 1, "data.task=single_label")};

    cr_assert_eq(prices.status, 1);
    assert_has(prices.err, "look like amounts: set data.task to regression");
    for (size_t i = 0; i < COUNT(plain); i++) {
        cr_assert(!doubted[i].status && !plain[i].status);
        assert_has(doubted[i].err,
                   "12 of the 12 classes have a single sample; if they are amounts");
        assert_lacks(plain[i].err, "amounts");
    }
}

Test(numbers, scored_lists_are_matched_by_their_headings)
{
    write_file("other", "y,z,path,x\n7,0,3.png,1\n");
    assert_same(targets_of(PAIRS, "data.val=other"), TWO ", val x=1+y=7");
    assert_same(first_line(succeeds(SHOW_TEST "other").out), "test x=1+y=7");
    write_file("other", "path,v,u\n3.png,7,1\n");
    fails(1, "'v' is not one of the model's columns", SHOW_TEST "other");
    assert_same(first_line(succeeds(SHOW_TEST "other data.target_columns=u,v").out),
                "test x=1+y=7");
    write_file("other", "path,x\n3.png,7\n");
    fails(1, "and the model 2", SHOW_TEST "other");
}

Test(numbers, the_scale_is_that_of_the_training_samples)
{
    write_file("list", "path,x,same,split\n1.png,100000.5,0.1,train\n2.png,100004.5,0.1,train\n"
                       "3.png,0,5,val\n");
    assert_has(succeeds(TRAIN_ON_LIST).err, "'same' is 0.1 in every training sample");
    assert_near(recorded("target_mean", 0), 100002.5, 0);
    assert_near(recorded("target_std", 0), 2, 0);
    assert_near(recorded("target_std", 1), 1, 0);
    succeeds(TRAIN_ON_LIST "data.target_std=4");
    assert_near(recorded("target_mean", 0), 100002.5, 0);
    assert_near(recorded("target_std", 1), 4, 0);
    write_file("other", "path,x,same\n4.png,1,2\n3.png,5,9\n");
    assert_lacks(succeeds("rm list; runner test run/model.safetensors other").err, "warning");
}

Test(numbers, holdout_draws_from_the_whole_range)
{
    const char *rows = "";
    int low = 0, count = 0;

    for (int i = 0; i < 40; i++) {
        write_picture(text("p%d.png", i), noise_picture(8, 8, 3, 10 + i));
        rows = text("%sp%d.png,%d\n", rows, i, i * 7 % 40);
    }
    const char *rest = strstr(targets_of(rows, NUMBERS "data.holdout=0.5"), "val ");
    double held = 0;

    for (; (rest = strchr(rest, '=')); count++) {
        held += strtod(++rest, NULL);
        low += strtod(rest, NULL) < 10;
    }
    assert_near(count, 20, 0);
    assert_near(low, 5, 0);
    assert_near(recorded("target_mean", 0), (780 - held) / 20, 1e-9);
}

Test(numbers, check_data_gives_ranges_and_finds_a_stray_value)
{
    const char *rows = "path,x,same\n";

    for (int i = 0; i < 80; i++) {
        write_picture(text("p%d.png", i), noise_picture(8, 8, 3, 10 + i));
        rows = text("%sp%d.png,%d,1\n", rows, i, i == 70 ? 9999 : i % 2);
    }
    write_file("list", rows);
    const json_t *report = parse_json(succeeds("runner check-data list.ini --json " NUMBERS).out);
    const json_t *findings = json_object_get(report, "findings");
    const json_t *outliers = json_object_get(json_array_get(findings, 1), "items");

    assert_near(number(json_array_get(json_object_get(report, "columns"), 0), "most"), 9999, 0);
    assert_same(string(json_array_get(findings, 0), "kind"), "constant_columns");
    assert_near((double)json_array_size(outliers), 1, 0);
    assert_has(string(json_array_get(outliers, 0), "path"), "p70.png");
}

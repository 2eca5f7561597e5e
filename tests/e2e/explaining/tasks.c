/* runner predict with models of tags and of numbers. */
#include "pictures.h"

SUITE(predicting_tasks);

#define TRAIN \
    "runner train tiny.ini data.train=list.csv data.val= data.size=8 run.dir=run " \
    "train.epochs=150 " \
    "hook.checkpoint.interval=999 train.batch=16 hook.report.enabled=no "

/* Black, red, green and yellow, in files named by their red and their green. */
static void write_colours(void)
{
    for (int i = 0; i < 4; i++)
        write_picture(text("in/%d%d.png", i % 2, i / 2),
                      plain_picture(8, 8, i % 2 ? 255 : 0, i / 2 ? 255 : 0, 0));
}

static void train_tags(void)
{
    write_colours();
    write_file("list.csv", "path,red,green\nin/00.png,0,0\nin/10.png,1,0\nin/01.png,0,1\n"
                           "in/11.png,1,1\n");
    succeeds(TRAIN "data.task=multi_label data.target_columns=red,green");
}

Test(predicting_tasks, a_file_gets_its_tags_and_the_score_of_each)
{
    train_tags();
    const json_t *red = parse_json(succeeds("runner predict run in/10.png --json").out);
    const json_t *both = parse_json(succeeds("runner predict run in/11.png --json --top 1").out);

    cr_assert(json_equal(json_object_get(red, "labels"), parse_json("[\"red\"]")));
    assert_near(number(json_object_get(red, "scores"), "red"), 1, 0.2);
    assert_near(number(json_object_get(red, "scores"), "green"), 0, 0.2);
    cr_assert_null(json_object_get(red, "label"));
    cr_assert_eq(json_array_size(json_object_get(both, "labels")), 2);
    cr_assert_eq(json_object_size(json_object_get(both, "scores")), 1);
    assert_same(succeeds("runner predict run in | cut -c9- | LC_ALL=C sort").out,
                "-      in/00.png\ngreen  in/01.png\ngreen  in/11.png\nlabel  path\n"
                "red    in/10.png\nred    in/11.png\n");
    assert_same(succeeds("runner predict run in/10.png --top 2 | cut -c9-").out,
                "label  given  path\nred    yes    in/10.png\ngreen  no     in/10.png\n");
    assert_same(
        succeeds("runner predict run in/01.png --csv | cut -d, -f1,2,4-").out,
        "path,label,rank,given\n\"in/01.png\",\"green\",1,yes\n\"in/01.png\",\"red\",2,no\n");
}

Test(predicting_tasks, sort_links_a_file_into_the_folder_of_each_tag)
{
    const char *list = "cd out && find . -type l | LC_ALL=C sort";

    train_tags();
    assert_has(succeeds("runner predict run in --sort out --json").out,
               "\"sorted_to\": [\"out/red/10.png\"]");
    assert_same(succeeds("%s", list).out, "./_untagged/00.png\n./green/01.png\n./green/11.png\n"
                                          "./red/10.png\n./red/11.png\n");
    /* A tag that the user has taken away stays away. */
    assert_has(succeeds("rm out/red/11.png; runner predict run in --sort out").err,
               "already sorted, and left there: 4");
    assert_lacks(succeeds("%s", list).out, "red/11");
    cr_assert_eq(occurrences(succeeds("runner predict run in --sort out --csv").err,
                             "sorted_to is a list, which only --json shows"),
                 1);
    assert_has(succeeds("runner predict run in --sort strict --min-score 1").err,
               "3  strict/_unsure");
    assert_has(succeeds("runner predict run in --explain maps").err, "wrote 4 heat maps");
}

Test(predicting_tasks, numbers_come_in_the_users_units)
{
    write_colours();
    write_file("list.csv", "path,weight,=depth\nin/00.png,1000.5,-2\nin/10.png,3000.5,-2\n"
                           "in/01.png,1000.5,-6\nin/11.png,3000.5,-6\n");
    succeeds(TRAIN "data.task=regression data.target_columns=weight,=depth train.lr=0.002");
    const json_t *values =
        json_object_get(parse_json(succeeds("runner predict run in/10.png --json").out), "values");
    const char *csv = succeeds("runner predict run in/10.png --csv").out;
    const char *table = succeeds("runner predict run in/10.png").out;

    assert_near(number(values, "weight"), 3000, 200);
    assert_near(number(values, "=depth"), -2, 0.4);
    assert_near(number_after(csv, "path,\"weight\",\"'=depth\"\n\"in/10.png\","),
                number(values, "weight"), 1e-4);
    assert_near(number_after(table, "weight      =depth      path\n"), number(values, "weight"),
                0.01);
    fails(2, "--sort needs classes or tags", "runner predict run in --sort out");
    fails(2, "--top needs classes or tags", "runner predict run in --top 1");
    assert_has(succeeds("runner predict run in --explain maps").err, "wrote 4 heat maps");
}

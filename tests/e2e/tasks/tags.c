/* Lists and folders that give each sample any number of tags. */
#include "tasks.h"

TASKS_SUITE(tags);

#define USUAL "train a+b - b"
#define PIPES "path,tags\n1.png,a|b\n2.png,\n3.png,b\n"
#define TABLE "path,a,b\n1.png,1,1\n2.png,0,0\n3.png,0,1\n"

Test(tags, a_list_that_can_only_mean_tags_needs_no_key)
{
    const list_case cases[] = {
        {PIPES, "", USUAL},
        {TABLE, "", USUAL},
        {"path;a;b\n1.png;x;X\n2.png;;\n3.png;;x\n", "", USUAL},
        {"path,a,b\n1.png,✓,y\n2.png,,\n3.png,,✔\n", "", USUAL},
        {"1.png,b; a;b\n2.png\n3.png,b\n", "", USUAL},
        {"1.png,\"a,b\"\n2.png,\n3.png,b\n", "", USUAL},
        {"1.png;a, b\n2.png;\n3.png;b\n4.png;a\n", "", USUAL " a"},
        {"1.png,\"['a', 'b']\"\n2.png,[]\n3.png,\"('b',)\"\n", "", USUAL},
        {"1.png,['a' 'b']\n2.png,[]\n3.png,{'b'}\n", "", USUAL},
        {"1.png,\"{\"\"choices\"\": [\"\"a\"\", \"\"b\"\"]}\"\n2.png,\n3.png,b\n", "", USUAL},
        {"{\"file\": \"1.png\", \"tags\": [\"\\u00e9\", \"b\"]}\n{\"file\": \"2.png\", \"tags\": "
         "[]}\n"
         "{\"file\": \"3.png\", \"tags\": [\"c, d\"]}",
         "", "train b+é - c, d"},
        {"id;path;b;a\n7;1.png;yes;Yes\n8;2.png;no;no\n9;3.png;yes;\n", "", USUAL},
        {"path,a,b\n1.png,TRUE,true\n2.png,false,false\n3.png,0.0,1.000e+00\n", "", USUAL},
        {"1.png,a\n2.png,\n3.png,b c\n1.png,b c\n3.png,d\n", "", "train a+b c - b c+d"},
        {"1.png 1 5 10\n2.png\n3.png 5\n", "", "train 1+5+10 - 5"},
        {"1.png 0 2\n2.png\n3.png 2\n", "data.classes=a,c,b", USUAL},
        {"path,tags\n1,a|b\n2,\n3,b\n", "", USUAL},
        {"1.png,\xe9|b\n2.png,b\n", "data.encoding=windows-1252", "train b+é b"},
        {"path,tags,split\n1.png,a|b c,train\n2.png,b c,val\n3.png,,train\n4.png,,test\n", "",
         "train a+b c -, val b c"},
    };

    assert_targets(cases, COUNT(cases));
    write_file("list", PIPES);
    const char *said = succeeds(TRAIN_ON_LIST).err;

    assert_has(said, "list: 'a|b' is a list of tags, so data.task is multi_label");
    assert_has(said, "2 tags: a (1), b (2); no tag (1)");
}

Test(tags, keys_settle_the_other_forms)
{
    const list_case cases[] = {
        {"1.png,a b\n2.png,\n3.png,b\n", TAGS, USUAL},
        {"1.png,a b\n2.png,\n3.png,b\n", TAGS "data.tag_separator=none", "train a b - b"},
        {"1.png,a/b\n2.png,\n3.png,b\n", TAGS "data.tag_separator=/", USUAL},
        {"1.png,a,b\n2.png\n3.png,b\n", TAGS, USUAL},
        {"path,label\n1.png,a,b\n2.png\n3.png,b\n", TAGS, USUAL},
        {"path,tag1,tag2\n1.png,a,b\n2.png,,\n3.png,b,\n", TAGS, USUAL},
        {"path,site,a,b\n1.png,x,1,1\n2.png,y,0,0\n3.png,x,0,1\n", TAGS, USUAL},
        {"path,a,c,b\n1.png,1,1,1\n2.png,0,1,0\n3.png,0,0,1\n", "data.target_columns=a,b", USUAL},
        {"path,a,c,b\n1.png,1,1,1\n2.png,0,1,0\n3.png,0,0,1\n", TAGS "data.classes=b,a",
         "train b+a - b"},
        {"1.png,1,1\n2.png,0,0\n3.png,0,1\n", TAGS, "train 0+1 - 1"},
        {"path,cracked\n1.png,1\n2.png,0\n", TAGS, "train cracked -"},
        {"path,PredictionString\n1.png,a 1 2 3 4 b 1 2 3 4\n2.png,\n3.png,b 1 2 3 4\n", TAGS,
         USUAL},
    };

    assert_targets(cases, COUNT(cases));
}

Test(tags, what_trains_as_one_label_stays_so)
{
    const list_case cases[] = {
        {"path,a,b\n1.png,1,0\n2.png,0,1\n", "", "single"},
        {"path,a,b\n1.png,yes,no\n2.png,no,yes\n", "data.val=list", "single"},
        {"path,a,b\n1.png,1,0\n2.png,0,1\n3.png,0,0\n", "data.on_error=skip", "single"},
        {"1.png,18\n2.png,25.0\n3.png,40\n", "", "single"},
        {"1.png,a|b\n2.png,0.5\n", "data.verbatim_labels=yes", "single"},
        {"1.png,a|b\n2.png,0.5\n", "'data.classes=a|b,0.5'", "single"},
        {"1.png,hot dog\n2.png,hot\n3.png,dog\n", "data.task=single_label", "single"},
        {"1.png,a\n1.png,b\n2.png,a\n2.png,b\n", "data.classes=a,b", "single"},
        {"x,a\nx,b\ny,a\ny,b\n", "", "single"},
    };

    succeeds("mkdir a b; cp 1.png a/x.png; cp 2.png b/x.png; cp 3.png a/y.png; cp 4.png b/y.png");
    assert_targets(cases, COUNT(cases));
    assert_lacks(succeeds("runner inspect run").out, "task");
}

Test(tags, a_doubt_or_a_bad_row_is_named)
{
    const list_case cases[] = {
        {"1.png,a b\n2.png,a\n3.png,b\n", "",
         "list:1: 'a b' looks like several labels: set data.task"},
        {"1.png 1 5\n2.png 2 7\n", "", "data.task = multi_label or regression takes them all"},
        {"1.png,a\n2.png,\n3.png,b\n", "", "with data.task = multi_label a sample may have no tag"},
        {TABLE, "data.task=single_label", "list:2: the row has both 'a' and 'b'"},
        {"1.png,a|b\n2.png,#N/A\n", "", "list:2: expected a path and a label"},
        {"1.png 0 1 0\n2.png 1 1 0\n", TAGS, "list:1: expected the tags' names or numbers"},
        {"1.png,a\n2.png,['a\\n]\n", TAGS, "list:2: expected a list of names"},
        {"path,tags\n1.png,\n2.png,\n", TAGS, "no sample has a tag"},
        {"path,a,b\n1.png,1,1\n2.png,0,-1\n", TAGS "data.target_columns=a,b",
         "list:3: expected 0 or 1 under 'b', not '-1'"},
        {"path,a,b\n1.png,1,1\n2.png,0,0\n3.png,0,1\n4.png,1,l\n", TAGS, "list:5: expected 0 or 1"},
        {"path,a,b\n1.png,✓,✓\n2.png,x,✓\n", "", "'x' may mean yes or no"},
        {"path,a,b\n1.png,p,q\n2.png,r,s\n", TAGS, "could both hold tags: set data.label_column"},
        {PIPES, "data.classes=a,c", "list:2: 'b' is not one of the model's 2 tags"},
        {PIPES, "data.target_mean=1", "are for data.task = regression"},
    };

    assert_refusals(cases, COUNT(cases));
}

/* Without its network the recipe fails, but only after it has read the data. */
Test(tags, a_list_that_opens_with_a_bracket_is_no_config)
{
    const char *const lists[] = {
        "[\n {\"file\": \"1.png\", \"tags\": [\"a\", \"b\"]}\n]\n",
        "[{\"file\": \"1.png\", \"tags\": [\"a\", \"b\"]}]",
        "[old] 1.png,a|b\n",
    };

    succeeds("cp 1.png '[old] 1.png'");
    for (size_t i = 0; i < COUNT(lists); i++) {
        write_file("list", lists[i]);
        assert_has(shell("runner plan list model.pretrained=").err, "so data.task is multi_label");
    }
    succeeds("sed '1s/$/ ; remark/' list.ini > settings; runner plan settings");
}

Test(tags, scored_lists_agree_with_the_training_tags)
{
    write_file("other", "4.png,b c\n");
    assert_same(targets_of("1.png,a|b c\n2.png,a\n", "data.val=other"), "train a+b c a, val b c");
    write_file("other", "path,b,a\n4.png,1,0\n");
    assert_same(targets_of(PIPES, "data.val=other"), USUAL ", val b");
    assert_same(first_line(succeeds(SHOW_TEST "other").out), "test b");
    write_file("other", "path,b,a,z\n4.png,1,0,1\n");
    assert_has(succeeds(SHOW_TEST "other").err, "the column 'z' is passed over");
    fails(2, "was trained with data.task = multi_label", SHOW_TEST "other " NUMBERS);
    fails(1, "other:1: 'z' is not one of the model's 2 tags", TRAIN_ON_LIST "data.val=other");
    write_file("other", "path,b\n4.png,1\n");
    fails(1, "no column of 0 and 1 for the tag 'a'", TRAIN_ON_LIST "data.val=other");
}

Test(tags, a_file_has_the_tag_of_each_folder_that_it_is_in)
{
    succeeds("mkdir -p set/a set/b; cp 1.png 2.png set/a; cp 3.png set/b; cp 1.png set/b/4.png");
    assert_same(targets_of("", TAGS "data.train=set"), "train a+b a b");
}

Test(tags, a_folder_of_lists_gives_its_splits)
{
    succeeds("mkdir -p set/images; mv ?.png set/images");
    write_file("set/train.csv", PIPES);
    write_file("set/val.csv", "path,tags\n4.png,a\n");
    assert_same(targets_of("", "data.train=set"), USUAL ", val a");
}

Test(tags, holdout_shares_out_a_rare_tag_and_keeps_groups_whole)
{
    const char *rows = "path,tags,site\n";

    for (int i = 0; i < 40; i++) {
        write_picture(text("p%d.png", i), noise_picture(8, 8, 3, 10 + i));
        rows = text("%sp%d.png,%s,%d\n", rows, i, i < 4 ? "a|rare" : i < 20 ? "a" : "", i / 2);
    }
    const char *val = strstr(targets_of(rows, "data.holdout=0.25"), "val");

    assert_same(val, "val a+rare a a a a - - - - -");
    val = strstr(targets_of(rows, "data.holdout=0.25 data.group_column=site"), "val");
    assert_near(occurrences(val, "rare"), 2, 0);
    assert_same(strstr(first_line(succeeds(SHOW_TEST).out), "test") + strlen("test"),
                val + strlen("val"));
}

Test(tags, check_data_counts_them_and_finds_copies_that_disagree)
{
    succeeds("cp 1.png 4.png");
    write_file("list", PIPES "4.png,b|a\n");
    const json_t *report = parse_json(succeeds("runner check-data list.ini --json").out);

    assert_same(string(report, "task"), "multi_label");
    assert_near(number(json_array_get(json_object_get(report, "splits"), 0), "untagged"), 1, 0);
    assert_near(number(json_array_get(json_object_get(report, "classes"), 1), "train"), 3, 0);
    write_file("list", PIPES "4.png,a\n");
    write_file("other", "2.png,a|z\n");
    const char *said = exits(1, "runner check-data list.ini data.val=other").out;

    assert_has(said, "Exact duplicates under different labels");
    assert_has(said, "train  a|b");
    assert_has(said, "Labels that are not among the model's classes");
    write_file("list", "1.png,a\n2.png,\n");
    succeeds("runner check-data list.ini " TAGS);
}

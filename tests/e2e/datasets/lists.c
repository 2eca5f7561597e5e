/* The cells and columns of list files. */
#include "census.h"

SUITE(lists);

#define LIST "data.train=list "
#define FILES "1.png|2.png|3.png"

static const char *listed(const char *rows, const char *options)
{
    write_file("list", rows);
    return census(text(LIST "%s", options));
}

static void assert_all_refused(const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        write_file("list", cases[i][0]);
        assert_refused(cases[i][1], LIST);
    }
}

Test(lists, cells_are_read_as_a_spreadsheet_would)
{
    const char *const lists[] = {
        "file.name,kind\n1.png,a\n2.png,a\n3.png,b\n",
        "img.loc;genre\n1.png;a\n2.png;a\n3.png;b\n",
        "path,label,note\n1.png,a,from 2.png; cropped\n2.png,a,\n3.png,b,5\" disk\n",
        "note,path,label\n'90s,1.png,a\n\"two\r\n3.png,b\",2.png,a\nkids',3.png,b\n",
        "1.png a  # blurred\n2.png\ta\n3.png b #odd\n",
        "Export;2024\n\nDatei;Größe;Klasse\n1.png;1,5;a\n2.png;2,5;a\n3.png;0,5;b\n;;\n",
        ",file,kind\n0,1.png,a\n1,2.png,a\n2,3.png,b\n",
        "file label size\n1.png a 7\n2.png a 8\n3.png b 9\n",
        "id|kind\n1|a\n2|a\n3|b\n",
    };

    write_pictures(FILES);
    for (size_t i = 0; i < COUNT(lists); i++)
        assert_same(listed(lists[i], ""), "a 2; b 1");
    assert_same(listed("1.png,'a'\n2.png,it's\n3.png,item #3\n", ""), "'a' 1; it's 1; item #3 1");
    assert_same(listed("1.png C\n2.png C #\n", ""), "C 1; C # 1");
    assert_same(listed("1.png,1.0\n2.png,\uff11\n3.png,0.00e+00\n", ""), "0 1; 1 2");
    write_file("list", "path,label,note\n1.png,a,\"open\n2.png,a,\n3.png,b,\"x\"\n");
    assert_refused("list:2: a quote that opens a cell is not closed", LIST);
}

Test(lists, other_encodings_and_pipes_are_read)
{
    write_pictures("é.png|2.png");
    write_file("utf8", "path\tlabel\r\né.png\tcafé\r\n2.png\tthé\r\n");
    succeeds("iconv -f utf-8 -t utf-16 utf8 >list");
    assert_same(census(LIST), "café 1; thé 1");
    succeeds("iconv -f utf-8 -t windows-1252 utf8 >list");
    assert_refused("data.encoding", LIST);
    assert_same(census(LIST "data.encoding=windows-1252"), "café 1; thé 1");
    assert_refused("cp932 (Japanese)", LIST "data.on_error=skip");
    assert_refused("list:2: the text is not in ascii", LIST "data.encoding=ascii");
    assert_same(listed("e\u0301.png a\n2.png b\n", ""), "a 1; b 1");
    assert_has(succeeds("bash -c 'runner check-data " ON_DATA "data.train=<(cat utf8)'").out,
               "thé");
}

Test(lists, the_label_column_is_plain_or_named)
{
    const char *const two = "path,coarse,fine\n1.png,,a\n2.png,x,a\n3.png,y,b\n";

    write_pictures(FILES);
    assert_same(listed("path,category,label\n1.png,x,a\n2.png,y,a\n3.png,y,b\n", ""), "a 2; b 1");
    assert_has(said, "paths from column 'path', labels from column 'label'");
    assert_same(census(LIST "data.label_column=Category"), "x 1; y 2");
    assert_same(census(LIST "data.layout=literal"), "x 1; y 2");
    assert_same(listed(two, "data.label_column=3"), "a 2; b 1");
    assert_refused("'coarse' and 'fine' could both be labels: set data.label_column", LIST);
    assert_refused("no column 'fien'; did you mean 'fine'?", LIST "data.label_column=fien");
    assert_same(listed("1.png 7 a\n2.png 8 a\n3.png 9 b\n", "data.label_column=3"), "a 2; b 1");
    write_file("list", "left,right,label\n1.png,2.png,a\n2.png,3.png,b\n");
    assert_refused("list:2: columns 1 and 2 both name files: set data.path_column", LIST);
    assert_same(census(LIST "data.path_column=right"), "a 1; b 1");
}

Test(lists, labels_are_not_taken_for_ids_when_the_files_are_missing)
{
    write_pictures("other/0.png|other/1.png");
    write_file("list", "gone/a.png,0\ngone/b.png,0\ngone/c.png,1\ngone/d.png,1\n");
    fails(1, "list:1: there is no file", "runner train tiny.ini data.val= " LIST);
}

Test(lists, a_missing_label_is_named)
{
    const char *const cells[] = {"", "-1", "NA", "nan", "#N/A", "None"};

    write_pictures(FILES);
    for (size_t i = 0; i < COUNT(cells); i++) {
        write_file("list", text("1.png,a\n2.png,%s\n3.png,b\n", cells[i]));
        assert_refused("list:2: expected a path and a label, but '2.png' has no label", LIST);
    }
    assert_refused("only 'None'; if that is a class, name it in data.classes",
                   LIST "data.on_error=skip");
    assert_same(census(LIST "data.on_error=skip data.classes=a,b"), "a 1; b 1");
    assert_has(said, "list:2: the row has no label");
    assert_same(census(LIST "data.verbatim_labels=yes"), "None 1; a 1; b 1");
    assert_same(listed("1.png,1\n2.png,-1\n", "data.classes=-1,1"), "-1 1; 1 1");
    assert_same(listed("1.png,a\n2.png,\n2.png,#REF!\n3.png,b\n", "data.on_error=skip"),
                "a 1; b 1");
}

Test(lists, a_models_odd_classes_need_no_key_in_a_test)
{
    write_pictures(FILES "|4.png|5.png|6.png");
    listed("1.png,-1\n2.png,None\n3.png,0.99\n4.png,hot dog\n5.png,hot\n6.png,dog\n",
           "data.verbatim_labels=yes");
    assert_near(samples_scored("data.test=list"), 6, 0);
}

Test(lists, what_may_be_tags_or_splits_is_no_single_label)
{
    const char *const cases[][2] = {
        {"1.png,scab\n2.png,rust\n3.png,scab rust\n", "list:3: 'scab rust' looks like several"},
        {"1.png,a x\n3.png,a x y\n2.png,b x\n4.png,b y\n5.png,a y\n", "list:2: 'a x y' looks like"},
        {"image,label\n1.png,daisy,white\n2.png,rose\n", "list:2: expected a path and a label, as"},
        {"1.png a train\n2.png a test\n", "list:1: 'a train' names a split"},
        {"1.png,Training\n2.png,Validierung\n3.png,Test\n", "names a split"},
    };

    write_pictures(FILES "|4.png|5.png");
    assert_all_refused(cases, COUNT(cases));
    assert_same(listed("1.png,dog\n2.png,hot dog\n3.png,\"tench, Tinca\"\n", ""),
                "dog 1; hot dog 1; tench, Tinca 1");
    assert_same(listed("1.png,0.5\n2.png,a;b\n", "data.verbatim_labels=yes"), "0.5 1; a;b 1");
}

Test(lists, a_column_gives_the_splits)
{
    write_pictures(FILES "|4.png|5.png|6.png");
    assert_same(listed("class id,filepaths,labels,data set\n0,1.png,a,train\n1,2.png,b,Training\n"
                       "0,3.png,a,valid\n0,4.png,a,test\n1,5.png,b,test\n1,6.png,b,TEST\n",
                       ""),
                "a 1 1 1; b 1 0 2");
    assert_has(said, "splits from column 'data set': 2 train, 1 val, 3 test");
    assert_near(samples_scored(LIST), 3, 0);
    assert_near(samples_scored("data.test=list"), 3, 0);
    assert_near(samples_scored("data.val=list"), 1, 0);
    assert_same(census(LIST "data.split_column=none"), "a 3; b 3");
    assert_same(listed("1.png,a,train\n2.png,b,train\n3.png,b,dev\n4.png,,test\n", ""),
                "a 1 0; b 1 1");
    assert_same(listed("path,label,is_valid\n1.png,a,False\n2.png,b,False\n3.png,a,True\n", ""),
                "a 1 1; b 1 0");
    assert_same(listed("1.png,train\n2.png,train\n3.png,car\n", ""), "car 1; train 2");
    write_file("list", "path,label,split\n1.png,a,train\n2.png,b,2\n");
    assert_refused("list:3: expected train, val or test, not '2'; data.split_column", LIST);
}

Test(lists, two_lists_lose_no_rows_to_a_column_unasked)
{
    write_pictures(FILES "|4.png|5.png");
    write_file("list", "path,label,server\n1.png,a,train\n2.png,b,train\n3.png,b,test\n");
    write_file("val", "path,label,server\n4.png,a,dev\n5.png,b,test\n");
    assert_refused("set data.split_column = server", LIST "data.val=val");
    assert_same(census(LIST "data.val=val data.split_column=server"), "a 1 1; b 1 0");
    assert_same(census(LIST "data.val=val data.split_column=none"), "a 1 1; b 2 1");
    assert_near(number(parse_json(succeeds("runner test run val --json").out), "samples"), 2, 0);
    fails(1, "data.train and data.test are two lists", "runner test run val data.split_column=");
    assert_refused("none for training; data.split_column", "data.train=val");
}

Test(lists, a_split_in_unknown_words_is_not_trained_on)
{
    write_pictures(FILES);
    succeeds("{ echo file,label,Satz; yes 1.png,a,Lernen | head -70; echo 2.png,b,Lernen; "
             "echo 3.png,b,Test; } >list");
    assert_refused("list:73: column 3 says 'Test', so it may give the splits", LIST);
    assert_same(census(LIST "data.split_names=Lernen"), "a 70 0; b 1 1");
    assert_same(census(LIST "data.split_column=none"), "a 70; b 2");
    assert_same(listed("file,label,part\n1.png,a,0\n2.png,b,0\n3.png,b,1\n",
                       "data.split_column=part data.split_names=0,1,2"),
                "a 1 0; b 1 1");
    assert_same(listed("file,label,note,state\n1.png,a,test,valid\n2.png,b,,invalid\n", ""),
                "a 1; b 1");
}

Test(lists, a_json_array_has_a_row_for_each_object)
{
    write_pictures(FILES);
    assert_same(
        listed("[\n {\"id\": \"1\",\n \"label\": \"a\"}, {\"id\": 2, \"label\": \"b\"}]", ""),
        "a 1; b 1");
    write_file("list", "[{\"id\": 1, \"label\": \"drop a pen\", \"template\": \"drop it\"}]");
    assert_refused("'label' and 'template' could both be labels", LIST);
    write_file("list", "[{\"id\": 1, \"label\": \"a\"}, 7]");
    assert_refused("list:2: expected a JSON object", LIST);
}

Test(lists, ids_get_back_the_zeros_that_a_spreadsheet_dropped)
{
    write_pictures("img/000.png|img/012.png");
    assert_same(listed("id,label\n0,a\n12,b\n", ""), "a 1; b 1");
    assert_has(said, "with leading zeros");
    write_pictures("img/0012.png");
    assert_refused("list:3: '12' could be", LIST);
}

Test(lists, a_number_goes_by_its_folder_or_its_value)
{
    write_pictures("t/Bb/1.png|t/Ba/1.png|t/BC/1.png|v/Bb/1.png|v/Ba/1.png|v/Ba/2.png|" FILES);
    write_file("list", "v/Ba/1.png 1\nv/Ba/2.png 1\nv/Bb/1.png 2\n");
    assert_same(census("data.train=t data.val=list"), "BC 1 0; Ba 1 2; Bb 1 1");
    write_file("list", "v/Ba/1.png 0\nv/Ba/2.png 0\nv/Bb/1.png 1\n");
    assert_same(census("data.train=t data.val=list"), "BC 1 0; Ba 1 2; Bb 1 1");
    assert_refused(
        "list:1: the label 0 means the class 'Bb', but its files are in the folder of 'Ba'",
        "data.train=t data.val=list data.classes=Bb,Ba,BC");
    write_file("list", "v/Ba/1.png 0\nv/Ba/2.png 1\nv/Bb/1.png 1\n");
    assert_refused("the numbers and the folders disagree", "data.train=t data.val=list");
    write_file("list", "1.png 1\n2.png 2\n");
    assert_refused("may count from 0 or from 1", "data.train=t data.val=list");
    write_file("train", "t/Ba/1.png 1\nt/Bb/1.png 2\nt/BC/1.png 3\n");
    assert_same(census("data.train=train data.val=list"), "Ba 1 1; Bb 1 1; BC 1 0");

    succeeds("mv t/Ba t/01; mv t/Bb t/02; mv v/Ba v/02; mv v/Bb v/01");
    write_file("list", "1.png 1\n2.png 1\n3.png BC\n");
    assert_same(census("data.train=t data.val=list"), "01 1 2; 02 1 0; BC 1 1");
    write_file("list", "v/02/1.png 1\nv/01/1.png 2\n");
    assert_refused("the label 1 means the class '01', but", "data.train=t data.val=list");
}

Test(lists, a_number_means_one_class_everywhere)
{
    const char *const conflict =
        "val:1: the label 1 means the class 'y', but its files are in the folder of 'x'";

    write_pictures("x/1.png|x/2.png|y/1.png|y/2.png");
    write_file("val", "x/2.png,1\ny/2.png,0\n");
    assert_same(listed("x/1.png,0\ny/1.png,1\n", ""), "x 1; y 1");
    assert_has(said, "whose name its class takes, so 0 is 'x'");
    fails(1, conflict, "runner test run/last.safetensors val");
    assert_refused(conflict, LIST "data.val=val");
    assert_same(census(LIST "data.val=val data.verbatim_labels=yes"), "0 1 1; 1 1 1");
    write_file("list", "x/1.png,1\ny/1.png,2\n");
    write_file("val", "y/2.png,1\n");
    assert_refused("the label 1 means the class 'x'", LIST "data.val=val");
    assert_same(listed("x/1.png,18\ny/1.png,40\n", ""), "18 1; 40 1");
}

Test(lists, names_are_compared_in_normal_form)
{
    write_pictures("t/caf\u00e9/1.png|t/cafe\u0301/2.png|t/blue/1.png|t/blue /2.png|" FILES);
    write_file("list", "1.png,cafe\u0301\n2.png,\u3000blue\n");
    assert_same(census("data.train=t data.val=list"), "blue 2 1; caf\u00e9 2 1");
    succeeds("rm -r t/caf\u00e9 t/blue; printf '1.png,caf\u00e9\\n2.png,blue\\n' >list");
    assert_same(census("data.train=t data.verbatim_labels=yes"), "blue  1; cafe\u0301 1");
    assert_near(samples_scored("data.test=list"), 2, 0);
}

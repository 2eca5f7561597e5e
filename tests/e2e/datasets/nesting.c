/* Classes that are not the folders that they seem to be. */
#include "census.h"

SUITE(nesting);

Test(nesting, ordinary_subfolders_are_part_of_their_class)
{
    write_pictures("y/rose/2023/0.png|y/rose/2024/0.png|y/iris/2023/0.png|y/iris/2024/0.png|"
                   "n/0/1/0.png|n/0/2/0.png|n/1/1/0.png|n/2/1/0.png|l/a/a1/0.png|l/b/b1/0.png|"
                   "m/mask/0.png|m/images/0.png|z/A/A_day/0.png|z/B/B_day/0.png|s/a/a_front/"
                   "0.png|s/b/b_front/0.png");
    assert_same(census("data.train=z"), "A 1; B 1");
    assert_same(census("data.train=s"), "a 1; b 1");
    assert_same(census("data.train=y"), "iris 2; rose 2");
    assert_same(census("data.train=n"), "0 2; 1 1; 2 1");
    assert_same(census("data.train=l"), "a 1; b 1");
    assert_same(census("data.train=m"), "images 1; mask 1");
}

Test(nesting, folders_of_one_name_are_not_merged_unasked)
{
    write_pictures("c/church/outdoor/1.png|m/market/outdoor/2.png|a/airfield/3.png|"
                   "train/x/1.png|val/x/2.png|val/y/3.png");
    write_file("list", "c/church/outdoor/1.png\nm/market/outdoor/2.png\na/airfield/3.png\n");
    assert_refused("different folders called 'outdoor': set data.label_pattern", "data.train=list");
    assert_same(census("data.train=list 'data.label_pattern=^./(.*)/'"),
                "airfield 1; church/outdoor 1; market/outdoor 1");
    assert_same(census("data.train=list data.label_column=folder"), "airfield 1; outdoor 2");
    write_file("list", "train/x/1.png\nval/x/2.png\nval/y/3.png\n");
    assert_same(census("data.train=list"), "x 2; y 1");
}

Test(nesting, lists_of_splits_beside_the_classes_give_the_splits)
{
    write_photos("zip/set", "ab", 3, 1);
    write_file("zip/set/train_log.csv", "epoch,loss\n1,2\n");
    assert_same(census("data.train=zip/set"), "a 3; b 3");
    succeeds("rm zip/set/train_log.csv");
    write_file("zip/set/test.csv", "file,label\na/2.png,a\n");
    assert_refused("test.csv sets samples aside", "data.train=zip/set");
    succeeds("cd zip/set; ls ?/0.png >TrainImages.txt; ls ?/1.png >val.txt");
    assert_refused("none of them names b/2.png: give the list itself", "data.train=zip/set");
    assert_same(census("data.train=zip/set/TrainImages.txt"), "a 1; b 1");
    succeeds("echo ./b/2.png,b >>zip/set/test.csv");
    assert_same(census("data.train=zip"), "a 1 1 1; b 1 1 1");
    assert_near(samples_scored("data.train=zip/set"), 2, 0);
    assert_same(census("data.train=zip/set data.layout=literal"), "a 3; b 3");
    succeeds("cd zip/set; cp TrainImages.txt TrainImages2.txt");
    assert_refused("could both be the list for data.train", "data.train=zip");
}

Test(nesting, a_stale_list_shrinks_no_set)
{
    write_photos("t", "ab", 2, 1);
    write_photos("v", "ab", 2, 2);
    write_file("v/val.csv", "a/0.png,a\nb/0.png,b\n");
    assert_refused("set data.layout = literal", "data.train=t data.val=v");
    assert_same(census("data.train=t"), "a 2; b 2");
    fails(1, "none of them names a/1.png", "runner test run v");
    assert_near(
        number(parse_json(succeeds("runner test run v --json data.layout=literal").out), "samples"),
        4, 0);
}

Test(nesting, a_list_does_not_overrule_the_class_folders_unasked)
{
    write_pictures("s/cat/1.png|s/cat/2.png|s/dog/3.png|s/dog/4.png");
    write_file("s/train.csv", "file,label\n1.png,cat\n2.png,dog\n3.png,dog\n4.png,dog\n");
    assert_refused("they give cat/2.png the class 'dog': give the list itself", "data.train=s");
    assert_same(census("data.train=s/train.csv"), "cat 1; dog 3");
    assert_same(census("data.train=s data.label_column=label"), "cat 1; dog 3");
    assert_same(census("data.train=s data.layout=literal"), "cat 2; dog 2");
    succeeds("mv s/cat s/monday; mv s/dog s/tuesday");
    assert_same(census("data.train=s"), "cat 1; dog 3");
    succeeds("mv s/monday s/1; mv s/tuesday s/2");
    write_file("s/train.csv", "file,label\n1/1.png,0\n1/2.png,0\n2/3.png,1\n2/4.png,1\n");
    assert_same(census("data.train=s"), "0 2; 1 2");
}

Test(nesting, names_of_splits_among_classes_are_classes)
{
    write_pictures("f/train/1.png|f/test/1.png");
    assert_refused("name them in data.classes", "data.train=f");
    write_pictures("f/bus/1.png");
    assert_same(census("data.train=f"), "bus 1; test 1; train 1");
    succeeds("cd f; rm -r test; ls train/* >train.txt");
    assert_same(census("data.train=f"), "bus 1; train 1");

    write_pictures("t/train/day1/1.png|t/train/day2/1.png|t/test/day1/1.png|v/train/day1/1.png|v/"
                   "test/day2/1.png");
    assert_refused("may be a split or a class: name the classes in data.classes",
                   "data.train=t data.val=v");
    assert_same(census("data.train=t data.val=v data.classes=test,train"), "test 1 1; train 2 1");
    write_pictures("t/match/day1/1.png");
    assert_same(census("data.train=t"), "match 1; test 1; train 2");

    write_pictures("r/train/cat/1.png|r/train/dog/1.png|r/val/cat/1.png|r/extra/dog/1.png");
    assert_refused("may be splits or classes: name the classes in data.classes", "data.train=r");
    assert_same(census("data.train=r data.classes=cat,dog"), "cat 1 1; dog 1 0");
}

Test(nesting, a_copy_of_the_set_inside_it_is_no_class)
{
    write_photos("set", "ab", 2, 1);
    succeeds("cp -r set copy; mv copy set/set");
    assert_same(census("data.train=set"), "a 2; b 2");
    assert_has(said, "set/set: it holds only copies");
    assert_same(census("data.train=set data.layout=literal"), "a 2; b 2; set 4");
    write_pictures("set/set/b/1.png");
    assert_refused("set/set has a folder for each of the other classes", "data.train=set");
}

Test(nesting, initials_and_versions_are_classes_only_if_named)
{
    write_pictures("p/a/arena/hockey/1.png|p/a/attic/1.png|p/b/bar/1.png|"
                   "v/cat/day/1.png|v/cat/night/1.png|v/dog/day/1.png|v/dog/night/1.png");
    assert_refused("set data.label_pattern = ^./(.*)/", "data.train=p");
    assert_same(census("data.train=p 'data.label_pattern=^./(.*)/'"),
                "arena/hockey 1; attic 1; bar 1");
    assert_same(census("data.train=v"), "cat 2; dog 2");
    succeeds("mv v/cat v/color; mv v/dog v/gray");
    assert_refused(
        "v/color; if these folders are the classes, name them in data.classes or set data.layout",
        "data.train=v");
    assert_same(census("data.train=v data.classes=color,gray"), "color 2; gray 2");
    assert_near(samples_scored("data.test=v"), 4, 0);
    assert_same(census("data.train=v data.layout=literal"), "color 2; gray 2");
    succeeds("mv v/color v/one; mv v/gray v/two");
    write_pictures("v/one/dusk/1.png|v/two/dusk/2.png");
    assert_same(census("data.train=v"), "one 3; two 3");
    succeeds("mv v/one/dusk/1.png v/one/dusk/owl.png; mv v/two/dusk/2.png v/two/dusk/owl.png");
    assert_refused("look like versions of one set", "data.train=v");
}

Test(nesting, a_cameras_numbers_may_repeat_in_every_class)
{
    for (const char *const *class = (const char *[]){"cat", "dog", NULL}; *class; class ++)
        write_pictures(text("s/%s/morning/IMG_1.png|s/%s/noon/IMG_1.png|s/%s/evening/IMG_2.png",
                            *class, *class, *class));
    assert_same(census("data.train=s"), "cat 3; dog 3");
    succeeds("cp -r s/cat/. s/dog");
    assert_refused("look like versions of one set", "data.train=s");
}

Test(nesting, splits_inside_the_classes_are_not_merged_unasked)
{
    write_pictures("s/cat/train/1.png|s/cat/test/2.png|s/dog/train/3.png|s/dog/test/4.png");
    assert_refused("has its own splits", "data.train=s");
    assert_same(census("data.train=s data.classes=cat,dog"), "cat 2; dog 2");
}

Test(nesting, masks_are_not_samples)
{
    write_pictures("s/a/images/1.png|s/a/masks/1.png|s/b/2.png|s/b/2_mask.png|s/b/3_mask.png");
    assert_same(census("data.train=s data.classes=a,b"), "a 1; b 3");
    write_file("s/b/2_mask.png", text("P5 4 4 255\n%s", "        ~~~~~~~~"));
    assert_same(census("data.train=s data.classes=a,b"), "a 1; b 2");
    assert_has(said, "s/a/masks: masks are not samples");
    assert_same(census("data.train=s data.layout=literal"), "a 2; b 3");
}

Test(nesting, a_pattern_takes_labels_from_names)
{
    write_pictures("d/train/cat.0.png|d/train/cat.1.png|d/train/dog.0.png|d/test1/1.png");
    assert_refused("data.label_pattern takes labels from the files' names", "data.train=d");
    assert_same(census("data.train=d 'data.label_pattern=^[a-z]+'"), "cat 2; dog 1");
    assert_refused("label_pattern finds nothing in dog.0.png",
                   "data.train=d data.label_pattern=cat");
    assert_refused("is no regular expression", "data.train=d 'data.label_pattern=('");
}

Test(nesting, one_class_names_the_folder_to_give)
{
    write_photos("top/images/Images", "ab", 2, 1);
    fails(2, "/top/images/Images\n", "runner train " ON_DATA "data.train=top");
    fails(2, "data.label_pattern", "rm -r top/*/*/b; runner train " ON_DATA "data.train=top");
}

/* Public data sets, laid out as they are downloaded. */
#include "census.h"

SUITE(downloads);

Test(downloads, a_root_gives_its_splits)
{
    write_photos("set/train", "ab", 3, 1);
    write_photos("set/valid", "ab", 1, 2);
    write_photos("set/test", "ab", 2, 3);
    write_file("set/train_log.csv", "epoch,loss\n1,2\n");
    assert_same(census("data.train=set data.holdout=0.5"), "a 3 1 2; b 3 1 2");
    assert_has(said, "train is 'train', val is 'valid', test is 'test'");
    assert_near(samples_scored("data.train=set"), 4, 0);
    assert_near(samples_scored("data.test=set"), 4, 0);
    assert_near(samples_scored("data.val=set"), 2, 0);
    assert_same(census("data.train=set data.val=set data.test=set"), "a 3 1 2; b 3 1 2");
    assert_same(census("data.train=set data.layout=literal"), "test 4; train 6; valid 2");
    assert_same(census("data.train=set data.classes=train,test,valid"), "train 6; test 4; valid 2");

    succeeds("mkdir -p zip/scenes/seg_train; mv set/train zip/scenes/seg_train/seg_train; "
             "mv set/test zip/scenes/Testing; mv set/valid/a zip/scenes/seg_pred");
    assert_same(census("data.train=zip"), "a 3 2; b 3 2");
    assert_has(said, "seg_pred: it is not the folder of a split");
    assert_same(census("data.train=zip data.val=zip"), "a 3 2; b 3 2");
}

Test(downloads, classes_may_sound_like_splits)
{
    write_pictures("a/train/1.png|a/car/1.png|b/valid/1.png|b/invalid/1.png|"
                   "c/test_negative/1.png|c/test_positive/1.png");
    assert_same(census("data.train=a"), "car 1; train 1");
    assert_same(census("data.train=b"), "invalid 1; valid 1");
    assert_same(census("data.train=c"), "test_negative 1; test_positive 1");
}

Test(downloads, kaggle_ids_are_found_beside_their_list)
{
    write_pictures("k/train_images/1.jpg|k/train_images/2.jpg|k/train_images/3.jpg|"
                   "k/test_images/1.jpg|k/test_images/4.jpg");
    write_file("k/train.csv", "id_code,diagnosis\n1,2\n2,2\n3,1\n");
    write_file("k/test.csv", "id_code\n1\n4\n");
    write_file("k/sample_submission.csv", "id_code,diagnosis\n1,0\n4,0\n");
    assert_same(census("data.train=k/train.csv"), "1 1; 2 2");
    assert_has(said, "k/train_images, paths from column 'id_code', labels from column 'diagnosis'");
    assert_same(census("data.train=k"), "1 1; 2 2");
    write_file("k/train.csv", "id_code,diagnosis\n4,2\n2,2\n3,1\n");
    fails(1, "train.csv:2: there is no file", "runner train " ON_DATA "data.train=k");
    write_file("k/labels.csv", "id,breed\n2,pug\n1,collie\n");
    assert_refused("labels.csv:3: '1' could be", "data.train=k/labels.csv");
    assert_same(census("data.train=k/labels.csv data.root=k/train_images"), "collie 1; pug 1");
}

Test(downloads, roboflow_and_hugging_face_keep_a_list_in_each_split)
{
    write_pictures("r/train/1_jpg.rf.a.jpg|r/train/2.jpg|r/train/3.jpg|r/valid/4.jpg");
    write_file("r/train/_classes.csv",
               "filename, label, no crack\n1_jpg.rf.a.jpg, 0, 1\n2.jpg, 1, 0\n3.jpg, 0, 1\n");
    write_file("r/valid/_classes.csv", "filename, label, no crack\n4.jpg, 1, 0\n");
    assert_same(census("data.train=r"), "label 1 1; no crack 2 0");
    succeeds("rm r/*/_classes.csv");
    write_file("r/train/metadata.jsonl",
               "{\"file_name\": \"2.jpg\", \"text\": \"a\\n\\\"b\\\"\", \"label\": 1}\n\n"
               "{\"label\": 0, \"file_name\": \"3.jpg\"}\n");
    write_file("r/valid/metadata.csv", "file_name,label\n4.jpg,1\n");
    assert_same(census("data.train=r"), "0 1 0; 1 1 1");
}

Test(downloads, imagenets_give_boxes_with_their_labels)
{
    write_pictures("t/train/n1/images/n1_0.jpg|t/train/n2/images/n2_0.jpg|t/val/images/val_0.jpg|"
                   "t/val/images/val_1.jpg|t/test/images/test_0.jpg");
    write_file("t/val/val_annotations.txt",
               "val_0.jpg\tn2\t0\t1\t7\t7\nval_1.jpg\tn2\t0\t1\t5\t7\n");
    assert_same(census("data.train=t"), "n1 1 0; n2 1 2");
    assert_near(samples_scored("data.test=t"), 2, 0);
    write_file("t/LOC_val_solution.csv",
               "ImageId,PredictionString\nval_0,n1 1 2 3 4 n1 5 6 7 8 \nval_1,n2 1 2 3 4 \n");
    assert_same(census("data.train=t/train data.val=t/LOC_val_solution.csv"), "n1 1 1; n2 1 1");
}

Test(downloads, food_101_has_its_labels_in_the_paths)
{
    write_pictures("f/images/pie/1.jpg|f/images/pie/2.jpg|f/images/soup/1.jpg|f/images/soup/3.jpg");
    succeeds("mkdir f/meta; printf 'pie/1\\npie/2\\nsoup/1\\n' >f/meta/train.txt; "
             "echo soup/3 >f/meta/test.txt; echo pie >f/meta/classes.txt");
    assert_same(census("data.train=f/meta/train.txt data.val=f/meta/test.txt"),
                "pie 2 0; soup 1 1");
    assert_same(census("data.train=f"), "pie 2 0; soup 1 1");
}

Test(downloads, masks_among_annotations_are_not_taken_for_the_samples)
{
    write_pictures("p/images/a_1.jpg|p/images/b_1.jpg|p/annotations/trimaps/a_1.png|"
                   "p/annotations/trimaps/b_1.png");
    write_file("p/annotations/list.txt", "#Image CLASS-ID SPECIES\n#ID: 1:37\na_1 1 1\nb_1 2 1\n");
    assert_refused("list.txt:3: expected one label",
                   "data.train=p/annotations/list.txt data.root=p/images");
    assert_refused("set data.root", "data.train=p/annotations/list.txt data.label_column=2");
    assert_same(census("data.train=p/annotations/list.txt data.label_column=2 data.root=p/images"),
                "1 1; 2 1");
}

Test(downloads, paths_from_another_machine_are_found_by_their_ends)
{
    write_pictures("d/a/1.png|d/b/1.png");
    write_file("list.csv", "C:\\Users\\me\\d\\a\\1.png,x\n/kaggle/input/d/b/1.png,y\n");
    assert_same(census("data.train=list.csv"), "x 1; y 1");
}

Test(downloads, label_studio_names_its_uploads)
{
    write_pictures("s/images/1.png|s/images/2.png|s/cats/3.png");
    write_file("s/export.csv",
               "annotation_id,annotator,choice,id,image,lead_time\n"
               "1,1,a,1,/data/upload/1/1.png,2.5\n2,1,b,2,/data/upload/1/2.png,3\n");
    assert_same(census("data.train=s/export.csv"), "a 1; b 1");
    assert_same(census("data.train=s/export.csv data.root=s/images"), "a 1; b 1");
    succeeds("echo 3,1,b,3,/data/dogs/3.png,1 >>s/export.csv");
    fails(1, "export.csv:4: there is no file", "runner train " ON_DATA "data.train=s/export.csv");
}

Test(downloads, of_identical_files_any_will_do)
{
    write_pictures("h/Part_1/x.png|h/Part_1/y.png");
    succeeds("cp -r h/Part_1 h/part_1; printf 'image_id,dx\\nx,a\\ny,b\\n' >h/metadata.csv");
    assert_same(census("data.train=h"), "a 1; b 1");
    write_pictures("h/part_2/y.png");
    assert_refused("metadata.csv:3: 'y' could be", "data.train=h");
}

#define CLIPS "data.frames=2 data.clip_readers=video "

/* Each is black for a second, then white. */
static void write_videos(const char *paths)
{
    if (shell("command -v ffmpeg && runner --plugins video").status != 0)
        cr_skip_test("needs the video reader and the ffmpeg program");
    succeeds("ffmpeg -v error -f lavfi -i 'color=s=16x16:r=4:d=2,geq=lum=16+219*gte(T\\,1):cb=128:"
             "cr=128' -c:v mpeg4 video.avi && for path in %s; do mkdir -p \"${path%%/*}\"; "
             "cp video.avi \"$path\"; done",
             paths);
}

Test(downloads, ucf101_and_hmdb51_list_videos_from_a_folder_aside)
{
    write_videos(
        "UCF/Hammering/1.avi UCF/Hammering/2.avi UCF/HammerThrow/1.avi UCF/HammerThrow/2.avi");
    succeeds("mkdir ucfTrainTestlist 7030_splits");
    write_file("ucfTrainTestlist/trainlist01.txt", "Hammering/1.avi 1\r\nHammerThrow/1.avi 2\r\n");
    write_file("ucfTrainTestlist/testlist01.txt", "Hammering/2.avi\r\n");
    assert_same(census(CLIPS "data.train=ucfTrainTestlist/trainlist01.txt "
                             "data.val=ucfTrainTestlist/testlist01.txt"),
                "Hammering 1 1; HammerThrow 1 0");
    write_file("7030_splits/Hammering_test_split1.txt", "1.avi 1 \n2.avi 2 \n");
    write_file("7030_splits/HammerThrow_test_split1.txt", "1.avi 0 \n2.avi 1 \n");
    write_file("7030_splits/HammerThrow_test_split2.txt", "1.avi 1 \n2.avi 1 \n");
    assert_same(census(CLIPS "data.train=7030_splits data.val=7030_splits"),
                "HammerThrow 1 0; Hammering 1 1");
}

/* For each frame that a test shows the model, 0 if it is dark and 1 if it is light. */
static const char *shades_shown(const char *options)
{
    const char *shades = "";

    succeeds("rm -f batch.f32; runner test " ON_DATA CLIPS "model.backbone.bn1=none data.train= "
             "--weights run/last.safetensors hook.dump.enabled=yes %s",
             options);
    const floats batch = read_floats("batch.f32");

    for (size_t clip = 0; clip < batch.count; clip += 3UL * 2 * 64)
        shades = text("%s%d%d ", shades, batch.values[clip] > 0, batch.values[clip + 64] > 0);
    return shades;
}

Test(downloads, a_span_of_a_video_is_the_clip)
{
    write_videos("k/-id.avi k/cut_000417_000419.avi");
    write_file("k/val.csv", "label,youtube_id,time_start,time_end,split\nsit,-id,0,1,val\n"
                            "stand,-id,0:01,\"2,5\",val\nsit,cut,417,419,val\nsit,-id,,,val\n");
    assert_same(census(CLIPS "data.train=k/val.csv"), "sit 3; stand 1");
    assert_same(shades_shown("data.test=k/val.csv"), "00 11 01 01 ");
    assert_same(shades_shown("data.test=k/val.csv data.fps=8"), "00 11 01 01 ");
    write_file("k/val.csv",
               "video,label,start_frame,end_frame\n-id.avi,sit,4,7\n-id.avi,sit,0,3\n");
    assert_same(shades_shown("data.test=k/val.csv"), "11 00 ");
    assert_same(shades_shown("data.test=k/val.csv data.time_columns=none"), "01 01 ");
    write_file("k/val.csv", "video,label,start,end\n-id.avi,sit,0,1\n-id.avi,stand,5,6\n");
    assert_refused("the video ends before the clip's start at 5", CLIPS "data.train=k/val.csv");
    write_file("k/val.csv", "video,label,start,end\n-id.avi,sit,0,3\n-id.avi,stand,1,3\n");
    assert_refused("the span from 1 to 3 does not fit", CLIPS "data.train=k/val.csv");
    assert_same(census(CLIPS "data.train=k/val.csv data.time_columns=start,end"), "sit 1; stand 1");
    write_file("k/val.csv", "video,label,start,end\n-id.avi,sit,2,1\n");
    assert_refused("val.csv:2: expected a start and a later end", CLIPS "data.train=k/val.csv");
}

Test(downloads, subfolders_of_flow_and_colour_are_one_clip)
{
    write_pictures("c/a/v/i/1.png|c/a/v/x/1.png|c/a/v/y/1.png|c/b/v/rgb/1.png|c/b/v/u/1.png|"
                   "c/b/v/v/1.png");
    assert_same(census("data.train=c data.frames=1"), "a 1; b 1");
    cr_assert_eq(occurrences(succeeds("runner predict run/last.safetensors --json c").out, "\n"),
                 2);
    assert_same(census("data.train=c data.frames=1 data.flow=1"), "a 1; b 1");
    assert_same(census("data.train=c data.frames=1 data.layout=literal"), "a 3; b 3");
    cr_assert_eq(
        occurrences(
            succeeds("runner predict run/last.safetensors --json c data.layout=literal").out, "\n"),
        6);
    succeeds("rm -r c/b/v/rgb");
    assert_same(census("data.train=c data.frames=1"), "a 1; b 2");
    cr_assert_eq(occurrences(succeeds("runner predict run/last.safetensors --json c").out, "\n"),
                 3);
}

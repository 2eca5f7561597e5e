/* data.dataset, with the example `tar`. */
#include "../video/frames.h"
#include "clips.h"
#include "feeding.h"

FEEDING_SUITE(supplied);

#define PHOTOS "runner train photos.ini "
#define TAR PHOTOS "data.dataset=tar data.train=photos.tar "
#define ROWS PHOTOS "data.dataset=rows data.train=rows.txt "

static void pack_photos(void)
{
    write_photos("photos", "abc", 16, 1);
    succeeds("tar -C photos -cf photos.tar .");
}

/* So that the numbers are the same in an archive and in a folder. */
static const char *scores_in(result tested)
{
    const json_t *scores = parse_json(tested.out);

    return text("%.9g %.9g", number(scores, "top1"), number(scores, "loss"));
}

Test(supplied, an_archive_trains_and_scores_as_its_folder_does)
{
    const char *more = "data.holdout=0.25 data.flip=yes data.classes=c,b,a";

    pack_photos();
    succeeds(PHOTOS "%s run.dir=folder && " TAR "%s run.dir=tar", more, more);
    cr_assert_eq(checkpoint_difference("tar/last.safetensors", "folder/last.safetensors", true), 0);
    cr_assert_eq(occurrences(read_file("tar/report.html"), "data:image/"),
                 occurrences(read_file("folder/report.html"), "data:image/"));
    assert_same(scores_in(succeeds("runner test tar --json")),
                scores_in(succeeds("runner test folder --json")));
    const result whole = succeeds("runner test tar photos.tar data.dataset=tar --json");

    assert_has(whole.err, "36 of the 48 samples are training samples");
    assert_same(scores_in(whole),
                scores_in(succeeds(WITHOUT_PLUGINS "runner test tar photos --json")));
    assert_has(succeeds("runner test tar/model.safetensors photos.tar data.dataset=tar").out,
               "top1");
}

Test(supplied, predict_takes_several_archives_with_no_labels)
{
    pack_photos();
    succeeds(TAR "run.dir=run && tar -C photos/a -cf a.tar . && tar -C photos/c -cf c.tar .");
    const char *plain = succeeds(WITHOUT_PLUGINS "runner predict run photos/a photos/c | "
                                                 "sed -E 's|photos/(.)|\\1.tar|' | tr -s ' '")
                            .out;

    assert_has(plain, "c.tar/");
    assert_same(succeeds("runner predict run a.tar c.tar data.dataset=tar | tr -s ' '").out, plain);
    fails(1, "has no label", TAR "data.train=a.tar");
}

Test(supplied, shards_take_their_labels_from_cls_files)
{
    const char *formats[] = {"gnu", "pax", "ustar"};

    for (int shard = 0; shard < 3; shard++) {
        const char *folder = text("%d/%070d/%070d", shard, 0, 0);

        for (int i = 0; i < 4; i++) {
            write_picture(text("%s/%d.%s", folder, i, i ? "png" : "JPG.jpg"),
                          noise_picture(8, 8, 3, 4 * shard + i));
            write_file(text("%s/%d%s.cls", folder, i, i ? "" : ".JPG"), i < shard ? "1\n" : "0");
        }
        write_file(text("%s/._1.png", folder), "a Mac's litter");
        succeeds("mkdir -p shards && tar -C %d --format=%s -cf shards/%d.tar .", shard,
                 formats[shard], shard);
    }
    assert_has(succeeds(TAR "data.train=shards data.classes=ant,bee").err, "ant (9), bee (3)");
    assert_has(succeeds(TAR "data.train=shards 'data.label_pattern=^(.).tar'").err,
               "0 (4), 1 (4), 2 (4)");
}

Test(supplied, a_damaged_archive_is_refused)
{
    const char *harms[][2] = {
        {"truncate -s 3000 bad.tar", "bad.tar is cut short"},
        {"truncate -s 2048 bad.tar", "bad.tar is cut short"},
        {": >bad.tar", "bad.tar is cut short"},
        {"printf x | dd of=bad.tar bs=1 seek=515 conv=notrunc", "is damaged at byte 512"},
        {"dd if=/dev/zero of=bad.tar seek=1 count=8 conv=notrunc", "is damaged at byte 512"},
        {"gzip <photos.tar >bad.tar", "is no uncompressed tar file"},
        {"ln -s x photos/a/x.png; tar -cf bad.tar photos", "photos/a/x.png as a link"},
        {"rm bad.tar", "cannot open"},
        {"rm bad.tar; mkdir bad.tar", "holds no .tar files"}};

    pack_photos();
    for (size_t i = 0; i < COUNT(harms); i++)
        fails(1, harms[i][1], "cp photos.tar bad.tar; %s; " TAR "data.train=bad.tar", harms[i][0]);
}

Test(supplied, a_bad_sample_is_named_or_passed_over)
{
    pack_photos();
    succeeds("echo text >photos/b/bad.png; : >photos/c/empty.png; tar -C photos -cf photos.tar .");
    fails(1, "photos.tar/b/bad.png: not a picture", TAR "train.shuffle=no");
    cr_assert_eq(
        occurrences(succeeds(TAR "data.on_error=skip").err, "c/empty.png: the file is empty"), 1);
    const result checked =
        exits(1, "runner check-data photos.ini data.dataset=tar data.train=photos.tar");

    assert_has(checked.out, "photos.tar/b/bad.png");
    assert_has(checked.out, "photos.tar/c/empty.png");
}

Test(supplied, a_resume_is_exact_and_minds_the_names_but_not_the_place)
{
    pack_photos();
    assert_resumes_exactly(TAR "data.flip=yes");
    succeeds("mv photos.tar moved.tar; " TAR
             "data.flip=yes run.dir=whole --resume data.train=moved.tar");
    succeeds("tar -C photos --transform='s|/b/|/b/x|' -cf photos.tar .");
    fails(2, "data.train", TAR "data.flip=yes run.dir=whole --resume");
}

Test(supplied, two_ranks_agree_with_one)
{
    needs_mpi();
    pack_photos();
    assert_two_ranks_agree(TAR "data.holdout=0.25");
}

Test(supplied, videos_and_deep_pictures_are_decoded_as_from_files)
{
    for (int i = 0; i < 4; i++)
        write_16_bit_png(text("photos/%d/%d.png", i % 2, i), 3, (uint16_t[]){100, 200, 900 + i});
    succeeds("tar -C photos -cf photos.tar .");
    assert_has(succeeds(TAR).err, "100 is black and 903 is white");
    need_ffmpeg();
    prepare_clip_model(true);
    succeeds("mkdir -p clips/a clips/b && " FFMPEG "-f lavfi -i testsrc=s=32x16:d=0.5 -c:v mpeg4 "
             "clips/a/1.mp4 -vf negate -c:v ffv1 clips/b/2.mkv && tar -cf clips.tar clips");
    const char *job = "runner train clips.ini hook.dump.enabled=yes data.fit_shape=yes ";
    const floats plain = batches_of(job);

    cr_assert_eq(plain.count, 2 * 3 * 8 * 3 * 5);
    cr_assert_eq(largest_difference(
                     batches_of(text("%s data.dataset=tar data.train=clips.tar", job)), plain),
                 0);
    fails(1, "a video needs a model of clips", TAR "data.train=clips.tar");
}

static void write_rows(const char *groups)
{
    const char *rows = "";

    for (int i = 0; groups[i]; i++) {
        write_picture(text("%d.png", i), noise_picture(8, 8, 3, i));
        rows = text("%s%d.png %c %c\n", rows, i, "ab"[i % 2], groups[i]);
    }
    write_file("rows.txt", rows);
}

Test(supplied, holdout_keeps_groups_and_copies_together)
{
    write_rows("ppppqqqq----");
    succeeds("cp 8.png 10.png");
    assert_has(succeeds(ROWS "data.holdout=0.3").err, "the 12 samples are 5 groups");
    assert_has(succeeds(ROWS "data.val=rows.txt").err, "12 of the validation samples are training");
}

Test(supplied, the_cache_spares_the_plugin)
{
    const char *job = ROWS "dataset.rows.fault=noisy train.batch=1 data.cache_mib=";

    write_rows("--------");
    cr_assert_eq(occurrences(succeeds("%s0", job).err, "reading") -
                     occurrences(succeeds("%s1", job).err, "reading"),
                 8);
}

Test(supplied, an_entry_may_grow_and_a_run_keeps_its_options)
{
    write_rows("--------");
    succeeds(ROWS "run.dir=run data.holdout=0.25 dataset.rows.fault=longer");
    succeeds("runner test run && sed -i 's/= longer/= unknown/' run/config.ini");
    fails(1, "dataset 'rows' at open: it describes a sample in a way that this runner lacks",
          "runner test run");
}

Test(supplied, faults_of_the_plugin_and_keys_of_lists_are_refused)
{
    write_rows("----");
    fails(1, "dataset 'rows' at read: it gave no bytes", ROWS "dataset.rows.fault=no_bytes");
    fails(1, "nowhere: dataset 'rows' at open: there is no such file", ROWS "data.train=nowhere");
    fails(1, "rows.txt/2.png: dataset 'rows' at read: it is gone", "rm 2.png; " ROWS);
    fails(2, "data.label_column needs a list", ROWS "data.label_column=2");
    fails(2, "data.flow needs folders of frames", ROWS "data.frames=2 data.flow=1");
}

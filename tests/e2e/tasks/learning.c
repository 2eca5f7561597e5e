/* Runs from scratch on tags and numbers, from the list to the answers. */
#include "runs.h"
#include "tasks.h"

TASKS_SUITE(learning_targets);

#define TRAIN "runner train list.ini data.holdout=0.25 train.lr=0.01 "
#define CLIPS "data.frames=2 data.clip_readers= model.backbone.pool1=avgpool "

enum { SAMPLES = 48 };

static int red_of(int sample)
{
    return sample * 37 % 101 * 2;
}

static int blue_of(int sample)
{
    return sample * 53 % 89 * 2;
}

static const char *tags_of(int sample)
{
    return text("%s|%s", red_of(sample) > 100 ? "red" : "", blue_of(sample) > 90 ? "blue" : "");
}

/* On scales that are far from each other, and from the model's. */
static const char *numbers_of(int sample)
{
    return text("%.1f,%.5f", 50000.5 + 10 * red_of(sample), blue_of(sample) * 1e-5);
}

/* Each sample is a picture, and a folder of two frames. */
static void write_samples(const char *headings, const char *(*cells_of)(int), bool as_clips)
{
    const char *rows = text("path,%s\n", headings);

    for (int i = 0; i < SAMPLES; i++) {
        const picture plain = plain_picture(8, 8, (uint8_t)red_of(i), 100, (uint8_t)blue_of(i));

        for (int frame = 0; frame <= as_clips; frame++)
            write_picture(text("s%d/%d.png", i, frame), plain);
        rows = text("%ss%d%s,%s\n", rows, i, as_clips ? "" : "/0.png", cells_of(i));
    }
    write_file("list", rows);
}

static double score_after_training(const char *options, const char *score)
{
    succeeds(TRAIN "train.epochs=30 run.dir=run %s", options);
    return number(parse_json(succeeds("runner test run --json").out), score);
}

Test(learning_targets, tags_of_pictures)
{
    write_samples("tags", tags_of, false);
    assert_near(score_after_training("", "map"), 1, 0.03);
}

Test(learning_targets, tags_of_clips)
{
    write_samples("tags", tags_of, true);
    assert_near(score_after_training(CLIPS, "map"), 1, 0.03);
}

Test(learning_targets, numbers_of_pictures_in_the_users_units)
{
    write_samples("mass,depth", numbers_of, false);
    assert_near(score_after_training("", "r2"), 1, 0.05);
    succeeds("mv run/model.safetensors model; rm -r run list");
    const char *answer = succeeds("runner predict model s5/0.png --json").out;
    const char *mass = strpbrk(strstr(answer, "mass"), "0123456789");

    assert_near(strtod(mass, NULL), 50000.5 + 10 * red_of(5), 150);
}

Test(learning_targets, numbers_of_clips)
{
    write_samples("mass,depth", numbers_of, true);
    assert_near(score_after_training(CLIPS, "r2"), 1, 0.15);
}

Test(learning_targets, each_span_of_a_video_has_its_own_tags)
{
    for (int i = 0; i < 4; i++)
        write_picture(text("video/%d.png", i), noise_picture(8, 8, 3, i));
    assert_same(
        targets_of("path,start_frame,end_frame,label\nvideo,0,1,a\nvideo,2,3,b\nvideo,0,1,b\n",
                   CLIPS TAGS),
        "train a+b b");
}

static void assert_resumes_until(const char *edit)
{
    succeeds("rm -rf whole broken; " TRAIN "train.epochs=3 run.dir=whole");
    exits(75, TRAIN "train.epochs=3 run.dir=broken hook.sabotage.action=term hook.sabotage.at=7");
    succeeds("cp list kept; sed -i '%s' list", edit);
    fails(2, "cannot resume", TRAIN "train.epochs=3 run.dir=broken --resume");
    succeeds("mv kept list");
    fails(2, "data.task", TRAIN "train.epochs=3 run.dir=broken --resume data.task=single_label");
    succeeds(TRAIN "train.epochs=3 run.dir=broken --resume");
    assert_same_run("broken", "whole");
}

Test(learning_targets, a_resume_is_exact_and_refuses_other_targets)
{
    write_samples("tags", tags_of, false);
    assert_resumes_until("s/red|blue/red|/");
    write_samples("mass,depth", numbers_of, false);
    assert_resumes_until("s/,0.00106/,0.00107/");
}

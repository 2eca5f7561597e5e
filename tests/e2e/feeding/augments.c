/* data.augment, with the bundled `trivial` and the example `cutout`. */
#include "clips.h"
#include "feeding.h"

FEEDING_SUITE(augments);

#define TINY "runner train tiny.ini "
#define IN_ORDER TINY SHOWN "train.shuffle=no "

enum { AREA = 64, SAMPLES = 50 };

Test(augments, a_plugin_changes_no_other_draw_and_has_a_stream_of_its_own)
{
    const char *job = IN_ORDER "data.flip=yes data.pad=1 ";
    const char *later = "data.jitter=0.3 data.erase=0.5";
    const floats plain = batches_of(text("%s %s", job, later));
    const floats resting =
        batches_of(text("%s %s data.augment=stamp augment.stamp.action=rest", job, later));

    cr_assert_eq(largest_difference(resting, plain), 0);
    const floats alone = batches_of(text("%s data.augment=stamp", job));
    const floats second = batches_of(text("%s data.augment=trivial,stamp", job));
    int repeats = 0;

    for (int i = 0; i < 2 * SAMPLES; i++) {
        const float *marks = second.values + i * AREA;

        cr_assert((int)marks[0] == i / SAMPLES && (int)marks[1] == i % SAMPLES);
        cr_assert_eq(marks[2], alone.values[i * AREA + 2]);
        repeats += marks[2] == second.values[(i + SAMPLES) % (2 * SAMPLES) * AREA + 2];
    }
    cr_assert_lt(repeats, 6);
}

Test(augments, a_repeated_sample_is_augmented_afresh)
{
    const floats seen = batches_of(TINY SHOWN "train.sampler=always sampler.always.sample=7 "
                                              "data.augment=stamp");
    int repeats = 0;

    for (int i = 1; i < SAMPLES; i++) {
        cr_assert_eq(seen.values[i * AREA + 1], 7);
        repeats += seen.values[i * AREA + 2] == seen.values[(i - 1) * AREA + 2];
    }
    cr_assert_lt(repeats, 4);
}

Test(augments, a_failure_is_never_passed_over_and_a_crash_is_named)
{
    const char *job = TINY "data.augment=stamp data.on_error=skip augment.stamp.action=";

    fails(1, "augment 'stamp' at apply: as asked", "%sfail", job);
    const result crashed = shell("ASAN_OPTIONS=handle_segv=0 %scrash", job);

    cr_assert_neq(crashed.status, 0);
    assert_has(crashed.err, "augment 'stamp'");
    fails(2, "data.augment would have no effect with data.flow",
          TINY "data.frames=2 data.flow=1 data.augment=trivial");
}

Test(augments, the_list_is_fixed_and_a_finished_run_needs_none_of_it)
{
    succeeds(TINY "run.dir=run data.augment=cutout augment.cutout.side=3");
    fails(2, "data.augment", TINY "run.dir=run --resume data.augment=trivial");
    fails(2, "augment.cutout.side", TINY "run.dir=run --resume data.augment=cutout");
    succeeds(WITHOUT_PLUGINS "runner test run");
    succeeds(WITHOUT_PLUGINS "runner test run val-images-idx3-ubyte");
    succeeds(WITHOUT_PLUGINS "runner predict run val-images-idx3-ubyte");
}

Test(augments, cutout_hides_one_square_in_the_mean_colour)
{
    const char *job = IN_ORDER "data.mean=300 ";
    const floats plain = batches_of(job);
    const floats cut = batches_of(text("%s data.augment=cutout augment.cutout.side=3", job));
    int sizes[10] = {0};

    for (int i = 0; i < 2 * SAMPLES; i++) {
        int top = 8, bottom = 0, left = 8, right = 0;

        for (int at = 0; at < AREA; at++)
            if (cut.values[i * AREA + at] != plain.values[i * AREA + at]) {
                cr_assert_eq(cut.values[i * AREA + at], 255 - 300);
                top = at / 8 < top ? at / 8 : top;
                left = at % 8 < left ? at % 8 : left;
                bottom = at / 8 + 1;
                right = at % 8 >= right ? at % 8 + 1 : right;
            }
        cr_assert(bottom > top && bottom - top <= 3 && right - left <= 3);
        sizes[(bottom - top) * (right - left)]++;
    }
    cr_assert(sizes[9] > 40 && sizes[6] > 20, "%d whole, %d at an edge", sizes[9], sizes[6]);
}

/* `make parity` compares every operation with torchvision's. Here a few are known by their look. */
Test(augments, trivial_draws_its_operations_evenly)
{
    enum { EPOCHS = 14 };
    const floats plain = batches_of(IN_ORDER "train.epochs=1");
    const floats seen = batches_of(IN_ORDER "train.epochs=14 train.batch=50 data.augment=trivial "
                                            "hook.checkpoint.enabled=no");
    int same = 0, solarized = 0, posterized = 0;

    for (int i = 0; i < EPOCHS * SAMPLES; i++) {
        int equal = 0, inverted = 0, masked[8] = {0};

        for (int at = 0; at < AREA; at++) {
            const int was = (int)plain.values[i % SAMPLES * AREA + at];
            const int is = (int)seen.values[i * AREA + at];

            equal += is == was;
            inverted += is == 255 - was;
            for (int bits = 1; bits <= 6; bits++)
                masked[bits] += is == was >> bits << bits;
        }
        same += equal == AREA;
        solarized += inverted && equal + inverted == AREA;
        for (int bits = 1; bits <= 6; bits++)
            posterized += masked[bits] == AREA;
    }
    /* On so few grey pixels, equalizing and a change of colour do nothing either. */
    cr_assert(same > 130 && same < 220, "%d", same);
    cr_assert(solarized > 25 && solarized < 70, "%d", solarized);
    cr_assert(posterized > 25 && posterized < 70, "%d", posterized);
}

Test(augments, the_frames_of_a_clip_share_one_draw)
{
    enum { FRAMES = 8, FRAME = 20 * 20 };
    prepare_clip_model(false);
    for (int i = 0; i < 2 * FRAMES; i++)
        write_picture(text("clips/%c/clip/%d.png", "ab"[i % 2], i / 2),
                      noise_picture(20, 20, 3, 1));
    const floats seen = batches_of("runner train clips.ini hook.dump.enabled=yes data.size=20 "
                                   "train.epochs=25 train.lr=1e-6 hook.checkpoint.enabled=no "
                                   "data.augment=trivial,cutout");

    cr_assert_eq(seen.count, 50 * 3 * FRAMES * FRAME);
    for (size_t i = 0; i < seen.count; i++)
        if (i / FRAME % FRAMES && seen.values[i] != seen.values[i - FRAME])
            cr_assert_fail("value %zu differs from the frame before", i);
}

Test(augments, bytes_for_the_back_end_are_augmented_alike)
{
    const char *job = TINY "data.augment=trivial,cutout";

    succeeds("%s run.dir=floats && %s run.dir=bytes hook.gpu_normalize.enabled=yes", job, job);
    assert_near(checkpoint_difference("bytes/last.safetensors", "floats/last.safetensors", true), 0,
                1e-4);
}

Test(augments, a_resume_is_exact)
{
    assert_resumes_exactly(TINY "data.augment=trivial,cutout data.flip=yes");
}

Test(augments, two_ranks_agree_with_one)
{
    needs_mpi();
    assert_two_ranks_agree(TINY "data.augment=trivial,cutout");
}

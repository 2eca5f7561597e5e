/* train.sampler, with the bundled `balanced` and the example `curriculum`. */
#include "feeding.h"

FEEDING_SUITE(samplers);

#define PHOTOS "runner train photos.ini "

/* The second class is empty. */
enum { CLASSES = 4, SAMPLES = 42, MOST_EPOCHS = 12 };
static const int starts[CLASSES + 1] = {0, 36, 36, 40, SAMPLES};

typedef struct tally {
    int samples[SAMPLES], classes[CLASSES], total;
} tally;

static void write_uneven_photos(void)
{
    write_photos("photos", "a", 36, 1);
    write_photos("photos", "c", 4, 2);
    write_photos("photos", "d", 2, 3);
}

/* One for each epoch, which is a single batch. */
static tally *epochs_of(const char *options)
{
    tally *epochs = lasting(MOST_EPOCHS * sizeof *epochs), *epoch = epochs;

    succeeds("rm -rf run trace.txt; " PHOTOS "run.dir=run data.classes=a,b,c,d train.batch=200 "
             "train.epochs=12 hook.trace.show=batches hook.checkpoint.enabled=no %s",
             options);
    for (char *at = read_file("trace.txt"); *at; at++, epoch++)
        for (at = strchr(strchr(at, 'x'), ' '); *at == ' '; epoch->total++) {
            const long sample = strtol(at, &at, 10);

            epoch->samples[sample]++;
            for (int c = 0; c < CLASSES; c++)
                epoch->classes[c] += sample >= starts[c] && sample < starts[c + 1];
        }
    cr_assert_eq(epoch - epochs, MOST_EPOCHS);
    return epochs;
}

Test(samplers, balanced_deals_out_classes_and_samples_evenly)
{
    write_uneven_photos();
    const tally *epochs = epochs_of("train.sampler=balanced");
    int times[SAMPLES] = {0};

    for (const tally *epoch = epochs; epoch < epochs + MOST_EPOCHS; epoch++)
        for (int c = 0; c < CLASSES; c++) {
            cr_assert_eq(epoch->classes[c], c == 1 ? 0 : 14);
            for (int i = starts[c]; i < starts[c + 1]; i++) {
                assert_near(epoch->samples[i], 14.0 / (starts[c + 1] - starts[c]), 0.99);
                times[i] += epoch->samples[i];
            }
        }
    for (int i = 0; i < starts[1]; i++)
        assert_near(times[i], MOST_EPOCHS * 14.0 / 36, 2.5);
}

Test(samplers, balanced_takes_a_power_and_a_length)
{
    const double roots[CLASSES] = {6, 0, 2, sqrt(2)};

    write_uneven_photos();
    const tally *soft = epochs_of("train.sampler=balanced sampler.balanced.power=0.5 "
                                  "sampler.balanced.samples=100");
    const tally *natural = epochs_of("train.sampler=balanced sampler.balanced.power=0");
    const tally *brief = epochs_of("train.sampler=balanced sampler.balanced.samples=2");
    int times[CLASSES] = {0};

    for (int e = 0; e < MOST_EPOCHS; e++) {
        cr_assert_eq(soft[e].total, 100);
        for (int c = 0; c < CLASSES; c++) {
            assert_near(soft[e].classes[c], 100 * roots[c] / (8 + sqrt(2)), 0.999);
            times[c] += brief[e].classes[c];
        }
        for (int i = 0; i < SAMPLES; i++)
            cr_assert_eq(natural[e].samples[i], 1);
    }
    cr_assert(times[0] > 3 && times[2] > 3 && times[3] > 3, "a short epoch starves a class");
}

Test(samplers, curriculum_goes_from_the_data_as_it_is_to_even_classes)
{
    write_uneven_photos();
    const tally *epochs = epochs_of("train.sampler=curriculum sampler.curriculum.epochs=4");
    int late[CLASSES] = {0};

    for (int i = 0; i < SAMPLES; i++)
        cr_assert_eq(epochs->samples[i], 1);
    assert_near(epochs[1].classes[0] + epochs[2].classes[0] + epochs[3].classes[0], 75, 15);
    for (int e = 4; e < MOST_EPOCHS; e++)
        for (int c = 0; c < CLASSES; c++)
            late[c] += epochs[e].classes[c];
    for (int c = 0; c < CLASSES; c++)
        assert_near(late[c], c == 1 ? 0 : 8 * 14, c == 1 ? 0 : 25);
}

Test(samplers, a_wrong_sampler_is_named)
{
    const char *job = "runner train tiny.ini data.on_error=skip train.sampler=";

    fails(1, "sampler 'always' chose sample 50 for position 0 of epoch 0, and there are 50",
          "%salways sampler.always.sample=50", job);
    fails(1, "sampler 'always' chose sample -1", "%salways sampler.always.sample=-1", job);
    fails(2, "balanced", "%sbalansed", job);
}

Test(samplers, balanced_resumes_exactly)
{
    write_uneven_photos();
    assert_resumes_exactly(PHOTOS "train.sampler=balanced data.flip=yes");
}

Test(samplers, curriculum_resumes_exactly)
{
    write_uneven_photos();
    assert_resumes_exactly(PHOTOS "train.sampler=curriculum sampler.curriculum.epochs=2");
}

Test(samplers, two_ranks_agree_with_one)
{
    needs_mpi();
    write_uneven_photos();
    assert_two_ranks_agree(PHOTOS "train.sampler=balanced");
    succeeds("rm -r one two");
    assert_two_ranks_agree(PHOTOS "train.sampler=curriculum sampler.curriculum.epochs=2");
}

Test(samplers, multigrid_precise_bn_and_drop_last_go_by_the_samplers_epoch)
{
    const char *job = "runner train tiny.ini train.sampler=balanced sampler.balanced.samples=67 "
                      "train.drop_last=yes data.augment=trivial hook.precise_bn.num_iters=8 ";

    succeeds("%s hook.trace.show=batches", job);
    cr_assert_eq(occurrences(read_file("trace.txt"), " 8x8 "), 2 * (67 / 8));
    cr_assert_eq(occurrences(read_file("trace.txt"), "\n"), 2 * (67 / 8));
    assert_resumes_exactly(text("%s model.backbone.pool2=avgpool train.epochs=4 train.steps=3 "
                                "hook.multigrid.long_cycle_factors=1:0.7071,1:1",
                                job));
}

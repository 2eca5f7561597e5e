/* Under a limit on address space, a job either fits or says that it lacks memory. */
#include "capped.h"
#include "forged.h"

SUITE(scarce_memory);

Test(scarce_memory, ordinary_jobs_fit_with_many_threads)
{
    write_photos("set", "ab", 40, 1);
    accepted(TRAIN_ON_PHOTOS "run.dir=run run.threads=32 data.holdout=0.2 train.batch=64 "
                             "'model.cls_head.drop=linear out=2048'");
    accepted("runner predict run/last.safetensors set run.threads=32");
}

/* From too little for the maths library, to enough. */
Test(scarce_memory, a_lack_of_memory_is_an_error_that_says_so)
{
    int finished = 0, tried = 0;

    if (!can_cap())
        cr_skip_test("this needs a limit on address space");
    write_photos("set", "ab", 4, 1);
    for (long mib = 40; mib < 420; mib += is_timed() ? 2 : 20, tried++) {
        const result done = capped(
            mib, TRAIN_ON_PHOTOS "train.iters=1 data.size=128 'model.cls_head.drop=linear out=64'");

        cr_assert(done.status == 0 || (done.status <= 2 && strstr(done.err, "memory")),
                  "in %ld MiB, status %d:\n%s", mib, done.status, done.err);
        finished += done.status == 0;
    }
    cr_assert(finished > 0 && finished < tried);
    claim("jpg", 10000, 10000);
    patch("set/a/x.jpg", "\xff\xc0", 1, "\xc2", 1);
    patch("set/a/x.jpg", "\xff\xda", 12, "", 1); /* a first scan of means alone, as is usual */
    /* Room for the pixels but not for libjpeg's coefficients, with no OpenBLAS to count in. */
    assert_has(capped(512, TRAIN_ON_PHOTOS "run.backend=reference").err, "x.jpg: out of memory");
}

/* The cache would take all that is left, and the pictures after that could not be decoded. */
Test(scarce_memory, the_cache_leaves_room_for_the_run)
{
    if (!can_cap())
        cr_skip_test("this needs a limit on address space");
    write_picture("large.bmp", blank_picture(1000, 1000, 3));
    succeeds("yes large.bmp a | head -40 >list.txt");
    expect_status(capped(400, TRAIN "data.train=list.txt data.val= data.size=8 train.epochs=1"), 0,
                  __FILE__, __LINE__);
}

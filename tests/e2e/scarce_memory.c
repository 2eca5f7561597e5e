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
    claim("jpg", 13000, 13000);
    patch("set/a/x.jpg", "\xff\xc0", 1, "\xc2", 1);
    patch("set/a/x.jpg", "\xff\xda", 12, "", 1); /* a first scan of means alone, as is usual */
    write_photos("set", "b", 1, 1);
    /* Room for the reduced pixels but not for libjpeg's coefficients, with no OpenBLAS to count in.
     */
    assert_has(capped(320, TRAIN_ON_PHOTOS "data.max_pixels=200000000 run.backend=reference").err,
               "x.jpg: out of memory");
}

Test(scarce_memory, large_photos_wait_for_memory_at_any_thread_count)
{
    if (!can_cap())
        cr_skip_test("this needs a limit on address space");
    write_oriented("large.tif", blank_picture(3000, 4000, 3), 1);
    succeeds("for class in a b; do yes large.tif $class | head -8; done >list.txt");
    const result done =
        capped(400, TRAIN "data.train=list.txt data.val= data.size=8 train.epochs=1 "
                          "data.workers=16 data.on_error=skip run.backend=reference");

    expect_status(done, 0, __FILE__, __LINE__);
    assert_has(done.err, "skipped: 0");
}

Test(scarce_memory, a_photo_that_cannot_fit_stops_the_run_and_is_not_skipped)
{
    if (!can_cap())
        cr_skip_test("this needs a limit on address space");
    claim("png", 13000, 13000);
    write_photos("set", "b", 2, 1);
    const result done = capped(
        320, TRAIN_ON_PHOTOS "data.max_pixels=200000000 data.on_error=skip run.backend=reference");

    assert_has(expect_status(done, 1, __FILE__, __LINE__).err, "x.png: out of memory");
    assert_lacks(done.err, "skipped");
}

/* The cache would take all that is left, and the pictures after that could not be decoded. */
Test(scarce_memory, the_cache_leaves_room_for_the_run)
{
    if (!can_cap())
        cr_skip_test("this needs a limit on address space");
    write_picture("large.bmp", blank_picture(1000, 1000, 3));
    succeeds("for class in a b; do yes large.bmp $class | head -20; done >list.txt");
    expect_status(capped(400, TRAIN "data.train=list.txt data.val= data.size=8 train.epochs=1"), 0,
                  __FILE__, __LINE__);
}

/* The cache of features: for ordinary training steps, and when its file is in trouble. */
#include "auto.h"

TestSuite(feature_cache, .init = enter_auto, .fini = leave_sandbox, .timeout = 300);

#define FROZEN \
    "runner train net.ini run.threads=1 train.lr=0.1 model.init=net/model.safetensors " \
    "model.freeze=50%% data.val=photos data.flip=yes "
#define CACHED FROZEN "hook.feature_cache.enabled=yes "

Test(feature_cache, training_on_it_is_training_without_it)
{
    succeeds(FROZEN "run.dir=plain");
    assert_has(succeeds(CACHED "run.dir=cold").err, "the layers up to layer1.1");
    succeeds(CACHED "run.dir=warm");
    succeeds(CACHED "run.dir=bytes hook.gpu_normalize.enabled=yes");
    cr_assert_lt(checkpoint_difference("cold/last.safetensors", "plain/last.safetensors", true),
                 1e-5);
    cr_assert_lt(checkpoint_difference("bytes/last.safetensors", "plain/last.safetensors", true),
                 1e-5);
    cr_assert_eq(checkpoint_difference("warm/last.safetensors", "cold/last.safetensors", false), 0);
    cr_assert_gt(checkpoint_difference("plain/last.safetensors", "net/last.safetensors", true),
                 1e-2);
}

Test(feature_cache, what_it_cannot_serve_is_refused)
{
    fails(2, "with data.pad, a sample differs in every epoch", CACHED "data.pad=1");
    fails(2, "does not start with frozen layers", CACHED "model.freeze=fc model.freeze_random=yes");
    fails(2, "a hook is attached to", CACHED "hook.blinkers.changes=output");
}

Test(feature_cache, other_weights_get_other_features_and_the_oldest_file_makes_room)
{
    succeeds("runner train small.ini run.dir=first; runner train net.ini run.dir=other run.seed=1");
    succeeds("touch runner-cache/features/notes.txt");
    assert_has(succeeds("RUNNER_CACHE_GIB=1e-5 runner train small.ini run.dir=second "
                        "model.init=other/model.safetensors")
                   .err,
               "60 computed");
    assert_same(succeeds("ls runner-cache/features | wc -l; stat -c %%a runner-cache/features").out,
                "2\n700\n");
    cr_assert(exists("runner-cache/features/notes.txt"));
}

Test(feature_cache, damage_and_a_folder_that_cannot_be_written_cost_only_time)
{
    succeeds("runner train small.ini run.dir=first");
    succeeds("cd runner-cache/features; printf XXXX | dd of=$(ls) bs=1 seek=40 conv=notrunc; "
             "truncate -s -7 *");
    assert_has(succeeds("runner train small.ini run.dir=damaged").err, "2 computed, 58 from");
    assert_has(succeeds("runner train small.ini run.dir=mended").err, "0 computed");
    assert_has(succeeds("RUNNER_CACHE_DIR=small.ini runner train small.ini run.dir=homeless").err,
               "features are not cached");
    cr_assert_eq(
        checkpoint_difference("damaged/model.safetensors", "first/model.safetensors", false), 0);
    cr_assert_eq(
        checkpoint_difference("homeless/model.safetensors", "first/model.safetensors", false), 0);
}

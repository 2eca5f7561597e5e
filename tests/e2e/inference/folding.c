/* Evaluation folds neighbouring layers, keeps their prepared weights, and slices large batches. */
#include "inference.h"

INFERENCE_SUITE(folding);

Test(folding, gives_what_the_layers_give_one_by_one)
{
    const floats expected = features_from("run", "model.fuse=no run.backend=reference");
    const char *table = succeeds("runner bench mixed.ini --inference --steps 1").out;
    const char *ways[] = {"", "train.batch=1", "train.batch=5 run.threads=3",
                          "backend.cpu.isa=baseline", "hook.tap.hooked_module=layer1.0.bn1"};

    assert_has(table, "conv+batchnorm+relu+maxpool");
    assert_has(table, "conv+batchnorm+add+relu");
    assert_has(table, "linear+scale+add");
    for (size_t i = 0; i < COUNT(ways); i++)
        cr_expect_leq(largest_difference(features_from("run", ways[i]), expected), 1e-4, "%s",
                      ways[i]);
}

Test(folding, a_sample_gets_the_same_bits_first_and_later)
{
    const char *out = succeeds("for i in 1 2 3; do echo others/a/0.png; done | "
                               "runner predict run - --features")
                          .out;

    cr_assert_eq(occurrences(out, text("%.*s", (int)strcspn(out, "\n"), out)), 3, "%s", out);
}

Test(folding, a_head_gives_the_same_bits_in_a_batch_of_any_size)
{
    const char *command = "runner predict run others/a --json data.size=64 train.batch=%d";

    assert_same(succeeds(command, 4).out, succeeds(command, 7).out);
}

/* At this size the first layers take two samples at a time, and `side` is read after them. */
Test(folding, a_sliced_batch_gives_what_single_samples_do)
{
    const char *large = "data.size=256 'model.backbone.side=avgpool from=layer2' "
                        "'model.backbone.both=add with=modern'";

    cr_assert_leq(largest_difference(features_from("run", text("%s train.batch=8", large)),
                                     features_from("run", text("%s train.batch=1", large))),
                  1e-4);
}

Test(folding, weights_that_a_hook_changes_are_prepared_again)
{
    const char *out =
        succeeds("runner predict run others train.batch=6 hook.silence.enabled=yes --json").out;
    const char *last = strrchr(text("%.*s", (int)strlen(out) - 1, out), '\n');

    /* With the bias alone, the three samples of the last batch get one answer. */
    cr_assert_eq(occurrences(out, strstr(last, "\"label\"")), 3, "%s", out);
}

/* `runner check-plugin` and `runner --plugins` on layers, losses and their fellows, and on packs.
 */
#include "support.h"

SUITE(kinds);

#define FLAWED "$BUILD/tests/plugins/.libs/flawed.so"

typedef struct flaw {
    const char *name, *finding;
} flaw;

static void find_flaws(const char *kind, const char *more, const flaw *flaws)
{
    for (; flaws->name; flaws++) {
        const char *said = exits(1, "runner check-plugin flawed_%s %s.flawed_%s.flaw=%s %s", kind,
                                 kind, kind, flaws->name, more)
                               .out;

        assert_has(strstr(said, "FAIL"), flaws->finding);
    }
}

Test(kinds, each_flaw_of_a_layer_is_found)
{
    find_flaws("layer", "",
               (flaw[]){{"plan", "its plan depends only on"},
                        {"unwritten", "left some of the output unwritten"},
                        {"overrun", "wrote past the end of `saved`"},
                        {"scribbles", "it changed an input"},
                        {"random", "a second call gave another output"},
                        {"overwrites", "the weight 'gain' was overwritten"},
                        {"shared_draws", "the output changes if the samples come one at a time"},
                        {"remembers", "another forward pass comes in between"},
                        {"one_percent", "for input 0: at value"},
                        {"no_kink", "for input 0"},
                        {"no_gain", "for input 0"},
                        {"shift", "for the weight 'shift'"},
                        {"clips", "differences: in training, on maps of 4 x"},
                        {"evaluation", "differences: in evaluation"},
                        {0}});
    find_flaws("layer", "layer.flawed_layer.with=x", (flaw[]){{"factor", "for input 1"}, {0}});
}

Test(kinds, a_layer_is_tried_on_what_it_takes)
{
    const char *check = "runner check-plugin flawed_layer layer.flawed_layer";
    const char *said = succeeds("%s.flaw=tokens_only layer.flawed_layer.with=x", check).out;

    assert_has(said, "ok    its gradients match");
    assert_has(said, "ok    a resumed run ends");
    said = succeeds("%s.flaw=declines", check).out;
    assert_lacks(said, "ok    its gradients");
    assert_has(said, "left untried: its contract and its gradients, as it declines every shape");
    assert_has(said, "left untried: the tiny jobs");
    assert_has(exits(1, "%s.flow=1", check).out, "did you mean 'flaw'?");
}

Test(kinds, each_flaw_of_a_loss_or_an_optimizer_is_found)
{
    find_flaws("loss", "",
               (flaw[]){{"random", "another answer to the same call"},
                        {"overrun", "past the end of the gradient"},
                        {"label", "with smoothed targets"},
                        {"weights", "and class weights"},
                        {"unwritten", "a score is unwritten"},
                        {"inverse", "logits_for undoes its link"},
                        {"kernel", "the kernel that it names"},
                        {0}});
    find_flaws("optimizer", "",
               (flaw[]){{"overrun", "past the end of the scalars"},
                        {"momentum", "a weight is not finite"},
                        {"norm", "leave is_elementwise at 0"},
                        {"remembers", "keep state in the call's states and scalars"},
                        {"kernel", "the kernel that it names"},
                        {0}});
}

Test(kinds, each_flaw_in_feeding_is_found)
{
    find_flaws("sampler", "",
               (flaw[]){{"range", "it gave sample 48 of 48"},
                        {"random", "in any order of asking: it gave another answer"},
                        {"threads", "on every thread"},
                        {0}});
    find_flaws("augment", "",
               (flaw[]){{"grey", "x 1 (frames, height, width, channels): it wrote past"},
                        {"clips", "on 3 x"},
                        {"random", "on a second call: it gave another answer"},
                        {"scratch", "on a second call: it gave another answer"},
                        {"threads", "on every thread"},
                        {0}});
    find_flaws("dataset", "tiny.ini",
               (flaw[]){{"order", "other names or labels the second time"},
                        {"overrun", "past the end of the sample's room"},
                        {"unwritten", "on a second reading"},
                        {"threads", "on every thread"},
                        {"refusal", "use RN_TRY"},
                        {"garbage", "it trains and validates"},
                        {0}});
}

Test(kinds, every_plugin_of_a_module_is_tried_with_its_own_options)
{
    const char *said =
        exits(1, "runner check-plugin " FLAWED " tiny.ini loss.flawed_loss.flaw=none").out;

    cr_assert_eq(occurrences(said, "ok    a resumed run ends"), 7, "%s", said);
    cr_assert_eq(occurrences(said, "FAIL"), 1, "%s", said);
    assert_has(said, "FAIL  it runs under predict, as part of the model: hook 'flawed_hook'");
    assert_has(succeeds("runner check-plugin flawed_dataset").out, "name a small data set");
    said = exits(1, "cp " FLAWED " a.so && cp a.so b.so && runner check-plugin b.so tiny.ini").out;
    cr_assert_eq(occurrences(said, "/a.so comes first"), 7, "%s", said);
}

Test(kinds, a_whole_pack_is_checked_by_its_folder_or_its_name)
{
    succeeds("mkdir -p packs/kit/configs/more && cp $BUILD/tests/plugins/.libs/nudge.so packs/kit");
    write_file("packs/kit/pack.ini", "[pack]\nname = zeta\nversion = 1\n");
    write_file("packs/kit/configs/good.ini", "[hook.nudge]\nweight = fc.weight\n");
    const char *said = succeeds("runner check-plugin packs/kit").out;

    assert_has(said, "ok    zeta://good.ini loads");
    assert_has(said, "left untried: all of its callbacks; give hook.nudge.weight=VALUE");
    assert_same(succeeds("runner check-plugin zeta --plugin-dir packs").out, said);
    assert_has(exits(1, "runner check-plugin packs/kit hook.nudge.weight=absent").out,
               "FAIL  it trains");
    write_file("packs/kit/configs/more/bad.ini", "[model.backbone]\nx = absent\n");
    assert_has(exits(1, "runner check-plugin packs/kit").out, "FAIL  zeta://more/bad.ini loads");
    write_file("packs/kit/pack.ini", "[pack]\nneeds = absent\n");
    assert_has(exits(1, "runner check-plugin packs/kit").out, "the pack kit needs absent");
    fails(2, "has no modules and no configs", "mkdir empty && runner check-plugin empty");
    fails(2, "no plugin named 'absent'", "runner check-plugin absent");
}

Test(kinds, each_is_listed_with_its_callbacks_and_how_to_choose_it)
{
    assert_same(succeeds("runner --plugins | awk '/^flawed_/ { print $2 }' | xargs").out,
                "augment dataset hook layer loss optimizer sampler\n");
    const char *shown = succeeds("runner --plugins flawed_optimizer | tr -s ' '").out;

    assert_has(shown, "train.optimizer = flawed_optimizer, with its options in "
                      "[optimizer.flawed_optimizer]");
    assert_has(shown, "callbacks step, name_kernel\nstates momentum_buffer\n");
    assert_has(succeeds("runner --plugins flawed_layer | tr -s ' '").out, "onnx no\n");
    assert_same(succeeds("runner --plugins --markdown | grep -e '^## [LP]' -e '#.*flawed_l'").out,
                "## Layers\n### flawed_layer\n## Plugins\n### loss.flawed_loss\n");
}

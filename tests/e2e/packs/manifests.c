/* A pack's name, version and needs, and how `runner --plugins` shows a pack. */
#include "../pretrained/repositories.h"

SUITE(manifests);

#define ZETA "xdg/runner/plugins/folder"

/* It has the hook `nudge`, and a config that does not use it. */
static void install_zeta(const char *manifest)
{
    succeeds("mkdir -p " ZETA "/configs/more && cp $BUILD/tests/plugins/.libs/nudge.so " ZETA);
    write_file(ZETA "/configs/more/slow.ini", "[train]\nlr = 0.125\n");
    write_file(ZETA "/pack.ini", text("[pack]\nname = zeta\n%s\n", manifest));
}

Test(manifests, a_pack_is_named_by_its_manifest)
{
    install_zeta("");
    assert_has(
        succeeds("runner config zeta://more/slow.ini hook.x.type=zeta/nudge hook.x.weight=w").out,
        "0.125");
    fails(2, "no pack named 'folder'", "runner config folder://more/slow.ini");
    succeeds("mv " ZETA " here && rm -r here/configs");
    succeeds("runner config tiny.ini --plugin-dir here hook.x.type=zeta/nudge hook.x.weight=w");
}

Test(manifests, a_config_needs_packs_before_its_bases)
{
    const char *cases[][2] = {
        {"zeta, zeta >= 1.9, zeta>=1.10.0, abi >= 1.1, runner >= 1", NULL},
        {"zeta >= 1.10.1",
         "mine.ini:2: the config needs zeta >= 1.10.1: zeta 1.10 is installed, in /"},
        {"zeta >= 2", "zeta 1.10 is installed"},
        {"zetta", "did you mean 'zeta'?"},
        {"bare", NULL},
        {"bare >= 0", "has no pack.ini that gives its version"},
        {"abi >= 1.99", "this runner has ABI 1."},
        {"runner >= 99", "runner 1."},
        {"zeta > 1", "expected NAME or NAME >= VERSION"},
        {"zeta >= one", "expected NAME or NAME >= VERSION"},
    };

    install_zeta("version = 1.10");
    succeeds("mkdir xdg/runner/plugins/bare");
    write_file("outer.ini", "[config]\nbase = mine.ini\n");
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_file("mine.ini", text("[config]\nneeds = %s\nbase = %s\n", cases[i][0],
                                    cases[i][1] ? "absent.ini" : "tiny.ini"));
        assert_has(exits(cases[i][1] ? 2 : 0, "runner config outer.ini").err,
                   cases[i][1] ? cases[i][1] : "");
    }
}

Test(manifests, a_pack_that_cannot_be_used_stops_only_those_who_use_it)
{
    const char *cases[][2] = {
        {"needs = other >= 0.3", "pack.ini:3: the pack zeta needs other >= 0.3: no pack named"},
        {"version = 1.x", "pack.ini:3: expected a version"},
        {"need = other", "unknown key 'need'"},
        {"[other]", "expected [pack]"},
        {"nonsense", "pack.ini:3: expected 'key = value'"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        install_zeta(cases[i][0]);
        succeeds("runner config tiny.ini");
        fails(2, cases[i][1], "runner config tiny.ini hook.x.type=zeta/nudge hook.x.weight=w");
        fails(2, cases[i][1], "runner config zeta://more/slow.ini");
        fails(2, cases[i][1], "runner config " ZETA "/configs/more/slow.ini");
        assert_has(succeeds("runner --plugins zeta/nudge").out, cases[i][1]);
    }
    write_file(ZETA "/pack.ini", "[pack]\nname = runner\n");
    fails(1, "neither runner nor abi", "runner --plugins folder");
    succeeds("rm " ZETA "/pack.ini && mkfifo " ZETA "/pack.ini && runner config tiny.ini");
}

Test(manifests, a_pack_is_shown_with_its_needs_plugins_and_configs)
{
    install_zeta("version = 1.2\nsummary = Odds, and ends.\nneeds = abi >= 1.1, other");
    const char *shown = succeeds("runner --plugins zeta | tr -s ' '").out;
    const json_t *pack = parse_json(succeeds("runner --plugins zeta/ --json").out);

    assert_has(shown, "version 1.2\nsummary Odds, and ends.\n");
    assert_has(shown, "abi >= 1.1 yes\nother no no pack named 'other'");
    assert_has(shown, "\nnudge hook zeta");
    assert_has(shown, "\nzeta://more/slow.ini\n");
    assert_same(string(pack, "version"), "1.2");
    cr_assert(
        json_is_false(json_object_get(json_array_get(json_object_get(pack, "needs"), 1), "met")));
    assert_same(string(json_array_get(json_object_get(pack, "plugins"), 0), "status"),
                "unavailable");

    write_file(ZETA "/pack.ini", "[pack]\nname = nudge\n");
    assert_same(succeeds("runner --plugins nudge/nudge | grep ^kind | xargs").out, "kind hook\n");
    assert_same(
        succeeds("unset RUNNER_PLUGIN_PATH; runner --plugins nudge | grep ^kind | xargs").out,
        "kind pack kind hook\n");
}

Test(manifests, the_families_of_such_a_pack_are_passed_over)
{
    write_pebble(3);
    write_file("mine.ini", "[model]\npretrained = pebble\n");
    succeeds("cp -r packs/stones packs/broken");
    write_file("packs/broken/pack.ini", "[pack]\nneeds = absent\n");
    assert_has(succeeds("runner config mine.ini").err, "the pack broken needs absent");
}

/* What `runner new-plugin` writes, and how a pack is installed and removed. */
#include "support.h"

SUITE(templates);

#define MAKE "make -s CFLAGS='-Wall -Wextra -Werror' -C "

Test(templates, each_kind_passes_its_own_checks)
{
    const char *kinds[] = {"reader", "layer", "loss", "optimizer", "augment", "sampler", "dataset"};

    for (size_t i = 0; i < COUNT(kinds); i++) {
        succeeds("runner new-plugin my_%s --kind %s", kinds[i], kinds[i]);
        assert_has(succeeds(MAKE "my_%s check", kinds[i]).out, "example.ini loads");
    }
    fails(2, "did you mean 'augment'?", "runner new-plugin x --kind augmnet");
    fails(2, "a part of runner", "runner new-plugin relu --kind layer");
    fails(2, "a part of runner", "runner new-plugin adamw --kind optimizer");
    cr_assert(!exists("x") && !exists("relu"));
}

Test(templates, a_further_file_joins_the_pack)
{
    succeeds(
        "runner new-plugin my-guard && runner new-plugin poly --kind loss && runner new-plugin "
        "half --kind sampler && cp poly/poly.c half/half.c my-guard && " MAKE "my-guard install");
    assert_same(succeeds("runner --plugins my-guard/ | awk '$3 == \"my-guard\" && $4 == \"0.1.0\" "
                         "{ sub(\" .*/\", \" \"); print }'")
                    .out,
                "my-guard my-guard.so\nhalf my_guard.so\npoly my_guard.so\n");
}

/* `make` builds and installs a pack that has this config. */
static void uninstall(const char *make, const char *config)
{
    succeeds("%s install uninstall", make);
    assert_same(succeeds("ls -A xdg/runner/plugins").out, "");
    succeeds("%s uninstall install && cd xdg/runner/plugins/* && echo ';' >>%s && echo >notes",
             make, config);
    assert_has(succeeds("%s uninstall", make).err, "stays");
    assert_same(succeeds("cd xdg/runner/plugins/* && find * -type f").out,
                text("%s\nnotes\n", config));
    succeeds("rm -r xdg");
}

Test(templates, uninstall_removes_only_what_is_as_it_was_installed)
{
    succeeds("runner new-plugin guard && cp -r --no-preserve=mode $SOURCE/examples/pack . && "
             "echo >pack/configs/mine.ini");
    uninstall(MAKE "guard", "configs/example.ini");
    uninstall("PKG_CONFIG_PATH=$BUILD " MAKE "pack MODULES=plateau.so", "configs/mine.ini");
}

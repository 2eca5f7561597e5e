/* Plugins that give tags and numbers, or that are only for those. */
#include "tasks.h"

TASKS_SUITE(task_plugins);

#define THREE "data.dataset=three data.train="

Test(task_plugins, a_data_set_gives_tags_or_numbers)
{
    assert_same(targets_of("", THREE "tags"), "train - a|b a|b+c d");
    assert_same(targets_of("", THREE "numbers data.val=swapped"),
                "train x=0+y=0 x=1+y=0.25 x=2+y=0.5, val x=0+y=0 x=0.25+y=1 x=0.5+y=2");
    fails(1, "2.png has numbers, which do not suit data.task", TRAIN_ON_LIST THREE "mixed");
    fails(1, "2.png has other columns", TRAIN_ON_LIST THREE "fickle");
    fails(1, "1.png: expected a finite number", TRAIN_ON_LIST THREE "infinite");
}

Test(task_plugins, a_loss_is_checked_in_its_own_task)
{
    const char *said = succeeds("runner check-plugin $BUILD/plugins/.libs/losses.so").out;

    assert_near(occurrences(said, "a resumed run ends as an unbroken one does"), 4, 0);
}

/* Event files. `make parity` reads them with TensorBoard itself. */
#include "runs.h"

SUITE(tensorboard);

#define TINY \
    "runner train tiny.ini run.dir=run train.epochs=4 hook.logger.interval=2 " \
    "hook.tensorboard.enabled=yes --resume "

Test(tensorboard, signals_and_kills_leave_each_record_once)
{
    exits(137, TINY "hook.sabotage.action=kill hook.sabotage.at=5");
    exits(75, TINY "hook.sabotage.action=term hook.sabotage.at=10");
    exits(137, TINY "hook.sabotage.action=kill hook.sabotage.at=19");
    exits(137, TINY "hook.sabotage.action=kill hook.sabotage.at=20");
    succeeds(TINY);
    assert_events_match_metrics("run");
    succeeds(TINY);
    assert_events_match_metrics("run");
}

Test(tensorboard, it_catches_up_when_switched_on_late_or_its_files_are_gone)
{
    succeeds(TINY "hook.tensorboard.enabled=no train.epochs=1 && " TINY "train.epochs=2");
    assert_events_match_metrics("run");
    succeeds("rm -r run/tensorboard && " TINY);
    assert_events_match_metrics("run");
}

Test(tensorboard, it_needs_the_logger_and_the_run_does_not_need_it)
{
    fails(2, "needs the logger hook", TINY "hook.logger.enabled=no");
    assert_has(succeeds("touch run/tensorboard; " TINY).err, "the run goes on without it");
}

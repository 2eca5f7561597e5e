/* runner train */
#include "core/cli/cli.h"

rn_status command_train(command_line *line)
{
    job job;
    run *run;

    TRY(job_for_config_or_data(line, RN_JOB_TRAIN, &job));
    job.interrupt = catch_interrupts();
    rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        status = choose_interrupts(run->config.run.signals);
    if (status == RN_OK)
        status = run_training(run);
    if (!run || !run->info.leads)
        return end_run(run, status);
    if (status == RN_OK) {
        clear_progress();
        write_printable(stdout, run->info.dir);
        puts("/" RN_LAST_CHECKPOINT);
        fflush(stdout);
    }
    if (status == RN_INTERRUPTED || (status == RN_OK && *run->requests.stop))
        print_resume_command(line, run);
    const rn_status summed = status == RN_OK ? sum_up(run) : RN_OK;

    /* The other ranks are done, and must not be taken to be stuck. */
    status = end_run(run, status);
    return status == RN_OK ? summed : status;
}

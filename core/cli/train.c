/* runner train */
#include "core/cli/cli.h"

/* As a POSIX shell would need it typed. */
static void print_word(const char *lead, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    const bool quoted = !*word || word[strspn(word, plain)];

    fprintf(stderr, " %s%s", lead, quoted ? "'" : "");
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", stderr);
        else
            fputc((uint8_t)*word < ' ' ? '?' : *word, stderr);
    fputs(quoted ? "'" : "", stderr);
}

static void print_resume_command(const command_line *line, const run *run)
{
    clear_progress();
    fputs(*run->requests.stop ? "to continue, change the option that stopped it in:"
                              : "to continue:",
          stderr);
    if (run->info.world_size > 1)
        fprintf(stderr, " mpirun -n %d", run->info.world_size);
    EACH(word, line->words)
        print_word("", *word);
    if (!*run->config.run.dir)
        print_word("run.dir=", run->info.dir);
    fputs(line->resume ? "\n" : " --resume\n", stderr);
}

rn_status command_train(command_line *line)
{
    job job = job_from(line, RN_JOB_TRAIN);
    run *run;

    job.interrupt = catch_interrupts();
    rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        status = choose_interrupts(run->config.run.signals);
    if (status == RN_OK)
        status = run_training(run);
    if (!run || !run->info.leads)
        return end_run(run, status);
    if (status == RN_INTERRUPTED || (status == RN_OK && *run->requests.stop))
        print_resume_command(line, run);
    if (status == RN_OK) {
        clear_progress();
        write_printable(stdout, run->info.dir);
        puts("/last" CHECKPOINT_SUFFIX);
    }
    return end_run(run, status);
}

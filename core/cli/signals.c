/* Signals that ask the run to stop, and those that mean a plugin has crashed. */
#include "core/cli/cli.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int interrupted;

/* Schedulers may repeat their signal, but a person who presses Ctrl-C twice means it. */
static void on_interrupt(int number)
{
    if (atomic_exchange(&interrupted, number) == SIGINT && number == SIGINT &&
        isatty(STDIN_FILENO)) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
}

/* Those that ask a process to end, or that schedulers warn with. The first four are the default. */
static const char interrupt_names[] = "TERM, INT, USR1, HUP, USR2, QUIT, XCPU, ALRM";
static const int interrupts[] = {SIGTERM, SIGINT,  SIGUSR1, SIGHUP,
                                 SIGUSR2, SIGQUIT, SIGXCPU, SIGALRM};
enum { USUAL_INTERRUPTS = 4 };

/* A hang-up that is ignored, as under nohup, stays so: the user wants the run to go on. */
static void handle(int number, void (*handler)(int))
{
    struct sigaction old;

    if (number == SIGHUP && sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_IGN)
        return;
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

const atomic_int *catch_interrupts(void)
{
    for (size_t i = 0; i < USUAL_INTERRUPTS; i++)
        handle(interrupts[i], on_interrupt);
    /* Ctrl-C also ends the `tee` that reads our messages, and that must not cost the save. */
    handle(SIGPIPE, SIG_IGN);
    handle(SIGXFSZ, SIG_IGN);
    return &interrupted;
}

rn_status choose_interrupts(rn_texts names)
{
    bool chosen[COUNT(interrupts)] = {false};

    EACH(name, names) {
        const int position =
            position_in(interrupt_names, *name + (strncasecmp(*name, "SIG", 3) == 0 ? 3 : 0));

        if (position < 0)
            return refuse("run.signals: expected some of %s, not '%s'%s", interrupt_names, *name,
                          strchr(*name, ',') ? ", which its quotes make one name" : "");
        chosen[position] = true;
    }
    for (size_t i = 0; i < COUNT(interrupts); i++)
        if (chosen[i] || i < USUAL_INTERRUPTS)
            handle(interrupts[i], chosen[i] ? on_interrupt : SIG_DFL);
    return RN_OK;
}

/* Only calls that are safe in a signal handler. */
static void name_culprit(const char *deed)
{
    const activity *now = current_activity();
    const char *const parts[] = {"\nerror: ", now->kind, " '",   now->name,
                                 "' ",        deed,      " at ", now->point};
    char line[REASON_SIZE];
    size_t used = 0;

    for (size_t i = 0; i < COUNT(parts); i++)
        for (const char *c = parts[i]; *c && used < sizeof line - 1; c++)
            line[used++] = (char)(i && (uint8_t)*c < ' ' ? '?' : *c);
    line[used++] = '\n';
    if (write(STDERR_FILENO, line, used) < 0)
        return;
}

static void on_crash(int number)
{
    if (current_activity()->name) {
        name_culprit(number == SIGABRT                       ? "crashed (abort)"
                     : number == SIGFPE                      ? "crashed (arithmetic error)"
                     : number == SIGILL || number == SIGTRAP ? "crashed (illegal instruction)"
                                                             : "crashed (invalid memory access)");
        _exit(RN_FAILED);
    }
    raise(number);
}

/* A plugin's exit(0) must not pass for a finished run. */
static void on_exit_called(void)
{
    if (current_activity()->name) {
        name_culprit("called exit");
        _exit(RN_FAILED);
    }
}

void report_crashes(void)
{
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
    static char stack[1 << 16]; /* for a hook that has overflowed the real one */
    const struct sigaction action = {.sa_handler = on_crash,
                                     .sa_flags = (int)(SA_ONSTACK | SA_RESETHAND)};

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (size_t i = 0; i < COUNT(numbers); i++)
        sigaction(numbers[i], &action, NULL);
    atexit(on_exit_called);
}

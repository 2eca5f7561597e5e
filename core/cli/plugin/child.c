#include "core/cli/plugin/plugin.h"

#include "core/base/machine.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RESULT, OUT, ERR, STREAMS };
enum { MAX_CAPTURED = 1 << 20 };

static _Noreturn void be_child(json_t *(*function)(void *), void *context, const int *streams)
{
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(streams[OUT], STDOUT_FILENO);
    dup2(streams[ERR], STDERR_FILENO);
    const json_t *result = function(context);

    fflush(stdout);
    _exit(json_dumpfd(result, streams[RESULT], 0) == 0 ? RN_OK : RN_FAILED);
}

/* False if its time ran out. */
static bool wait_for(pid_t child, int seconds, int *status)
{
    const double deadline = seconds_now() + seconds;

    while (waitpid(child, status, WNOHANG) == 0) {
        if (seconds_now() > deadline) {
            kill(child, SIGKILL);
            waitpid(child, status, 0);
            return false;
        }
        usleep(500);
    }
    return true;
}

static char *contents_of(pool *pool, int stream)
{
    const size_t size = (size_t)MIN(MAX_CAPTURED, MAX(0, lseek(stream, 0, SEEK_END)));
    char *text = NEW(pool, size + 1, char);

    return text && pread(stream, text, size, 0) >= 0 ? text : NULL;
}

static rn_status supervise(pool *pool, json_t *(*function)(void *), void *context, int seconds,
                           const int *streams, outcome *outcome)
{
    int status = 0;

    fflush(NULL);
    const pid_t child = MIN(streams[RESULT], MIN(streams[OUT], streams[ERR])) < 0 ? -1 : fork();

    if (child < 0)
        return fail_errno("start", "a child process");
    if (child == 0)
        be_child(function, context, streams);
    const bool ended = wait_for(child, seconds, &status);
    char *result = contents_of(pool, streams[RESULT]), *err = contents_of(pool, streams[ERR]);

    NEED(result && err && (outcome->out = contents_of(pool, streams[OUT])));
    outcome->err = trim(err);
    if ((outcome->result = json_loads(result, 0, NULL)))
        return RN_OK;
    const char *last_line =
        strrchr(outcome->err, '\n') ? strrchr(outcome->err, '\n') + 1 : outcome->err;
    const char *culprit = after_prefix(last_line, "error: ");

    NEED(outcome->death =
             !ended    ? pool_format(pool, "it hung: nothing came back in %d seconds", seconds)
             : culprit ? culprit
             : WIFSIGNALED(status)
                 ? pool_format(pool, "it crashed (%s)", strsignal(WTERMSIG(status)))
                 : pool_format(pool, "it ended the process with status %d", WEXITSTATUS(status)));
    return RN_OK;
}

rn_status in_child(pool *pool, json_t *(*function)(void *), void *context, int seconds,
                   outcome *outcome)
{
    int streams[STREAMS];

    *outcome = (struct outcome){0};
    for (int i = 0; i < STREAMS; i++)
        streams[i] = memfd_create("runner", MFD_CLOEXEC);
    const rn_status status = supervise(pool, function, context, seconds, streams, outcome);

    for (int i = 0; i < STREAMS; i++)
        close(streams[i]);
    return status;
}

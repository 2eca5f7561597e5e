#include "core/cli/cli.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static bool progress_shown;

int terminal_columns(void)
{
    const char *terminal = getenv("TERM");
    struct winsize size;

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || (terminal && same(terminal, "dumb")))
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

void clear_progress(void)
{
    if (progress_shown)
        fputs(ERASE_LINE, stderr);
    progress_shown = false;
}

void show_message(void *unused, int32_t level, const char *text)
{
    const char *lead = level == RN_ERROR ? "error: " : level == RN_WARNING ? "warning: " : "";
    char *line = level == RN_DETAIL || (level == RN_PROGRESS && !terminal_columns())
                     ? NULL
                     : printable(text);

    (void)unused;
    if (!line || (level == RN_ERROR && !*line)) {
        free(line);
        return;
    }
    fprintf(stderr, "%s%s%s%s", progress_shown ? ERASE_LINE : "", lead, line,
            level == RN_PROGRESS ? "" : "\n");
    progress_shown = level == RN_PROGRESS;
    free(line);
}

rn_status end_run(run *run, rn_status status)
{
    status = run_finish(run, status);
    if (run && !run->info.leads)
        forget_reason();
    run_close(run);
    return status;
}

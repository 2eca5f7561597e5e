/* What a plugin must leave as it found it. */
#include "core/cli/plugin/check/check.h"

#include "core/base/files.h"

#include <locale.h>
#include <unistd.h>

void look_around(surroundings *seen)
{
    name_list threads = {0};
    pool scratch = {0};

    if (!getcwd(seen->folder, sizeof seen->folder))
        seen->folder[0] = '\0';
    snprintf(seen->locale, sizeof seen->locale, "%s", setlocale(LC_ALL, NULL));
    for (int number = 1; number < SIGSYS; number++)
        sigaction(number, NULL, &seen->actions[number]);
    usleep(20000); /* a thread lingers in /proc for a moment after it is joined */
    list_folder(&scratch, "/proc/self/task", &threads);
    seen->threads = threads.count;
    pool_free(&scratch);
}

const char *broken_rule(const surroundings *before, const surroundings *after)
{
    for (int number = 1; number < SIGSYS; number++)
        if (before->actions[number].sa_handler != after->actions[number].sa_handler)
            return "it changed a signal handler";
    return !same(before->folder, after->folder)   ? "it changed the working directory"
           : !same(before->locale, after->locale) ? "it changed the locale"
           : after->threads > before->threads     ? "it left a thread running after destroy"
                                                  : NULL;
}

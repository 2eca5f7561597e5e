#include "capped.h"

#include <stdlib.h>

bool can_cap(void)
{
    return !strstr(BUILD_CFLAGS, "-fsanitize");
}

bool is_timed(void)
{
    return getenv("RUNNER_TEST_TIMED") != NULL;
}

/* The limit on time makes a failure of a library that tries for ever. */
result capped(long mib, const char *command)
{
    return can_cap() ? shell("ulimit -t 30; ulimit -v %ld; %s", mib << 10, command)
                     : shell("%s", command);
}

void accepted(const char *command)
{
    expect_status(capped(1024, command), 0, command, 0);
}

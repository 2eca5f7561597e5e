#include "capped.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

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

static double processor_seconds(void)
{
    struct rusage used;

    getrusage(RUSAGE_CHILDREN, &used);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
           (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1e-6;
}

const char *refused(int status, const char *message, const char *command)
{
    const double before = processor_seconds();
    const result done = capped(1024, command);
    const double seconds = processor_seconds() - before;

    assert_has(expect_status(done, status, command, 0).err, message);
    if (is_timed()) {
        printf("%6.3f s  %s\n", seconds, message);
        cr_expect_lt(seconds, 1, "%s took %.2f s", command, seconds);
    }
    return done.err;
}

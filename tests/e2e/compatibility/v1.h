/* For the tests of what releases 1.0 and 1.1 promised. */
#ifndef TESTS_V1_H
#define TESTS_V1_H

#include "support.h"

#define V1 "$SOURCE/tests/v1"
#define V1_1 "$SOURCE/tests/v1_1"
/* The stored configs do not name the back end that is under test. */
#define BACKEND " run.backend=${RUNNER_TEST_BACKEND:-cpu} "

/* Compiles a file of stand_ins/, whose name follows. */
#define STAND_IN \
    "cc -D_GNU_SOURCE -I$SOURCE -I$SOURCE/include $SOURCE/tests/e2e/compatibility/stand_ins/"

/* These compile against a release's own copy of the headers. */
#define CC(release) "cc -std=c11 -Wall -Wextra -Wpedantic -Werror -I" release "/include "
#define MODULE(release) CC(release) "-shared -fPIC -fvisibility=hidden -Wl,-z,defs "
#define PROGRAM(release) \
    CC(release) \
    "$BUILD_CFLAGS " release "/program.c -L$BUILD/.libs -lrunner -Wl,-rpath,$BUILD/.libs"

/* Rounding, which differs between processors and back ends, was seen to reach 3e-6. */
#define TOLERANCE 2e-5

/* Copies a release's stored jobs, and goes into the folder of one. */
void enter_job(const char *release, const char *name);
/* Builds the hook and the six new kinds of tests/v1_1, where every command finds them. */
void build_plugins_of_1_1(void);
/* `got` has all that `due` has, and may have more keys. Numbers above 1 are compared relatively. */
void assert_covers(const json_t *got, const json_t *due, double tolerance);

#endif

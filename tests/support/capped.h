/* Commands in a limited address space. */
#ifndef TESTS_CAPPED_H
#define TESTS_CAPPED_H

#include "support.h"

#define TRAIN "runner train tiny.ini "
#define TRAIN_ON_PHOTOS TRAIN "data.train=set data.val= data.size=8 "

#define BOTH(item, just_past, far_past) \
    for (const long *item = (const long[]){just_past, far_past, 0}; *item; item++)

bool can_cap(void);  /* a sanitizer reserves terabytes */
bool is_timed(void); /* as under `make scale`, which also tries more cases */
result capped(long mib, const char *command);
void accepted(const char *command); /* in 1 GiB */
/* Likewise, and within a second if it is timed. Returns all that it said. */
const char *refused(int status, const char *message, const char *command);

#endif

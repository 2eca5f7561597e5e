/* What `train` and `check-data` make of some data, on which they must agree. */
#ifndef TESTS_CENSUS_H
#define TESTS_CENSUS_H

#include "pictures.h"

#define ON_DATA "tiny.ini data.size=8 data.val= data.clip_readers= "

/* Each class with its samples in each split, as "a 3 1; b 2 1". `said` gets train's messages. */
const char *census(const char *options);
extern const char *said;

/* By `runner test`, with the model of the latest census. */
double samples_scored(const char *options);

void assert_refused(const char *message, const char *options);

/* Distinct pictures with these paths, set apart by `|`. */
void write_pictures(const char *paths);

#endif

/* Any number of values in bounded memory: when the points run out, neighbours merge. */
#ifndef REPORT_CURVE_H
#define REPORT_CURVE_H

#include <runner/hook.h>

#include <jansson.h>

enum { MAX_POINTS = 512 };

/* Both count from 1; the epoch is 0 in a run measured in iterations. */
typedef struct moment {
    double step, epoch;
} moment;

/* Only doubles, so that a row of points is a tensor. */
typedef struct point {
    double first_step;
    moment last;
    double count, sum, low, high;
} point;

typedef struct curve {
    char name[80];
    int64_t count;
    point points[MAX_POINTS];
} curve;

/* Leaves out a value that is not finite. */
void curve_add(curve *, moment, double value);
rn_status curve_keep(rn_hook *, curve *);
rn_status curve_restore(rn_hook *, curve *);
/* Rows of first step, last step, epoch, count, mean, low and high. */
json_t *curve_as_json(const curve *);

#endif

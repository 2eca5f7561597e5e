/* For tests of runner://auto.ini, with a small random network in place of a pretrained one. */
#ifndef TESTS_AUTO_H
#define TESTS_AUTO_H

#include "pictures.h"
#include "ranks.h"
#include "runs.h"

/* photos/{a,b,c} has 20 pictures each, and small.ini is the recipe with the weights in `net`. */
void enter_auto(void);

#endif

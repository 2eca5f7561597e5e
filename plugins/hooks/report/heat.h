/* Shows where the model found its answer to each mistake. */
#ifndef REPORT_HEAT_H
#define REPORT_HEAT_H

#include <runner/hook.h>

#include <jansson.h>

/* Gives the rows of show_mistakes a "heat" picture each, in their order, for about that many
 * seconds. A row goes without if it cannot be had, as for a clip or a model split over ranks. */
void add_heat_maps(rn_hook *, int32_t phase, json_t *mistakes, double seconds);
/* Likewise for a validation, with the weights of the model that has that "step" and any "file". */
void add_heat_maps_of(rn_hook *, const json_t *model, json_t *mistakes, double seconds);

#endif

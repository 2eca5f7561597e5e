/* The samples that the plugin of data.dataset finds at one path, as bytes. */
#ifndef VISION_SUPPLY_H
#define VISION_SUPPLY_H

#include "canvas.h"

#include <runner/dataset.h>

typedef struct supply {
    rn_dataset public;
    rn_live_instance *plugin;
    int64_t first;        /* the position of its first sample, as `predict` joins several */
    struct supply *older; /* the one that the job opened before */
} supply;

/* These are safe on any thread, and take a record's position. */

/* Puts the sample's file in canvas->file. */
rn_status supply_load(const supply *, int64_t position, canvas *);
/* The size of that file, which is not read; 0 if the plugin cannot give it. */
size_t supply_size(const supply *, int64_t position);

/* Closes it and all the older ones. */
void close_supplies(supply *newest);

#endif

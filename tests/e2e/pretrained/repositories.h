/* Tiny repositories with random weights, as timm and transformers would write them. */
#ifndef TESTS_REPOSITORIES_H
#define TESTS_REPOSITORIES_H

#include "support.h"

/* A sandbox with photos in set/{a,b,c}, a config job.ini that trains on them, and an empty cache
 * that nothing is downloaded into. */
void enter_offline(void);

/* Each writes the folder of its name, for pictures of 8 x 8. */
void write_vit(void);    /* has the classes cat, crane and crane */
void write_dinov2(void); /* has no head */
/* Of the architecture "pebble", which the pack in packs/stones adds to timm's. */
void write_pebble(int classes);

/* Lays the keys of `changes` over those of a JSON file. It is written with ' for ". */
void change_json(const char *path, const char *changes);
/* Puts a copy of a folder in the cache as hf://OWNER/NAME. */
void publish(const char *folder, const char *owner, const char *name);

/* The names, types and shapes of the tensors in a safetensors file. */
const char *tensors_in(const char *path);

#endif

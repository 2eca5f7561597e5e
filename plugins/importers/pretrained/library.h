/* How one library writes a repository's configs. What differs between its models is in families. */
#ifndef RUNNER_PRETRAINED_LIBRARY_H
#define RUNNER_PRETRAINED_LIBRARY_H

#include "family.h"
#include "repository.h"

/* A published model, in our terms. */
typedef struct published {
    const struct library *library;
    family family;
    json_t *config;    /* the keys of config.json that matter */
    json_t *data;      /* its preprocessing, as the keys of [data] */
    int64_t classes;   /* 0 if it has no head */
    json_t *labels;    /* their names, by number; NULL if it gives none */
    const char *shift; /* model.pretrained_shift, or NULL */
} published;

typedef struct library {
    const char *name;
    const char *architecture_key; /* in config.json, which tells the libraries apart */
    size_t file_count;            /* UP_TO_WEIGHTS or the like */
    /* Adds to the family's facts what follows from them; or NULL. */
    rn_status (*derive)(const family *);
    /* Fills in `data`, `classes` and `labels`, and may keep more of the config. */
    rn_status (*read)(call *, const repository *, const json_t *config, published *);
    /* The reverse: {file name: content}. */
    rn_status (*write)(call *, const published *, json_t *files);
} library;

extern const library timm_library, transformers_library;

/* preprocessing.c */

/* Both libraries give means and deviations for pixels that run from 0 to 1. */
enum { WHITE = 255 };

typedef struct preprocessing {
    int64_t channels, height, width;
    bool stretches, is_bicubic;
    double crop_ratio;
    const json_t *mean, *std; /* a number, or one for each channel */
    double unit;              /* what 1 in those is, in grey levels */
} preprocessing;

/* To and from the keys of [data]. The second gives `mean` and `std` with a unit of WHITE. */
rn_status put_preprocessing(const preprocessing *, json_t *data);
rn_status get_preprocessing(call *, const json_t *data, preprocessing *);

#endif

/* The model as a list of layers, made from a config's lines. */
#ifndef RUNNER_GRAPH_DEFINITION_H
#define RUNNER_GRAPH_DEFINITION_H

#include "phrase.h"

enum { MAX_LAYERS = 4096 };

/* A [block.NAME] section. */
typedef struct block_template {
    const char *name;
    words takes; /* a required one has no value */
    VECTOR(const rn_layer_line *) lines;
    bool is_used;
} block_template;

/* Consecutive layers: what PyTorch, and so the hook interface, calls a module. */
typedef struct layer_range {
    int first, last;
} layer_range;

typedef struct definition {
    pool *pool;
    rn_model *model; /* whose host binds options */
    const rn_model_spec *spec;
    layer *items;
    int count;
    int *by_name;                 /* the layers' positions, sorted by their names */
    VECTOR(layer_range) sections; /* the layers of each [model.SECTION] */

    /* While it is being read: */
    const rn_layer_line *line; /* the one in [model.SECTION] */
    int latest;                /* the layer that the next one reads unless told otherwise */
    int depth, end_of_blocks;
    VECTOR(block_template) templates;
    VECTOR(const layer_type *) plugin_types;
    size_t bytes_written; /* by the blocks */
} definition;

rn_status define(definition *);
/* Binds the options that count in multiples of a width. `width_of` is indexed from FROM_INPUT. */
rn_status settle_widths(definition *, layer *, const int64_t *width_of);
/* For a type that expands: adds a layer from text such as "conv out=8", with full names in it. */
rn_status append_layer(definition *, const layer *expanding, const char *name, const char *text);

/* names.c */
rn_status check_name(const definition *, const char *name);
/* Appends a layer whose name has been checked. */
rn_status enter_layer(definition *, const layer *);
rn_status find_range(const definition *, const char *name, layer_range *);
/* The layer that `from=NAME` means in that scope. */
rn_status find_source(const definition *, const scope *, const char *name, int *source);

/* blocks.c */
rn_status read_templates(definition *);
rn_status check_overrides_used(const definition *);
/* Adds the layers of a line, which may name a block or a layer type. */
rn_status add_line(definition *, const scope *, const rn_layer_line *);
/* Around the layers of one block, so that they get their `depth`. */
void begin_block(definition *);
void end_block(definition *);

/* definition.c */
rn_status define_layer(definition *, const char *name, const phrase *);

/* layers/from_plugin.c: gives NULL if there is no such plugin, and then the names that there are.
 */
rn_status find_plugin_type(definition *, const char *name, const layer_type **, rn_texts *known);

/* rates.c: model.freeze, model.lr_factors and model.layer_decay. */
struct settings;
rn_status set_rates(definition *, const struct settings *);

#endif

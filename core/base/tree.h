/* A config as it was written: sections of keys and text, in order, with where each came from. */
#ifndef RUNNER_TREE_H
#define RUNNER_TREE_H

#include "core/base/text.h"

enum {
    MAX_CONFIG_BYTES = 1 << 20,
    MAX_LINE_BYTES = 1 << 16,
    MAX_SECTIONS = 256,
    MAX_SECTION_KEYS = 2048,
    MAX_SECTION_NAME = 48,
};

typedef struct origin {
    const char *place;  /* "file:line", or the like */
    const char *folder; /* that relative paths start from */
    int overlay;        /* 0 for a default; higher for each file or override laid on top */
} origin;

typedef struct entry {
    const char *key, *text;
    origin origin;
} entry;

typedef struct section {
    const char *name;
    origin origin;
    VECTOR(entry) entries;
} section;

typedef VECTOR(section) tree;

/* Both return NULL if there is none, and accept that in turn. */
section *find_section(const tree *, const char *name);
entry *find_entry(const section *, const char *key);

/* Finds or adds. The pointer is good until the next section is added. */
rn_status open_section(pool *, tree *, const char *name, origin, section **);
/* Replaces the entry with the same key where it stands, or appends. */
rn_status put_entry(pool *, section *, entry);

/* Whether it is [model.NAME] or [block.NAME], whose keys are the names of layers. */
bool holds_layers(const char *section_name);
enum { LAYER_PREFIX_LENGTH = sizeof "model." - 1 };

/* Names ignore case, but for those of a model's parts, which are names in weight files too. */
void fold_names(char *section_name, char *key);

#endif

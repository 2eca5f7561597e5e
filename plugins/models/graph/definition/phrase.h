/* The text of a layer line, such as "conv out=2x kernel=3", cut into a type and words. */
#ifndef RUNNER_GRAPH_PHRASE_H
#define RUNNER_GRAPH_PHRASE_H

#include "../layer.h"

/* Stands for the first input of whichever layer or block a word is given to. */
enum { OWN_INPUT = -2 };
enum { MAX_WORDS = 64 };

/* A word remembers where it was written, since a block may hand it on to another. */
typedef struct word {
    const char *key, *value;
    /* Whose names each item of its list means; NULL outside any block. */
    const struct scope *scopes[MAX_INPUTS];
    int width_from;    /* the layer whose width `in` and `4x` refer to */
    bool is_from_ramp; /* it is rounded if the option takes a whole number */
} word;

typedef VECTOR(word) words;

typedef struct phrase {
    const char *type;
    words words;
    const char *section, *origin; /* for messages */
} phrase;

/* One use of a block. */
typedef struct scope {
    const char *block, *name; /* such as "mlp" and "blocks.3.mlp" */
    const struct scope *outer;
    int input; /* a layer, or FROM_INPUT */
    words arguments;
} scope;

/* Fills in the type and the words, with the scope's arguments in place of each $NAME. */
rn_status parse_phrase(pool *, const char *text, const scope *, phrase *);
void set_scope(word *, const scope *);
word *find_word(words, const char *key); /* or NULL */

/* Whether it is `in` or a multiple such as 4x, and if so, how many times the width that is. */
bool is_relative(const char *value, double *multiple);

#endif

/* The processes of a job. Unless noted, every rank must make each of these calls. */
#ifndef RUNNER_RANKS_H
#define RUNNER_RANKS_H

#include "core/config/config.h"

typedef struct ranks {
    rn_layout layout;
    rn_group host;
    int leader; /* prints and writes files: the first rank that has logits */
} ranks;

/* launch.c */
ranks one_rank(void);
/* How many processes a launcher says it started. Any rank may ask alone. */
int launched_ranks(void);
rn_status ranks_join(ranks *, pool *, rn_texts plugin_dirs);
/* This rank's part of the processors that it shares with others on its host. */
int share_of_processors(const ranks *);
/* The status of the whole job. If this rank has failed and the others go on, it ends them all. */
rn_status ranks_leave(const ranks *, rn_status, const listener *);

/* layout.c */
rn_status ranks_arrange(ranks *, config *);

/* agree.c: all get the status and the reason of the lowest rank that has failed. */
rn_status agree(const ranks *, rn_status);
/* Gives all the leader's text, or NULL. */
rn_status share_text(const ranks *, pool *, const char **text);

/* Joins the ranks' bytes, in their order. */
rn_status gather(const rn_group *, pool *, const void *mine, size_t size, bytes *all);

/* Adds up to 0 over all ranks if the stages of a pipeline agree on `value`, place by place. Any
 * rank may ask alone. */
int64_t stage_check(const ranks *, uint64_t value);

static inline bool leads(const ranks *self)
{
    return self->layout.world.rank == self->leader;
}

static inline bool is_model_spread(const ranks *self)
{
    return self->layout.stages > 1 || self->layout.grid_size > 1;
}

#endif

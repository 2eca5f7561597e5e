/* Writes a use of a [block.NAME] out as layers. docs/networks.md has the rules. */
#include "definition.h"

#include <math.h>
#include <stdlib.h>

/* Blocks that repeat blocks multiply, and lines that say `none` would never meet MAX_LAYERS. So
 * what they come to is limited too, and each line or argument counts for some bytes besides its
 * own. */
enum { MAX_NESTING = 16, MAX_WRITTEN_MIB = 2, OVERHEAD_BYTES = 32 };

static const char *const own_keys = "repeat, first, from";

static rn_status add_taken(pool *pool, block_template *block, char *item)
{
    char *equals = strchr(item, '=');

    if (equals)
        *equals = '\0';
    const word taken = {lowercase(trim(item)), equals ? trim(equals + 1) : NULL,
                        .width_from = OWN_INPUT};

    if (!*taken.key || taken.key[strspn(taken.key, "abcdefghijklmnopqrstuvwxyz0123456789_")] ||
        (taken.value && strpbrk(taken.value, "= \t")))
        return refuse("expected names and their defaults between commas, such as "
                      "`takes = out, stride=1`");
    if (position_in(own_keys, taken.key) >= 0 || find_word(block->takes, taken.key))
        return refuse("it has '%s' already", taken.key);
    if (block->takes.count == MAX_WORDS)
        return refuse("more than the limit of %d parameters", MAX_WORDS);
    APPEND(pool, block->takes, taken);
    return RN_OK;
}

static rn_status read_takes(pool *pool, block_template *block, const rn_layer_line *line)
{
    char *rest = pool_format(pool, "%s", line->text);

    NEED(rest);
    while (rest && *rest)
        TRY_IN(add_taken(pool, block, strsep(&rest, ",")), "%s: block.%s.takes", line->origin,
               line->section);
    return RN_OK;
}

static block_template *find_template(const definition *self, const char *name)
{
    EACH(block, self->templates)
        if (strcasecmp(block->name, name) == 0)
            return block;
    return NULL;
}

rn_status read_templates(definition *self)
{
    EACH(line, self->spec->blocks) {
        if (!self->templates.count || !same(LAST(self->templates).name, line->section)) {
            const block_template *twin = find_template(self, line->section);

            if (twin)
                return refuse("%s: [block.%s] differs from [block.%s] only in its letters' case",
                              line->origin, line->section, twin->name);
            APPEND(self->pool, self->templates, (block_template){.name = line->section});
        }
        if (strcasecmp(line->name, "takes") == 0)
            TRY(read_takes(self->pool, &LAST(self->templates), line));
        else
            APPEND(self->pool, LAST(self->templates).lines, line);
    }
    return RN_OK;
}

/* A file may hold blocks for several models, but an override that does nothing is a slip. */
rn_status check_overrides_used(const definition *self)
{
    name_list used = {0};

    EACH(block, self->templates)
        if (block->is_used)
            APPEND(self->pool, used, block->name);
    EACH(line, self->spec->blocks)
        if (same(line->origin, "command line") && !find_template(self, line->section)->is_used) {
            explain("%s: the model uses no block '%s'", line->origin, line->section);
            suggest(line->section, used.items, used.count);
            return RN_INVALID;
        }
    return RN_OK;
}

/* A line that names a block, and how often it repeats it. */
typedef struct use {
    block_template *block;
    const phrase *phrase;
    const scope *outer;
    const char *name;
    int64_t first, count;
    bool is_numbered;
} use;

static bool is_within(const scope *scope, const char *block)
{
    while (scope && strcasecmp(scope->block, block) != 0)
        scope = scope->outer;
    return scope;
}

static rn_status refuse_argument(pool *pool, const block_template *block, const char *key)
{
    name_list names = {0};

    EACH(taken, block->takes)
        APPEND(pool, names, taken->key);
    APPEND(pool, names, "repeat");
    explain("the block '%s' takes no '%s'", block->name, key);
    suggest(key, names.items, names.count);
    return RN_INVALID;
}

static rn_status check_arguments(pool *pool, const use *use)
{
    EACH(given, use->phrase->words)
        if (position_in(own_keys, given->key) < 0 && !find_word(use->block->takes, given->key))
            return refuse_argument(pool, use->block, given->key);
    EACH(taken, use->block->takes)
        if (!taken->value && !find_word(use->phrase->words, taken->key))
            return refuse("the block '%s' needs '%s'", use->block->name, taken->key);
    return RN_OK;
}

static rn_status read_count(const phrase *phrase, const char *key, int64_t *count)
{
    const word *word = find_word(phrase->words, key);
    char *end;

    if (!word)
        return RN_OK;
    *count = strtoll(word->value, &end, 10);
    return end != word->value && !*end && *count >= 0 && *count <= MAX_LAYERS
               ? RN_OK
               : refuse("%s: expected a whole number from 0 to %d, not '%s'", key, MAX_LAYERS,
                        word->value);
}

static rn_status read_use(pool *pool, use *use)
{
    int nesting = 0;

    for (const scope *scope = use->outer; scope; scope = scope->outer)
        nesting++;
    if (nesting == MAX_NESTING)
        return refuse("blocks are nested deeper than the limit of %d", MAX_NESTING);
    TRY(check_arguments(pool, use));
    TRY(read_count(use->phrase, "repeat", &use->count));
    TRY(read_count(use->phrase, "first", &use->first));
    use->is_numbered =
        find_word(use->phrase->words, "repeat") || find_word(use->phrase->words, "first");
    return RN_OK;
}

static bool is_number(const char *text, double *number)
{
    char *end;

    *number = strtod(text, &end);
    return end != text && !*end && isfinite(*number);
}

/* `0..0.1` runs evenly from the first repetition to the last. */
static rn_status follow_ramp(pool *pool, const use *use, int64_t repetition, word *argument)
{
    const char *dots = strstr(argument->value, "..");
    double from, to;

    if (!dots)
        return RN_OK;
    const char *start = pool_copy(pool, argument->value, (size_t)(dots - argument->value));

    NEED(start);
    if (!is_number(start, &from) || !is_number(dots + 2, &to))
        return refuse("%s: expected a ramp between two numbers, such as 0..0.1, not '%s'",
                      argument->key, argument->value);
    const double part = (double)repetition / (double)MAX(1, use->count - 1);

    argument->is_from_ramp = true;
    NEED(argument->value = pool_format(pool, "%.12g", from + (to - from) * part));
    return RN_OK;
}

static rn_status open_scope(definition *self, const use *use, int64_t repetition, scope *scope)
{
    *scope = (struct scope){use->block->name, use->name, use->outer, self->latest, {0}};
    if (use->is_numbered)
        NEED(scope->name =
                 pool_format(self->pool, "%s.%d", use->name, (int)(use->first + repetition)));
    EACH(taken, use->block->takes) {
        const word *given = find_word(use->phrase->words, taken->key);
        word argument = given ? *given : *taken;

        if (!given)
            set_scope(&argument, scope);
        if (argument.width_from == OWN_INPUT)
            argument.width_from = scope->input;
        TRY(follow_ramp(self->pool, use, repetition, &argument));
        APPEND(self->pool, scope->arguments, argument);
    }
    return RN_OK;
}

void begin_block(definition *self)
{
    self->depth += self->count > 0 && self->items[self->count - 1].depth == self->depth;
}

void end_block(definition *self)
{
    self->end_of_blocks = self->count;
}

static rn_status count_written(definition *self, const char *text, words words)
{
    self->bytes_written += OVERHEAD_BYTES + strlen(text);
    EACH(word, words)
        self->bytes_written += OVERHEAD_BYTES + strlen(word->value);
    return self->bytes_written <= MAX_WRITTEN_MIB << 20
               ? RN_OK
               : refuse("the blocks, once written out, are larger than the limit of %d MiB",
                        MAX_WRITTEN_MIB);
}

/* NOLINTNEXTLINE(misc-no-recursion): blocks nest at most MAX_NESTING deep. */
static rn_status add_repetitions(definition *self, use *use)
{
    const word *from = find_word(use->phrase->words, "from");
    const int previous = self->latest, had = self->count;

    use->block->is_used = true;
    TRY(read_use(self->pool, use));
    if (from)
        TRY(find_source(self, from->scopes[0], from->value, &self->latest));
    for (int64_t repetition = 0; repetition < use->count; repetition++) {
        const bool sets_depth = use->is_numbered || !use->outer;
        scope *scope = NEW(self->pool, 1, struct scope);

        NEED(scope);
        TRY(open_scope(self, use, repetition, scope));
        TRY(count_written(self, scope->name, scope->arguments));
        if (sets_depth)
            begin_block(self);
        EACH(line, use->block->lines)
            TRY(add_line(self, scope, *line));
        if (sets_depth)
            end_block(self);
    }
    self->latest = self->count > had ? self->latest : previous;
    return RN_OK;
}

/* A model with no classes ends before the layer that would score them. */
static bool is_left_out(const definition *self, const scope *scope, const phrase *phrase)
{
    const word *out = find_word(phrase->words, "out");

    return (strcasecmp(phrase->type, "none") == 0 && (scope || !phrase->words.count)) ||
           (!self->spec->classes && out && strcasecmp(out->value, "classes") == 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise. */
rn_status add_line(definition *self, const scope *scope, const rn_layer_line *line)
{
    pool *pool = self->pool;
    const char *name = scope ? pool_format(pool, "%s.%s", scope->name, line->name) : line->name;
    phrase phrase = {.origin = line->origin};

    NEED(name && (phrase.section = pool_format(pool, "%s.%s.%s", scope ? "block" : "model",
                                               line->section, line->name)));
    TRY(parse_phrase(pool, line->text, scope, &phrase));
    if (scope) {
        TRY(count_written(self, name, (words){0}));
        TRY(count_written(self, line->text, phrase.words));
    }
    if (is_left_out(self, scope, &phrase))
        return RN_OK;
    use use = {find_template(self, phrase.type), &phrase, scope, name, .count = 1};

    if (is_within(scope, phrase.type) && !find_layer_type(phrase.type))
        return refuse("%s: the block '%s' cannot use itself", line->origin, phrase.type);
    /* Within a block, its own name means the layer type, so [block.attention] can use `attention`.
     */
    if (!use.block || is_within(scope, phrase.type))
        return define_layer(self, name, &phrase);
    TRY_IN(add_repetitions(self, &use), "%s: %s", line->origin, name);
    return RN_OK;
}

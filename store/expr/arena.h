/* Memory for the text that expressions compute. It is all given back at once. */
#ifndef EXPR_ARENA_H
#define EXPR_ARENA_H

#include "base/slice.h"

/* Start one as {0}. */
struct expr_arena {
    struct expr_chunk *chunks; /* the newest first */
    char *free;
    size_t room;
    size_t size; /* of all the chunks */
    size_t limit;
    bool is_full; /* it refused to go past the limit */
    bool failed;  /* or memory ran out */
};

char *expr_arena_grow(struct expr_arena *arena, size_t size);

/* NULL if it is full or has failed. */
static inline char *expr_arena_take(struct expr_arena *arena, size_t size)
{
    if (size >= arena->room)
        return expr_arena_grow(arena, size);
    arena->room -= size;
    arena->free += size;
    return arena->free - size;
}

void expr_arena_reset(struct expr_arena *arena, size_t limit);
void expr_arena_release(struct expr_arena *arena);

#endif

#include "expr/arena.h"

#include "base/memory.h"

enum {
    CHUNK_SIZE = 32 << 10
};

struct expr_chunk {
    struct expr_chunk *next;
    size_t size;
    char bytes[];
};

char *expr_arena_grow(struct expr_arena *arena, size_t size)
{
    const size_t wanted = max(size, CHUNK_SIZE);

    if (wanted > arena->limit - min(arena->size, arena->limit)) {
        arena->is_full = true;
        return NULL;
    }

    struct expr_chunk *chunk = memory_new(sizeof *chunk + wanted);
    if (!chunk) {
        arena->failed = true;
        return NULL;
    }
    *chunk = (struct expr_chunk){arena->chunks, wanted};
    arena->chunks = chunk;
    arena->size += wanted;
    arena->free = chunk->bytes + size;
    arena->room = wanted - size;
    return chunk->bytes;
}

void expr_arena_reset(struct expr_arena *arena, size_t limit)
{
    struct expr_chunk *kept = arena->chunks;

    if (kept && kept->size == CHUNK_SIZE)
        arena->chunks = kept->next;
    else
        kept = NULL;
    expr_arena_release(arena);
    *arena = (struct expr_arena){.limit = limit};
    if (kept) {
        kept->next = NULL;
        *arena = (struct expr_arena){kept, kept->bytes, CHUNK_SIZE, CHUNK_SIZE, limit};
    }
}

void expr_arena_release(struct expr_arena *arena)
{
    while (arena->chunks) {
        struct expr_chunk *chunk = arena->chunks;

        arena->chunks = chunk->next;
        memory_free(chunk);
    }
}

#include "format/csv/chunker.h"

#include "format/csv/masks.h"

/* The masks of the previous block. */
struct earlier {
    uint64_t quoted;
    uint64_t returns;
    uint64_t ends;
    uint64_t escapes;
};

static inline bool is_special(const struct csv_syntax *syntax, char byte)
{
    return byte == syntax->quote || byte == syntax->delimiter || csv_is_line_end(byte);
}

/* Inlined once for each instruction set, so that the call to `find` is inlined too. */
static ALWAYS_INLINE struct csv_cursor
find_end_with(byte_finder *find, const struct csv_syntax *syntax, struct slice text)
{
    struct earlier earlier = {0};
    struct csv_cursor whole = {0};
    struct csv_cursor latest = {0};
    uint64_t lines = 0;

    for (size_t at = 0; at + BLOCK_SIZE <= text.size; at += BLOCK_SIZE) {
        const char *block = text.data + at;
        uint64_t quotes = find(block, syntax->quote);
        uint64_t returns = find(block, '\r');
        uint64_t feeds = find(block, '\n');
        uint64_t ends = returns | feeds;
        uint64_t escapes = syntax->escape ? find(block, syntax->escape) : 0;
        uint64_t quoted = 0 - (earlier.quoted >> (BLOCK_SIZE - 1));

        if (quotes | escapes | earlier.escapes) {
            uint64_t specials = quotes | ends | find(block, syntax->delimiter);
            uint64_t earlier_special = at == 0 || is_special(syntax, block[-1]) ? UINT64_MAX : 0;

            quoted = quoted_mask(quotes, quoted);
            /* Stop at a quote in an unquoted field or an escaped special: counting fails there. */
            if ((quotes & quoted & ~following(specials, earlier_special)) |
                ((specials | escapes) & following(escapes, earlier.escapes)))
                break;
        }

        uint64_t counted = returns | (feeds & ~following(returns, earlier.returns));
        uint64_t starts = following(ends & ~quoted, earlier.ends) & ~ends;
        if (starts) {
            whole = latest;
            latest = (struct csv_cursor){at + (size_t)__builtin_ctzll(starts),
                                         lines + count_before_first(counted, starts)};
        }
        lines += (uint64_t)__builtin_popcountll(counted);
        earlier = (struct earlier){quoted, returns, ends & ~quoted, escapes};
    }
    return whole;
}

#ifdef AVX2_FUNCTION
AVX2_FUNCTION static struct csv_cursor find_end_with_avx2(const struct csv_syntax *syntax,
                                                          struct slice text)
{
    return find_end_with(find_with_avx2, syntax, text);
}
#endif

struct csv_cursor csv_find_chunk_end(const struct csv_syntax *syntax, struct slice text)
{
    /* One byte of a long delimiter does not show that a field starts, so none is looked for. */
    const struct csv_syntax no_delimiter = {0, syntax->quote, syntax->escape};

    if (syntax->rest_size)
        syntax = &no_delimiter;

#ifdef AVX2_FUNCTION
    if (cpu_level() == CPU_AVX2)
        return find_end_with_avx2(syntax, text);
#endif
    return find_end_with(find_portably, syntax, text);
}

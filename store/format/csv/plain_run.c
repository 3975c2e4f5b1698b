#include "format/csv/plain_run.h"

#include "format/csv/masks.h"

/*
 * Appends the offset after each byte in `mask` to `list`. It always writes `group` entries at a
 * time, even past the last, because a loop that stopped exactly would be mispredicted.
 */
static ALWAYS_INLINE uint16_t *list_offsets(uint16_t *list, size_t at, uint64_t mask,
                                            unsigned group)
{
    uint16_t *end = list + __builtin_popcountll(mask);

    do {
#pragma GCC unroll 8
        for (unsigned i = 0; i < group; i++) {
            *list++ = (uint16_t)(at + 1 + (unsigned)(mask ? __builtin_ctzll(mask) : BLOCK_SIZE));
            mask &= mask - 1;
        }
    } while (mask);
    return end;
}

static size_t first_return_size(struct slice text)
{
    const char *feed = memchr(text.data, '\n', text.size);

    return feed && feed != text.data && feed[-1] == '\r';
}

/* Inlined once for each instruction set, so that the call to `find` is inlined too. */
static ALWAYS_INLINE void fill_with(byte_finder *find, struct plain_run *run,
                                    const struct csv_syntax *given, struct slice text)
{
    const struct csv_syntax syntax = *given;
    const bool is_standard = syntax.delimiter == ',' && syntax.quote == '"' && !syntax.escape;
    const size_t size = syntax.spaced || syntax.rest_size ? 0 : min(text.size, PLAIN_RUN_BYTES);
    const bool has_returns = first_return_size((struct slice){text.data, size});
    const size_t most = min(run->rows, PLAIN_RUN_ROWS);
    uint16_t line_starts[PLAIN_RUN_ROWS + 2 * BLOCK_SIZE];
    uint16_t *line = line_starts;
    uint16_t *field = run->starts + 1;
    uint64_t earlier_returns = 0;
    uint64_t irregular = 0;

    for (size_t at = 0; !irregular && at + BLOCK_SIZE <= size &&
                        field < run->starts + PLAIN_RUN_FIELDS && line < line_starts + most;
         at += BLOCK_SIZE) {
        const char *block = text.data + at;
        uint64_t returns = find(block, '\r');
        uint64_t feeds = find(block, '\n');

        irregular = find(block, '"') |
                    (has_returns ? following(returns, earlier_returns) ^ feeds : returns);
        if (!is_standard)
            irregular |= find(block, syntax.quote) | find(block, syntax.escape) |
                         (syntax.delimiter == ',' ? 0 : find(block, ','));
        earlier_returns = returns;
        field = list_offsets(field, at, feeds | find(block, syntax.delimiter), 8);
        line = list_offsets(line, at, before_first(feeds, irregular), 1);
    }

    size_t lines = min((size_t)(line - line_starts), most);
    const uint16_t *row_end = run->starts;
    size_t rows = 0;
    for (; rows < lines && (size_t)(field - row_end) > run->width; rows++) {
        row_end += run->width;
        if (*row_end != line_starts[rows])
            break;
    }
    run->text = text.data;
    run->rows = rows;
    run->return_size = has_returns;
    run->starts[0] = 0;
}

#ifdef AVX2_FUNCTION
AVX2_FUNCTION static void fill_with_avx2(struct plain_run *run, const struct csv_syntax *syntax,
                                         struct slice text)
{
    fill_with(find_with_avx2, run, syntax, text);
}
#endif

void plain_run_fill(struct plain_run *run, const struct csv_syntax *syntax, struct slice text)
{
#ifdef AVX2_FUNCTION
    if (cpu_level() == CPU_AVX2) {
        fill_with_avx2(run, syntax, text);
        return;
    }
#endif
    fill_with(find_portably, run, syntax, text);
}

#include "format/csv/scanner.h"

#include "format/csv/masks.h"
#include "format/csv/writer.h"

/* Copies `*value` to `values` with its quotes undoubled, and repoints it. False on a lone quote. */
static bool undouble(struct slice *value, char quote, struct buffer *values)
{
    char *start = values->data + values->size;
    char *end = start;
    struct slice rest = *value;

    for (const char *found; (found = memchr(rest.data, quote, rest.size));) {
        size_t size = (size_t)(found - rest.data) + 1;

        if (size == rest.size || found[1] != quote)
            return false;
        end = slice_put(end, (struct slice){rest.data, size});
        rest = slice_after(rest, size + 1);
    }
    *value = (struct slice){start, (size_t)(slice_put(end, rest) - start)};
    values->size += value->size;
    return true;
}

static bool is_enclosed(struct slice field, char quote)
{
    return field.size >= 2 && field.data[0] == quote && field.data[field.size - 1] == quote;
}

/* Unquotes the fields. False unless every quote encloses a field or is doubled inside one. */
static bool unquote(struct csv_fields *fields, char quote, size_t quotes, struct csv_scan *scan)
{
    fields->values.size = 0;
    if (!buffer_reserve(&fields->values, scan->size))
        return false;

    for (struct slice *field = fields->items, *end = field + fields->count; field != end; field++) {
        if (!is_enclosed(*field, quote))
            continue;

        const struct slice inside = *field = (struct slice){field->data + 1, field->size - 2};
        bool needs_quotes = csv_needs_quotes(inside);
        if ((needs_quotes || quote != '"') && memchr(inside.data, quote, inside.size) &&
            !undouble(field, quote, &fields->values))
            return false;
        quotes -= 2 + 2 * (inside.size - field->size);
        scan->enclosed++;
        scan->protected += needs_quotes;
    }
    return quotes == 0;
}

/* Empties the fields that are just \N. False if the record has any other escape. */
static bool empty_nulls(struct csv_fields *fields, char escape, size_t escapes)
{
    for (size_t i = 0; i < fields->count; i++) {
        struct slice *field = &fields->items[i];

        if (field->size == 2 && field->data[0] == escape && field->data[1] == 'N') {
            field->size = 0;
            escapes--;
        }
    }
    return escapes == 0;
}

static void drop_spaces(struct csv_fields *fields)
{
    for (size_t i = 1; i < fields->count; i++) {
        if (fields->items[i].size && fields->items[i].data[0] == ' ')
            fields->items[i] = slice_after(fields->items[i], 1);
    }
}

/* Inlined into each scanner, so that `find` is too. */
static ALWAYS_INLINE bool scan_with(byte_finder *find, struct csv_fields *fields,
                                    const struct csv_syntax *given, struct slice text,
                                    struct csv_scan *scan)
{
    /* With a local copy, the compiler knows that storing a field cannot change the syntax. */
    const struct csv_syntax syntax = *given;
    struct slice *item = fields->items;
    const char *field = text.data;
    uint64_t inner_lines = 0;
    size_t quote_count = 0;
    size_t escape_count = 0;
    uint64_t carry = 0;
    uint64_t ends = 0;
    size_t at = 0;

    for (; !ends; at += BLOCK_SIZE) {
        if (at >= text.size || (size_t)(item - fields->items) + CSV_FIELDS_SPARE > fields->capacity)
            return false;

        const char *block = text.data + at;
        uint64_t quotes = find(block, syntax.quote);
        uint64_t separators = find(block, syntax.delimiter);

        ends = find(block, '\n') | find(block, '\r');
        if (quotes | carry) {
            uint64_t quoted = quoted_mask(quotes, carry);
            uint64_t quoted_ends = ends & quoted;

            ends &= ~quoted;
            separators &= ~quoted;
            for (uint64_t rest = before_first(quoted_ends, ends); rest; rest &= rest - 1) {
                const char *end = block + __builtin_ctzll(rest);

                inner_lines += *end == '\r' || end[-1] != '\r';
            }
            quote_count += count_before_first(quotes, ends);
            carry = 0 - (quoted >> (BLOCK_SIZE - 1));
        }
        if (syntax.escape)
            escape_count += count_before_first(find(block, syntax.escape), ends);

        for (separators = before_first(separators, ends); separators;
             separators &= separators - 1) {
            const char *separator = block + __builtin_ctzll(separators);

            if (syntax.rest_size &&
                (separator < field ||
                 memcmp(separator + 1, given->delimiter_rest, syntax.rest_size) != 0))
                continue;
            *item++ = (struct slice){field, (size_t)(separator - field)};
            field = separator + 1 + syntax.rest_size;
        }
    }

    size_t size = at - BLOCK_SIZE + (size_t)__builtin_ctzll(ends);
    *item++ = (struct slice){field, (size_t)(text.data + size - field)};
    fields->count = (size_t)(item - fields->items);
    *scan = (struct csv_scan){size, escape_count > 0, inner_lines};
    if (size >= text.size || fields->count > COLUMNS_MAX)
        return false;
    if (syntax.spaced)
        drop_spaces(fields);
    return (escape_count == 0 || empty_nulls(fields, syntax.escape, escape_count)) &&
           (quote_count == 0 || unquote(fields, syntax.quote, quote_count, scan));
}

static bool scan_portably(struct csv_fields *fields, const struct csv_syntax *syntax,
                          struct slice text, struct csv_scan *scan)
{
    return scan_with(find_portably, fields, syntax, text, scan);
}

#ifdef AVX2_FUNCTION
AVX2_FUNCTION static bool scan_with_avx2(struct csv_fields *fields, const struct csv_syntax *syntax,
                                         struct slice text, struct csv_scan *scan)
{
    return scan_with(find_with_avx2, fields, syntax, text, scan);
}
#endif

static bool scan_nothing(struct csv_fields *fields, const struct csv_syntax *syntax,
                         struct slice text, struct csv_scan *scan)
{
    (void)fields;
    (void)syntax;
    (void)text;
    (void)scan;
    return false;
}

csv_scanner *csv_scanner_for(enum cpu_level speed)
{
#ifdef AVX2_FUNCTION
    if (speed == CPU_AVX2)
        return scan_with_avx2;
#endif
    return speed == CPU_GENERAL ? scan_nothing : scan_portably;
}

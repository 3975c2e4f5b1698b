#include "format/csv/syntax.h"

struct csv_syntax csv_syntax_of(const struct read_options *options, char delimiter, bool spaced)
{
    struct dialect dialect = {.delimiter = delimiter, .spaced = spaced};

    if (delimiter == options->delimiter)
        memcpy(dialect.delimiter_rest, options->delimiter_rest, DELIMITER_SIZE_MAX);
    return csv_syntax_of_dialect(options, &dialect);
}

struct csv_syntax csv_syntax_of_dialect(const struct read_options *options,
                                        const struct dialect *dialect)
{
    struct csv_syntax syntax = {
        .delimiter = dialect->delimiter,
        .quote = options->quote,
        .escape = options->escape,
        .spaced = dialect->spaced,
        .escapes_controls = dialect->delimiter == '\t' || options->format == FORMAT_XLSX,
        .rest_size = (uint8_t)strnlen(dialect->delimiter_rest, DELIMITER_SIZE_MAX - 1),
    };

    memcpy(syntax.delimiter_rest, dialect->delimiter_rest, syntax.rest_size);
    /* A quote that escapes itself is the doubling that is always understood. */
    if (syntax.escape == syntax.quote)
        syntax.escape = 0;
    return syntax;
}

size_t csv_count_delimiters(const struct csv_syntax *syntax, struct slice text)
{
    size_t count = 0;

    while (text.size) {
        const bool found = csv_starts_with_delimiter(syntax, text);

        count += found;
        text = slice_after(text, found ? 1 + syntax->rest_size : 1);
    }
    return count;
}

void csv_add_delimiter(const struct csv_syntax *syntax, struct buffer *out)
{
    buffer_add_char(out, syntax->delimiter);
    buffer_add(out, syntax->delimiter_rest, syntax->rest_size);
}

static enum csv_role step_in_field(struct csv_lexer *lexer, const struct csv_syntax *syntax,
                                   char byte)
{
    if (byte != syntax->escape || !byte)
        return CSV_ROLE_STANDARD;
    lexer->after_escape = true;
    return CSV_ROLE_ESCAPE;
}

/* For a byte that is neither quoted, escaped, a separator nor a line end. */
static enum csv_role step_outside_quotes(struct csv_lexer *lexer, const struct csv_syntax *syntax,
                                         char byte)
{
    if (lexer->state == CSV_AFTER_SEPARATOR) {
        lexer->state = CSV_AT_FIELD;
        if (byte == ' ' && syntax->spaced)
            return CSV_ROLE_PADDING;
        lexer->tight = true;
    }
    if (byte && byte == syntax->quote &&
        (lexer->state == CSV_AT_FIELD || lexer->state == CSV_AFTER_QUOTE)) {
        lexer->state = CSV_IN_QUOTES;
        return CSV_ROLE_STANDARD;
    }
    if (lexer->state == CSV_AFTER_QUOTE || lexer->state == CSV_AFTER_FIELD) {
        lexer->state = CSV_AFTER_FIELD;
        return byte == ' ' || byte == '\t' ? CSV_ROLE_PADDING : CSV_ROLE_STRAY;
    }
    lexer->state = CSV_IN_BARE_FIELD;
    return step_in_field(lexer, syntax, byte);
}

enum csv_role csv_lexer_step(struct csv_lexer *lexer, const struct csv_syntax *syntax,
                             struct slice text)
{
    const char byte = text.data[0];
    bool escaped = lexer->after_escape || (lexer->after_escaped_return && byte == '\n');

    if (lexer->delimiter_left) {
        lexer->delimiter_left--;
        return CSV_ROLE_DELIMITER_REST;
    }
    lexer->after_escape = false;
    lexer->after_escaped_return = escaped && byte == '\r';
    if (escaped)
        return CSV_ROLE_ESCAPED;

    if (lexer->state == CSV_IN_QUOTES) {
        if (byte == syntax->quote)
            lexer->state = CSV_AFTER_QUOTE;
        return step_in_field(lexer, syntax, byte);
    }
    if (csv_is_line_end(byte))
        return CSV_ROLE_LINE_END;
    if (csv_starts_with_delimiter(syntax, text)) {
        lexer->delimiter_left = syntax->rest_size;
        lexer->state = CSV_AFTER_SEPARATOR;
        return CSV_ROLE_SEPARATOR;
    }
    return step_outside_quotes(lexer, syntax, byte);
}

/* The next byte, from `at` on, that could change the lexer's state. */
static size_t skip_text(const struct csv_lexer *lexer, const struct csv_syntax *syntax,
                        struct slice text, size_t at)
{
    if (lexer->after_escape || lexer->after_escaped_return)
        return at;
    if (lexer->state == CSV_IN_QUOTES) {
        while (at < text.size && text.data[at] != syntax->quote && text.data[at] != syntax->escape)
            at++;
    } else if (lexer->state == CSV_IN_BARE_FIELD) {
        while (at < text.size && text.data[at] != syntax->delimiter &&
               text.data[at] != syntax->escape && !csv_is_line_end(text.data[at]))
            at++;
    }
    return at;
}

static bool may_start_delimiter(const struct csv_syntax *syntax, struct slice text)
{
    return text.size <= syntax->rest_size && text.data[0] == syntax->delimiter &&
           memcmp(text.data + 1, syntax->delimiter_rest, text.size - 1) == 0;
}

bool csv_frame_extend(struct csv_frame *frame, const struct csv_syntax *syntax, struct slice text,
                      size_t limit, bool may_grow)
{
    const struct slice allowed = {text.data, min(text.size, limit)};

    frame->irregular |= syntax->rest_size != 0;
    for (;; frame->size++) {
        frame->size = skip_text(&frame->lexer, syntax, allowed, frame->size);

        const struct slice rest = slice_after(text, frame->size);
        if (frame->size == allowed.size || (may_grow && may_start_delimiter(syntax, rest)))
            return false;

        enum csv_role role = csv_lexer_step(&frame->lexer, syntax, rest);
        if (role == CSV_ROLE_LINE_END)
            return true;
        if (role == CSV_ROLE_SEPARATOR) {
            frame->separators++;
            frame->field_start = frame->size + 1 + syntax->rest_size;
        } else if (role != CSV_ROLE_STANDARD) {
            frame->irregular = true;
        }
        if (role == CSV_ROLE_STRAY && !frame->bad_quote_field)
            frame->bad_quote_field = frame->separators + 1;
    }
}

size_t csv_line_size(struct slice text)
{
    size_t size = 0;

    while (size < text.size && !csv_is_line_end(text.data[size]))
        size++;
    return size;
}

uint64_t csv_count_line_ends(struct slice text)
{
    uint64_t count = 0;
    char before = 0;

    for (size_t i = 0; i < text.size; i++) {
        count += text.data[i] == '\r' || (text.data[i] == '\n' && before != '\r');
        before = text.data[i];
    }
    return count;
}

size_t csv_count_byte(struct slice text, char byte)
{
    size_t count = 0;

    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == byte;
    return count;
}

bool csv_is_blank(struct slice line, const struct csv_syntax *syntax)
{
    while (line.size) {
        if (csv_starts_with_delimiter(syntax, line))
            line = slice_after(line, 1 + syntax->rest_size);
        else if (line.data[0] == ' ' || line.data[0] == '\t')
            line = slice_after(line, 1);
        else
            return false;
    }
    return true;
}

char csv_announced_delimiter(struct slice line)
{
    const struct slice prefix = slice_of("sep=");

    if (line.size > 2 && line.data[0] == '"' && line.data[line.size - 1] == '"')
        line = (struct slice){line.data + 1, line.size - 2};
    if (line.size <= prefix.size ||
        !slice_equal_any_case((struct slice){line.data, prefix.size}, prefix))
        return 0;

    char delimiter = line.data[prefix.size];
    if (!strchr(CSV_DELIMITERS ":^~!#@ ", delimiter) ||
        !csv_is_blank(slice_after(line, prefix.size), &(struct csv_syntax){delimiter}))
        return 0;
    return delimiter;
}

bool csv_is_type_line(struct slice line)
{
    return slice_starts_with(line, "#TYPE ");
}

#include "format/csv/syntax.h"

struct csv_syntax csv_syntax_of(const struct read_options *options, char delimiter, bool spaced)
{
    struct csv_syntax syntax = {delimiter, options->quote, options->escape, spaced};

    /* A quote that escapes itself is the doubling that is always understood. */
    if (syntax.escape == syntax.quote)
        syntax.escape = 0;
    return syntax;
}

static enum csv_role step_in_field(struct csv_lexer *lexer, const struct csv_syntax *syntax,
                                   char byte)
{
    if (byte != syntax->escape)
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
    if (byte == syntax->quote &&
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

enum csv_role csv_lexer_step(struct csv_lexer *lexer, const struct csv_syntax *syntax, char byte)
{
    bool escaped = lexer->after_escape || (lexer->after_escaped_return && byte == '\n');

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
    if (byte == syntax->delimiter) {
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

bool csv_frame_extend(struct csv_frame *frame, const struct csv_syntax *syntax, struct slice text)
{
    for (;; frame->size++) {
        frame->size = skip_text(&frame->lexer, syntax, text, frame->size);
        if (frame->size == text.size)
            return false;

        enum csv_role role = csv_lexer_step(&frame->lexer, syntax, text.data[frame->size]);
        if (role == CSV_ROLE_LINE_END)
            return true;
        if (role == CSV_ROLE_SEPARATOR) {
            frame->separators++;
            frame->field_start = frame->size + 1;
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

bool csv_is_blank(struct slice line, char delimiter)
{
    for (size_t i = 0; i < line.size; i++) {
        if (line.data[i] != delimiter && line.data[i] != ' ' && line.data[i] != '\t')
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
        !csv_is_blank(slice_after(line, prefix.size), delimiter))
        return 0;
    return delimiter;
}

bool csv_is_type_line(struct slice line)
{
    return slice_starts_with(line, "#TYPE ");
}

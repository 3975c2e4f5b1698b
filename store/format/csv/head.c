#include "format/csv/head.h"

#include "format/csv/syntax.h"

static bool is_special(const struct csv_syntax *syntax, char byte)
{
    return byte == syntax->delimiter || byte == syntax->quote || csv_is_line_end(byte);
}

/* Any byte that detection might take for the delimiter calls for quotes too. */
static bool needs_quotes(const struct csv_syntax *syntax, struct slice name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (is_special(syntax, name.data[i]) || strchr(CSV_DELIMITERS, name.data[i]))
            return true;
    }
    return csv_is_type_line(name);
}

static void add_name(const struct csv_syntax *syntax, struct slice name, struct buffer *out)
{
    bool quoted = syntax->quote && needs_quotes(syntax, name);

    if (quoted)
        buffer_add_char(out, syntax->quote);
    for (size_t i = 0; i < name.size; i++) {
        char byte = name.data[i];

        if (quoted && byte == syntax->quote)
            buffer_add_char(out, syntax->quote);
        else if (syntax->escape &&
                 (byte == syntax->escape || (!quoted && is_special(syntax, byte))))
            buffer_add_char(out, syntax->escape);
        buffer_add_char(out, byte);
    }
    if (quoted)
        buffer_add_char(out, syntax->quote);
}

static void add_header(const struct dialect *dialect, const struct read_options *options,
                       struct buffer *out)
{
    struct csv_syntax syntax = csv_syntax_of_dialect(options, dialect);
    size_t count = dialect->name_count + dialect->spare_column;
    bool detectable = dialect->delimiter == ',' ||
                      (count > 1 && strchr(CSV_DELIMITERS, dialect->delimiter) != NULL);

    if (!options->delimiter && !detectable && !syntax.rest_size)
        buffer_printf(out, "sep=%c\n", dialect->delimiter);
    if (!options->header)
        return;
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            csv_add_delimiter(&syntax, out);
        if (i > 0 && dialect->spaced)
            buffer_add_char(out, ' ');
        if (i < dialect->name_count)
            add_name(&syntax, dialect->names[i], out);
    }
    buffer_add_char(out, '\n');
}

int csv_add_head(const struct dialect *dialect, const struct read_options *options,
                 struct buffer *out)
{
    struct buffer head = {0};

    if (encoding_needs_bom(dialect->encoding, options->encoding))
        buffer_add_string(&head, UTF8_BOM);
    buffer_add_repeated(&head, '\n', options->skip_lines);
    if (dialect->name_count)
        add_header(dialect, options, &head);

    int error = buffer_status(&head);
    if (!error)
        error = dialect_add_text(dialect, buffer_slice(&head), out);
    buffer_release(&head);
    return error;
}

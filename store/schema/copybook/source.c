/*
 * In fixed form a line has a sequence number in columns 1 to 6, an indicator in column 7, code up
 * to column 72, and then up to eight columns that name the program. Free form is all code.
 */
#include "schema/copybook/source.h"

#include "value/digits.h"

enum {
    INDICATOR = 6,
    CODE_END = 72,
    LINE_END = 80,
};

static bool is_space(char character)
{
    return character && strchr(" \t\r\n\f\x1A", character);
}

/* A picture such as $$$,$$9.99 has $$ in it too, so the copybook ends only at a $$ that is no part
 * of one. */
static const char *find_closing_quote(struct slice text)
{
    bool word_has_dollar = false;

    for (size_t i = 0; i < text.size; i++) {
        const struct slice rest = slice_after(text, i);

        if (!word_has_dollar && slice_starts_with(rest, "$$") &&
            (rest.size == 2 || is_space(rest.data[2]) || rest.data[2] == ';'))
            return rest.data;
        word_has_dollar = !is_space(rest.data[0]) && (word_has_dollar || rest.data[0] == '$');
    }
    return NULL;
}

void copybook_take(struct parser *parser)
{
    const char *text_end = parser->text.data + parser->text.size;
    struct slice inner = parser->token.inner;

    if (parser->token.kind != TOKEN_STRING || parser->token.quote) {
        parser_expected(parser, "the copybook between $$ and $$");
        return;
    }
    if (slice_starts_with(parser->token.source, "$$")) {
        const char *end =
            find_closing_quote((struct slice){inner.data, (size_t)(text_end - inner.data)});

        if (end) {
            inner.size = (size_t)(end - inner.data);
            parser->lexer.rest = (struct slice){end + 2, (size_t)(text_end - end - 2)};
        }
    }
    parser->copybook = inner;
    parser_advance(parser);
}

static struct slice take_line(struct slice *lines)
{
    struct slice line = {lines->data, 0};

    while (line.size < lines->size && line.data[line.size] != '\n' && line.data[line.size] != '\r')
        line.size++;
    *lines = slice_after(*lines, min(line.size + 1, lines->size));
    while (line.size && is_space(line.data[line.size - 1]))
        line.size--;
    return line;
}

static bool is_comment(struct slice code)
{
    code = slice_trim(code);
    return slice_starts_with(code, "*") || slice_starts_with(code, ">>") ||
           slice_starts_with(code, "$SET");
}

/* A level number where the sequence number would be shows free form. */
static bool is_in_fixed_form(struct slice lines)
{
    while (lines.size) {
        const struct slice line = take_line(&lines);
        const struct slice code = slice_trim(line);
        const size_t digits = digits_count(code);

        if (is_comment(line) || code.data - line.data > INDICATOR)
            continue;
        if ((digits && digits <= 2 && (digits == code.size || is_space(code.data[digits]))) ||
            (line.size > INDICATOR && !strchr(" */-Dd", line.data[INDICATOR])) ||
            (code.size && memchr(line.data, '\t', min(line.size, INDICATOR))))
            return false;
    }
    return true;
}

static struct slice code_of(const struct cobol_source *source, struct slice line)
{
    if (!source->is_fixed_form || is_comment(line))
        return is_comment(line) ? slice_of("") : line;
    if (line.size <= INDICATOR || !strchr(" -", line.data[INDICATOR]))
        return slice_of("");

    /* Code that is only indented as in fixed form may be longer. It then ends with its period. */
    const bool is_continuation = line.data[INDICATOR] == '-';
    if (line.size <= LINE_END && line.data[line.size - 1] != '.')
        line.size = min(line.size, CODE_END);
    line = slice_trim(slice_after(line, INDICATOR + 1));
    if (is_continuation && line.size && line.data[0] != '"' && line.data[0] != '\'')
        parser_refuse(source->parser, line.data,
                      "only a literal can be continued; put this word on one line");
    return is_comment(line) ? slice_of("") : line;
}

/* A literal that is not closed goes on in the next line, where it has a new opening quote. */
static size_t word_size(struct slice line)
{
    char quote = 0;
    size_t size = 0;

    for (; size < line.size; size++) {
        const char character = line.data[size];
        const bool is_last = size + 1 == line.size || is_space(line.data[size + 1]);

        if (quote || character == '"' || character == '\'')
            quote = (char)(!quote ? character : character == quote ? 0 : quote);
        else if (is_space(character) || (is_last && size && strchr(".,;", character)))
            break;
    }
    return size;
}

struct slice cobol_advance(struct cobol_source *source)
{
    const struct slice taken = source->word;

    do {
        while (source->line.size && is_space(source->line.data[0]))
            source->line = slice_after(source->line, 1);
        if (source->parser->status || (!source->line.size && !source->lines.size)) {
            source->word = (struct slice){taken.data + taken.size, 0};
            return taken;
        }
        if (!source->line.size || slice_starts_with(source->line, "*>"))
            source->line = code_of(source, take_line(&source->lines));
        source->word = (struct slice){source->line.data, word_size(source->line)};
        source->line = slice_after(source->line, source->word.size);
    } while (!source->word.size || cobol_at(source, ",|;|EJECT|SKIP1|SKIP2|SKIP3"));
    return taken;
}

void cobol_source_init(struct cobol_source *source, struct parser *parser)
{
    *source = (struct cobol_source){
        .parser = parser,
        .is_fixed_form = is_in_fixed_form(parser->copybook),
        .lines = parser->copybook,
        .line = slice_of(""),
        .word = {parser->copybook.data, 0},
    };
    cobol_advance(source);
}

bool cobol_at(const struct cobol_source *source, const char *words)
{
    for (struct slice list = slice_of(words); list.size;)
        if (slice_equal_any_case(source->word, slice_take_item(&list, '|')))
            return true;
    return false;
}

bool cobol_take(struct cobol_source *source, const char *words)
{
    if (!cobol_at(source, words))
        return false;
    cobol_advance(source);
    return true;
}

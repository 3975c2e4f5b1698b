#include "schema/token.h"

#include "base/memory.h"
#include "base/utf8.h"
#include "value/digits.h"

#define NO_BREAK_SPACE "\xC2\xA0"

static char char_at(struct slice text, size_t place)
{
    return (char)(place < text.size ? text.data[place] : '\0');
}

static bool is_one_of(char c, const char *choices)
{
    return c && strchr(choices, c);
}

/* Returns the size of the white space character that starts `text`, or 0. */
static size_t space_size(struct slice text)
{
    if (slice_starts_with(text, UTF8_BOM) || slice_starts_with(text, NO_BREAK_SPACE))
        return slice_character_size(text);
    return is_one_of(char_at(text, 0), " \t\r\n\f\v\x1A");
}

/* The quotes that a word processor puts in place of ' and ". */
static bool starts_with_curled_quote(struct slice text)
{
    return slice_starts_with(text, "\xE2\x80") && is_one_of(char_at(text, 2), "\x98\x99\x9C\x9D");
}

static size_t word_size(struct slice text)
{
    size_t size = 0;

    for (; size < text.size; size++) {
        char c = char_lower(text.data[size]);
        struct slice rest = slice_after(text, size);

        if ((unsigned char)c >= 0x80) {
            if (space_size(rest) || starts_with_curled_quote(rest))
                break;
        } else if (!(c >= 'a' && c <= 'z') && !char_is_digit(c) && !is_one_of(c, "_$#")) {
            break;
        }
    }
    return size;
}

static size_t number_size(struct slice text)
{
    size_t size = digits_count(text);

    if (char_at(text, size) == '.' && char_is_digit(char_at(text, size + 1)))
        size += 1 + digits_count(slice_after(text, size + 1));
    if (size && is_one_of(char_at(text, size), "eE")) {
        size_t start = size + 1 + is_one_of(char_at(text, size + 1), "+-");

        if (char_is_digit(char_at(text, start)))
            size = start + digits_count(slice_after(text, start));
    }
    return size;
}

/* Returns the offset just past the first `closer` at or after `start`, or 0 if there is none. */
static size_t size_through(struct slice text, size_t start, struct slice closer)
{
    const char *found = memmem(text.data + start, text.size - start, closer.data, closer.size);

    return found ? (size_t)(found - text.data) + closer.size : 0;
}

static bool starts_line_comment(const struct lexer *lexer)
{
    static const char *const psql_commands[] = {"\\restrict ", "\\unrestrict ", "\\connect "};
    struct slice rest = lexer->rest;

    for (size_t i = 0; !lexer->inside_line && i < COUNT_OF(psql_commands); i++) {
        if (slice_starts_with(rest, psql_commands[i]))
            return true;
    }
    /* Within a line, # may also be part of one of PostgreSQL's operators. */
    if (char_at(rest, 0) == '#')
        return !lexer->inside_line || !is_one_of(char_at(rest, 1), ">-");
    return slice_starts_with(rest, "--");
}

static void skip_space_and_comments(struct lexer *lexer)
{
    for (;;) {
        size_t size = space_size(lexer->rest);

        if (is_one_of(char_at(lexer->rest, 0), "\r\n")) {
            lexer->inside_line = false;
        } else if (slice_starts_with(lexer->rest, "/*")) {
            size = size_through(lexer->rest, 2, slice_of("*/"));
        } else if (!size && starts_line_comment(lexer)) {
            while (size < lexer->rest.size && !is_one_of(lexer->rest.data[size], "\r\n"))
                size++;
        }
        if (size == 0)
            return;
        lexer->rest = slice_after(lexer->rest, size);
    }
}

static struct token plain_token(enum token_kind kind, struct slice rest, size_t size)
{
    return (struct token){.kind = kind, .source = {rest.data, size}, .inner = {rest.data, size}};
}

static struct token fault_token(struct slice rest, const char *fault)
{
    return (struct token){.kind = TOKEN_FAULT, .source = rest, .inner = rest, .fault = fault};
}

/* `start` is the place of the first byte inside the quotes. */
static struct token quoted_token(struct slice rest, size_t start, char quote, bool escaped)
{
    for (size_t i = start; i < rest.size; i++) {
        if (rest.data[i] == quote && char_at(rest, i + 1) != quote)
            return (struct token){
                .kind = quote == '\'' ? TOKEN_STRING : TOKEN_QUOTED_NAME,
                .source = {rest.data, i + 1},
                .inner = {rest.data + start, i - start},
                .quote = quote,
                .escaped = escaped,
            };
        if (rest.data[i] == quote || (escaped && rest.data[i] == '\\'))
            i++;
    }
    if (quote == '\'')
        return fault_token(rest, "this string is never closed; end it with ', and write a ' "
                                 "inside it twice");
    return fault_token(rest, "this quoted name is never closed; add its closing quote");
}

/* Returns the size of the $tag$ that starts `text`, or 0 if its `$` starts a name. */
static size_t dollar_tag_size(struct slice text)
{
    size_t size = 1;

    while (char_at(text, size) != '$' && word_size(slice_clip(slice_after(text, size), 1)))
        size++;
    return char_at(text, size) == '$' ? size + 1 : 0;
}

/* PostgreSQL's $tag$ ... $tag$, in which it dumps functions. */
static struct token dollar_token(struct slice rest, size_t tag_size)
{
    size_t size = size_through(rest, tag_size, (struct slice){rest.data, tag_size});

    if (size == 0)
        return fault_token(rest, "this $ quote is never closed; end it as it begins");

    struct token token = plain_token(TOKEN_STRING, rest, size);

    token.inner = (struct slice){rest.data + tag_size, size - 2 * tag_size};
    return token;
}

static struct token word_token(const struct lexer *lexer, size_t size)
{
    struct slice rest = lexer->rest;

    /* A prefix says how the string is escaped or encoded: E, N, b, x, _utf8mb4. */
    if (char_at(rest, size) == '\'' &&
        (rest.data[0] == '_' || (size == 1 && is_one_of(rest.data[0], "EeNnBbXx"))))
        return quoted_token(rest, size + 1, '\'',
                            lexer->backslash_escapes || char_lower(rest.data[0]) == 'e');
    return plain_token(TOKEN_WORD, rest, size);
}

/* `attached` says that the token follows a name or a closing bracket with no space between. */
static struct token read_token(const struct lexer *lexer, bool attached)
{
    struct slice rest = lexer->rest;
    char first = char_at(rest, 0);

    if (rest.size == 0)
        return plain_token(TOKEN_END, rest, 0);
    if (slice_starts_with(rest, "/*"))
        return fault_token(rest, "this comment is never closed; end it with */");
    if (starts_with_curled_quote(rest))
        return fault_token(rest, "this is a word processor's curled quote; write a plain ' or \"");
    if (is_one_of(first, "'\"`"))
        return quoted_token(rest, 1, first, first == '\'' && lexer->backslash_escapes);
    /* In text[] and ARRAY[1, 2] the bracket quotes nothing. */
    if (first == '[' && !attached && char_at(rest, 1) != ']')
        return quoted_token(rest, 1, ']', false);
    if (first == '$' && dollar_tag_size(rest))
        return dollar_token(rest, dollar_tag_size(rest));

    size_t word = word_size(rest);
    size_t number = attached && first == '.' ? 0 : number_size(rest);

    if (number && number >= word)
        return plain_token(TOKEN_NUMBER, rest, number);
    if (word)
        return word_token(lexer, word);
    return plain_token(TOKEN_SIGN, rest, slice_starts_with(rest, "::") ? 2 : 1);
}

struct token token_next(struct lexer *lexer)
{
    const char *previous_end = lexer->rest.data;

    skip_space_and_comments(lexer);

    bool attached = lexer->inside_line && lexer->rest.data == previous_end &&
                    !is_one_of(previous_end[-1], "(,.=");
    struct token token = read_token(lexer, attached);

    lexer->rest = slice_after(lexer->rest, token.source.size);
    lexer->inside_line |= token.source.size > 0;
    return token;
}

static char unescape(char c)
{
    return (char)(c == 't' ? '\t' : c == 'n' ? '\n' : c == 'r' ? '\r' : c);
}

void token_add_value(struct buffer *out, const struct token *token)
{
    for (size_t i = 0; i < token->inner.size; i++) {
        char c = token->inner.data[i];

        if (token->escaped && c == '\\')
            c = unescape(token->inner.data[++i]);
        else if (token->quote && c == token->quote)
            i++;
        buffer_add_char(out, c);
    }
}

bool token_is(const struct token *token, struct slice spelling)
{
    return token->kind != TOKEN_FAULT && slice_equal_any_case(token->source, spelling);
}

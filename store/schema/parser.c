#include "schema/parser.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/suggest.h"
#include "base/utf8.h"

enum {
    /* These keep the list of what is not enforced short enough for a batch's message. */
    UNENFORCED_ITEM_MAX = 60,
    UNENFORCED_MAX = 700,
};

bool parser_check(struct parser *parser, int status)
{
    if (status && !parser->status) {
        parser->status = status == ENOMEM ? error_set(ENOMEM, "out of memory") : status;
        error_save(parser->failure, parser->status);
        parser->lexer.rest.size = 0;
        parser->token = (struct token){.kind = TOKEN_END, .source = parser->lexer.rest};
    }
    return parser->status == 0;
}

/* Columns count characters, as editors do. */
static void locate(struct slice text, const char *origin, size_t *line, size_t *column)
{
    *line = *column = 1;
    for (const char *at = text.data; at < origin; at++) {
        bool before_line_feed = at + 1 < text.data + text.size && at[1] == '\n';

        if (*at == '\n' || (*at == '\r' && !before_line_feed)) {
            ++*line;
            *column = 1;
        } else if (((unsigned char)*at & 0xC0) != 0x80) {
            ++*column;
        }
    }
}

void parser_refuse(struct parser *parser, const char *origin, const char *format, ...)
{
    char cause[ERROR_MESSAGE_MAX];
    va_list arguments;
    size_t line = 0;
    size_t column = 0;

    if (parser->status)
        return;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    locate(parser->text, origin, &line, &column);
    parser_check(parser, error_at(line, column, "%s", cause));
}

void parser_expected_among(struct parser *parser, const char *what, const char *phrases,
                           const char *remedy)
{
    struct suggestion near = {.word = parser->token.source};
    const char *quote = parser->token.quote ? "" : "\"";

    if (parser->token.kind == TOKEN_WORD)
        suggestion_consider(&near, phrases);
    if (parser_at_end(parser))
        parser_refuse(parser, parser->previous_end, "expected %s, but the text ends", what);
    else if (near.best.size)
        parser_refuse(parser, parser_here(parser), "expected %s, found \"%s\"; did you mean %s?",
                      what, slice_escape(near.word).string, slice_escape(near.best).string);
    else
        parser_refuse(parser, parser_here(parser), "expected %s, found %s%s%s%s%s", what, quote,
                      slice_escape(near.word).string, quote, *remedy ? "; " : "", remedy);
}

void parser_expected(struct parser *parser, const char *what)
{
    parser_expected_among(parser, what, "", "");
}

void parser_advance(struct parser *parser)
{
    if (parser->status)
        return;
    parser->previous_end = parser->lexer.rest.data;
    parser->token = token_next(&parser->lexer);
    if (parser->token.kind == TOKEN_FAULT)
        parser_refuse(parser, parser_here(parser), "%s", parser->token.fault);
}

struct token parser_peek(const struct parser *parser, size_t distance)
{
    struct lexer lexer = parser->lexer;
    struct token token = parser->token;

    while (distance--)
        token = token_next(&lexer);
    return token;
}

/* How many tokens the first phrase that matches has; 0 if none matches. */
static size_t match(const struct parser *parser, const char *phrases)
{
    for (struct slice list = slice_of(phrases); list.size;) {
        struct slice words = slice_take_item(&list, '|');
        struct token token = parser->token;

        for (size_t count = 1; token_is(&token, slice_take_item(&words, ' ')); count++) {
            if (words.size == 0)
                return count;
            token = parser_peek(parser, count);
        }
    }
    return 0;
}

bool parser_at(const struct parser *parser, const char *phrases)
{
    return match(parser, phrases) > 0;
}

bool parser_take(struct parser *parser, const char *phrases)
{
    size_t count = match(parser, phrases);

    for (size_t i = 0; i < count; i++)
        parser_advance(parser);
    return count > 0;
}

void parser_expect(struct parser *parser, const char *phrase)
{
    if (!parser_take(parser, phrase))
        parser_expected(parser, phrase);
}

void parser_skip(struct parser *parser)
{
    const char *start = parser_here(parser);
    size_t depth = 0;

    do {
        if (parser_at(parser, "(|["))
            depth++;
        else if (depth && parser_at(parser, ")|]"))
            depth--;
        else if (depth && parser_at_end(parser))
            break;
        parser_advance(parser);
    } while (depth);
    if (depth)
        parser_refuse(parser, start, "this bracket is never closed; add its closing bracket");
}

bool parser_skip_brackets(struct parser *parser)
{
    if (!parser_at(parser, "("))
        return false;
    parser_skip(parser);
    return true;
}

void parser_skip_until(struct parser *parser, const char *phrases)
{
    while (!parser_at_end(parser) && !parser_at(parser, phrases) &&
           !parser_at(parser, CLAUSE_STARTS))
        parser_skip(parser);
}

char *parser_keep(struct parser *parser, struct slice value, const char *origin)
{
    if (utf8_prefix(value) < value.size)
        parser_refuse(parser, origin, "\"%s\" is not UTF-8; save the definition as UTF-8",
                      slice_escape(value).string);

    char *kept = parser->status ? NULL : schema_builder_keep(parser->builder, value, origin);

    parser_check(parser, kept ? 0 : ENOMEM);
    return kept ? kept : parser->nothing;
}

static char *keep_value(struct parser *parser, const char *origin)
{
    parser_check(parser, buffer_status(&parser->value));
    return parser_keep(parser, buffer_slice(&parser->value), origin);
}

char *parser_take_value(struct parser *parser)
{
    const char *origin = parser_here(parser);

    parser->value.size = 0;
    token_add_value(&parser->value, &parser->token);
    parser_advance(parser);
    return keep_value(parser, origin);
}

bool parser_at_name(const struct parser *parser)
{
    return parser->token.kind == TOKEN_QUOTED_NAME ||
           (parser->token.kind == TOKEN_WORD && !parser_at(parser, CLAUSE_STARTS "|WITH ("));
}

char *parser_take_name(struct parser *parser, const char *what)
{
    /* SQLite, and people, also put names in single quotes. */
    if (!parser_at_name(parser) && parser->token.kind != TOKEN_STRING)
        parser_expected(parser, what);
    else if (slice_trim(parser->token.inner).size == 0)
        parser_refuse(parser, parser_here(parser), "a name cannot be empty; write %s", what);
    else if (parser->token.inner.size > NAME_SIZE_MAX)
        parser_refuse(
            parser, parser_here(parser),
            "a name can have at most %d bytes; shorten it, or look for a quote that is missing",
            NAME_SIZE_MAX);

    char *name = parser_take_value(parser);

    if (parser_here(parser) == parser->previous_end && parser_at(parser, "-|.|/"))
        parser_refuse(parser, parser_here(parser),
                      "a name that has \"%c\" in it needs quotes; write it like \"net%ctotal\"",
                      *parser_here(parser), *parser_here(parser));
    return name;
}

char *parser_take_table_name(struct parser *parser, const char *what)
{
    const char *origin = parser_here(parser);

    parser->value.size = 0;
    for (;;) {
        if (!parser_at_name(parser) && parser->token.kind != TOKEN_STRING &&
            parser->token.kind != TOKEN_NUMBER)
            parser_expected(parser, what);
        token_add_value(&parser->value, &parser->token);
        parser_advance(parser);
        if (parser_take(parser, "-"))
            buffer_add_char(&parser->value, '-');
        else if (parser_take(parser, "."))
            parser->value.size = 0;
        else
            return keep_value(parser, origin);
    }
}

bool parser_make_room(struct parser *parser, void *array, size_t count, size_t item_size)
{
    size_t capacity = count;

    /* The array doubles whenever its count is a power of two, so no capacity is stored. */
    if (parser->status || (count & (count - 1)))
        return parser->status == 0;
    return parser_check(parser, memory_grow(array, &capacity, count ? 2 * count : 1, item_size));
}

void parser_add_name(struct parser *parser, struct name_list *list, char *name)
{
    if (parser_make_room(parser, &list->items, list->count, sizeof *list->items))
        list->items[list->count++] = name;
}

/* Adds SQL on one line, cut short if it is long. */
static void add_excerpt(struct buffer *out, struct slice sql)
{
    struct slice rest = slice_clip(sql, UNENFORCED_ITEM_MAX);
    bool cut = rest.size < sql.size;
    bool spaced = false;

    while (rest.size) {
        char spelled[8];
        bool space = strchr(" \t\r\n", rest.data[0]) != NULL;

        rest = slice_after(rest, slice_escape_character(rest, spelled));
        if (!space || !spaced)
            buffer_add_string(out, space ? " " : spelled);
        spaced = space;
    }
    if (cut)
        buffer_add_string(out, "...");
}

void parser_note_unenforced(struct parser *parser, const char *column, const char *start,
                            const char *remark)
{
    struct buffer *out = &parser->unenforced;

    if (parser->status || out->size > UNENFORCED_MAX) {
        parser->unenforced_left_out++;
        return;
    }
    buffer_add_string(out, out->size ? ", " : "not enforced: ");
    if (column) {
        add_excerpt(out, slice_of(column));
        buffer_add_char(out, ' ');
    }
    add_excerpt(out, (struct slice){start, (size_t)(parser->previous_end - start)});
    buffer_add_string(out, remark);
}

bool parser_resolve_system(struct parser *parser, char *name)
{
    if (system_column_of(name) != SYSTEM_NONE) {
        for (; *name; name++)
            *name = char_lower(*name);
        return true;
    }
    if (name[0] == '$' && *schema_builder_origin(name) == '$')
        parser_refuse(parser, schema_builder_origin(name),
                      "unknown system column %s; there are $commit_time, $event_date, $file_name, "
                      "$row_number and $occurrence. Quote the name if a file has it",
                      name_escape(name).string);
    return false;
}

/*
 * The grammar of a record: what each byte means, and so where the record ends. libcsv cannot say
 * that, since it knows no escapes and reads on past a stray quote into the rows that follow.
 */
#ifndef FORMAT_CSV_SYNTAX_H
#define FORMAT_CSV_SYNTAX_H

#include "base/slice.h"
#include "base/utf8.h"
#include "format/dialect.h"

/* The delimiters that are detected, likeliest first. */
#define CSV_DELIMITERS ",;\t|"

/* Text never holds a NUL, so 0 stands for "none". */
struct csv_syntax {
    char delimiter; /* its first byte */
    char quote;
    char escape;
    bool spaced;           /* one space after a separator is not part of the field */
    bool escapes_controls; /* \n, \t and the like stand for control characters */
    uint8_t rest_size;
    char delimiter_rest[DELIMITER_SIZE_MAX];
};

/* For a file whose dialect is not known yet. A `delimiter` that the options give may be long. */
struct csv_syntax csv_syntax_of(const struct read_options *options, char delimiter, bool spaced);
struct csv_syntax csv_syntax_of_dialect(const struct read_options *options,
                                        const struct dialect *dialect);

static inline bool csv_starts_with_delimiter(const struct csv_syntax *syntax, struct slice text)
{
    return text.size > syntax->rest_size && text.data[0] == syntax->delimiter &&
           (!syntax->rest_size ||
            !memcmp(text.data + 1, syntax->delimiter_rest, syntax->rest_size));
}

size_t csv_count_delimiters(const struct csv_syntax *syntax, struct slice text);
void csv_add_delimiter(const struct csv_syntax *syntax, struct buffer *out);

enum csv_state {
    CSV_AT_FIELD,
    CSV_AFTER_SEPARATOR,
    CSV_IN_BARE_FIELD,
    CSV_IN_QUOTES,
    CSV_AFTER_QUOTE, /* the quote either closed the field or is the first of a pair */
    CSV_AFTER_FIELD, /* between a closing quote and the next separator */
};

enum csv_role {
    CSV_ROLE_STANDARD, /* text or a quote, as RFC 4180 would have it */
    CSV_ROLE_SEPARATOR,
    CSV_ROLE_DELIMITER_REST, /* a later byte of a long separator */
    CSV_ROLE_LINE_END,
    CSV_ROLE_PADDING,
    CSV_ROLE_STRAY, /* text after a closing quote */
    CSV_ROLE_ESCAPE,
    CSV_ROLE_ESCAPED,
};

/* Start one as {0} at the start of a record. */
struct csv_lexer {
    enum csv_state state;
    bool after_escape;
    bool after_escaped_return; /* one escape covers both bytes of a CRLF */
    bool tight;                /* some field followed its separator without a space */
    uint8_t delimiter_left;    /* bytes of a long delimiter that are still to come */
};

/* Takes the first byte of `text`. It looks at the others only to recognise a long delimiter. */
enum csv_role csv_lexer_step(struct csv_lexer *lexer, const struct csv_syntax *syntax,
                             struct slice text);

/* What is known of a record so far. Start one as {0}. */
struct csv_frame {
    struct csv_lexer lexer;
    size_t size; /* without the line end */
    size_t separators;
    size_t field_start;     /* where the last field begins */
    size_t bad_quote_field; /* as in struct csv_record */
    bool irregular;         /* it has padding, stray text or escapes */
};

/*
 * Reads on in `text`, which starts at the record, no further than `limit`. True once `frame->size`
 * is at the record's line end. If `may_grow`, it stops at what could be the start of a delimiter.
 */
bool csv_frame_extend(struct csv_frame *frame, const struct csv_syntax *syntax, struct slice text,
                      size_t limit, bool may_grow);

/* The start of a line. */
struct csv_cursor {
    uint64_t offset;
    uint64_t lines; /* the physical lines before it */
};

static inline bool csv_is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

/* The size of the line end that `text` starts with: 2 for CRLF, else 1. */
static inline size_t csv_line_end_size(struct slice text)
{
    return text.size > 1 && text.data[0] == '\r' && text.data[1] == '\n' ? 2 : 1;
}

/* The size of a leading BOM or Ctrl-Z, or 0. Concatenated files have them at line starts. */
static inline size_t csv_mark_size(struct slice text)
{
    if (text.size == 0)
        return 0;
    if (text.data[0] == UTF8_BOM[0] && slice_starts_with(text, UTF8_BOM))
        return sizeof UTF8_BOM - 1;
    return text.data[0] == CONTROL_Z;
}

/* How many bytes come before the first line end; all of them, if there is none. */
size_t csv_line_size(struct slice text);

uint64_t csv_count_line_ends(struct slice text);
size_t csv_count_byte(struct slice text, char byte);

/* Whether a line has nothing but spaces and separators. */
bool csv_is_blank(struct slice line, const struct csv_syntax *syntax);

/* The delimiter that Excel's "sep=;" line names, or 0 for any other line. */
char csv_announced_delimiter(struct slice line);

/* Whether this is the line that Windows PowerShell puts above a header. */
bool csv_is_type_line(struct slice line);

#endif

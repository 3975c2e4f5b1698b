/*
 * The grammar of a record: what each byte means, and so where the record ends. libcsv cannot say
 * that, since it knows no escapes and reads on past a stray quote into the rows that follow.
 */
#ifndef FORMAT_CSV_SYNTAX_H
#define FORMAT_CSV_SYNTAX_H

#include "base/slice.h"
#include "base/utf8.h"
#include "format/options.h"

/* The delimiters that are detected, likeliest first. */
#define CSV_DELIMITERS ",;\t|"

/* Text never holds a NUL, so 0 stands for "none". */
struct csv_syntax {
    char delimiter;
    char quote;
    char escape;
    bool spaced; /* one space after a separator is not part of the field */
};

struct csv_syntax csv_syntax_of(const struct read_options *options, char delimiter, bool spaced);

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
};

enum csv_role csv_lexer_step(struct csv_lexer *lexer, const struct csv_syntax *syntax, char byte);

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
 * Reads on in `text`, which starts at the record and may have grown since the last call.
 * True once `frame->size` is at the record's line end.
 */
bool csv_frame_extend(struct csv_frame *frame, const struct csv_syntax *syntax, struct slice text);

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
bool csv_is_blank(struct slice line, char delimiter);

/* The delimiter that Excel's "sep=;" line names, or 0 for any other line. */
char csv_announced_delimiter(struct slice line);

/* Whether this is the line that Windows PowerShell puts above a header. */
bool csv_is_type_line(struct slice line);

#endif

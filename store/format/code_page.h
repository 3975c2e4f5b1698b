/* Decodes the fields of a binary record one by one, since the bytes between them are not text. */
#ifndef FORMAT_CODE_PAGE_H
#define FORMAT_CODE_PAGE_H

#include "format/encoding.h"

enum {
    CODE_PAGE_GROWTH = 12 /* the most bytes of UTF-8 that one byte can give, as in TSCII */
};

struct code_page {
    iconv_t converter; /* NULL for UTF-8 */
    bool is_ebcdic;
    bool extends_ascii;
    char space;
    char ascii[256]; /* the ASCII character that each byte is by itself, or 0 */
    struct {
        char text[3];
        uint8_t size; /* 0 if the byte is no character by itself */
    } characters[256];
};

/* `encoding` is as encoding_resolve gives it. Release it after a failure too. */
int code_page_init(struct code_page *page, const char *encoding);
void code_page_release(struct code_page *page);

/* Writes the bytes as UTF-8, and returns the end; NULL if they are not text, or hold a NUL. */
char *code_page_decode(const struct code_page *page, struct slice bytes, char *to);

/* Adds any bytes as UTF-8, with \xNN for each that is not a printable character. */
void code_page_add_any(const struct code_page *page, struct slice bytes, struct buffer *out);

static inline bool code_page_is_line_feed(const struct code_page *page, char byte)
{
    return page->is_ebcdic ? byte == EBCDIC_NEL || byte == EBCDIC_LF : byte == '\n';
}

#endif

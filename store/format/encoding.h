/* Turns bytes in any encoding into UTF-8, and back. A BOM comes through as a character. */
#ifndef FORMAT_ENCODING_H
#define FORMAT_ENCODING_H

#include <iconv.h>

#include "format/peek.h"

enum {
    ENCODING_NAME_MAX = 64,
    EBCDIC_NEL = 0x15, /* both end a line */
    EBCDIC_LF = 0x25,
};

struct decoder {
    struct peekable_input source;
    char encoding[ENCODING_NAME_MAX]; /* with its byte order settled; "" for UTF-8 */
    iconv_t converter;                /* NULL for UTF-8, which passes through unchecked */
    bool ebcdic;
    char *storage;
    struct slice pending; /* read into the storage, and not yet converted */
    uint64_t bytes_converted;
};

/*
 * Reads the first bytes, and settles on the encoding that their BOM names, else on `encoding`. If
 * that is NULL, the bytes pass through whatever they are.
 * Release it after a failure too.
 */
int decoder_init(struct decoder *decoder, struct byte_input input, const char *encoding);
void decoder_release(struct decoder *decoder);

/*
 * Reads like a byte_input, provided that `room` is enough for the next character. All the text
 * before an invalid byte is returned first, and only then EBADMSG.
 */
int decoder_read(struct decoder *decoder, char *into, size_t room, size_t *got);

/* Chooses the encoding from a file's first bytes and the `encoding` option; "" means UTF-8. */
const char *encoding_resolve(const char *encoding, struct slice start);

/* Whether a file needs a BOM to be read in its `settled` encoding, given the option's value. */
bool encoding_needs_bom(const char *settled, const char *option);

/* Appends UTF-8 `text`, converted to an encoding that encoding_resolve returned. */
int encoding_add(const char *encoding, struct slice text, struct buffer *out);

/* iconv_open, with a message. */
int encoding_open_converter(const char *to, const char *from, iconv_t *converter);

/* Whether iconv can read this encoding. */
bool encoding_exists(const char *name);

#endif

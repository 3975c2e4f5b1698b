/* Turns bytes in any encoding into UTF-8, and back. A BOM comes through as a character. */
#ifndef FORMAT_ENCODING_H
#define FORMAT_ENCODING_H

#include <iconv.h>

#include "format/peek.h"

struct csv_decoder {
    struct csv_source source;
    char encoding[CSV_ENCODING_MAX]; /* with its byte order settled; "" for UTF-8 */
    iconv_t converter;               /* NULL for UTF-8, which passes through unchecked */
    bool ebcdic;
    char *storage;
    struct text pending; /* read into the storage, and not yet converted */
    uint64_t bytes_converted;
};

/*
 * Reads the first bytes, and settles on the encoding that their BOM names, else on `encoding`.
 * Release it after a failure too.
 */
int csv_decoder_init(struct csv_decoder *decoder, struct csv_input input, const char *encoding);
void csv_decoder_release(struct csv_decoder *decoder);

/*
 * Reads as a csv_input does, if `room` holds the next character. All the text before a fault comes
 * out before its EBADMSG does.
 */
int csv_decoder_read(struct csv_decoder *decoder, char *into, size_t room, size_t *got);

/* The encoding that bytes which start so are read in; "" for UTF-8. */
const char *csv_encoding_settle(const char *encoding, struct text start);

/* Whether a file needs a BOM to be read in its `settled` encoding, given the option's value. */
bool csv_encoding_needs_bom(const char *settled, const char *option);

/* Adds UTF-8 `text` in a settled encoding. */
int csv_encode(const char *encoding, struct text text, struct buffer *out);

#endif

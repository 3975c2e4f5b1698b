#include "format/encoding.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/utf8.h"

enum {
    STORAGE_SIZE = 16 << 10,
};

/* UTF-32LE must be tried before UTF-16LE, because its BOM starts with UTF-16LE's. */
static const struct {
    struct slice bom;
    const char *encoding;
} boms[] = {
    {{UTF8_BOM, 3}, ""},
    {{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
    {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
    {{"\xFF\xFE", 2}, "UTF-16LE"},
    {{"\xFE\xFF", 2}, "UTF-16BE"},
};

int encoding_open_converter(const char *to, const char *from, iconv_t *converter)
{
    iconv_t opened = iconv_open(to, from);

    if ((intptr_t)opened == -1)
        return error_system("cannot convert from %s to %s", slice_escape(slice_of(from)).string,
                            slice_escape(slice_of(to)).string);
    *converter = opened;
    return 0;
}

bool encoding_exists(const char *name)
{
    iconv_t converter = NULL;

    /* To iconv, "" means the locale's encoding, and a suffix like //IGNORE lets it drop bytes. */
    if (!name[0] || strchr(name, '/') || encoding_open_converter("UTF-8", name, &converter))
        return false;
    iconv_close(converter);
    return true;
}

/* Compares encoding names, ignoring case, `-` and `_`. `plain` must be lower case without them. */
static bool is_called(const char *encoding, const char *plain)
{
    for (; *encoding; encoding++) {
        if (*encoding != '-' && *encoding != '_' && char_lower(*encoding) != *plain++)
            return false;
    }
    return *plain == '\0';
}

const char *encoding_resolve(const char *encoding, struct slice start)
{
    for (size_t i = 0; i < COUNT_OF(boms); i++) {
        if (start.size >= boms[i].bom.size &&
            memcmp(start.data, boms[i].bom.data, boms[i].bom.size) == 0)
            return boms[i].encoding;
    }

    /* Without a BOM, the zero half of the first ASCII character shows the byte order. */
    const char *zero = memchr(start.data, 0, start.size);
    bool big_endian = zero && (zero - start.data) % 2 == 0;
    if (is_called(encoding, "utf16") || is_called(encoding, "ucs2") ||
        is_called(encoding, "unicode"))
        return big_endian ? "UTF-16BE" : "UTF-16LE";
    if (is_called(encoding, "utf32") || is_called(encoding, "ucs4"))
        return zero == start.data ? "UTF-32BE" : "UTF-32LE";
    return is_called(encoding, "utf8") ? "" : encoding;
}

bool encoding_needs_bom(const char *settled, const char *option)
{
    return strcmp(settled, option) != 0 && (settled[0] || !is_called(option, "utf8"));
}

/* Converts the whole characters that fit, advancing `from` and `to`. Returns errno, or 0. */
static int convert(iconv_t converter, struct slice *from, char **to, size_t room)
{
    char *at = (char *)from->data;
    size_t result = iconv(converter, &at, &from->size, to, &room);

    from->data = at;
    return result == (size_t)-1 ? errno : 0;
}

static bool is_ebcdic(iconv_t converter)
{
    const char line_ends[] = {EBCDIC_NEL, EBCDIC_LF};
    struct slice from = {line_ends, sizeof line_ends};
    char converted[16] = "";
    char *end = converted;

    convert(converter, &from, &end, sizeof converted - 1);
    iconv(converter, NULL, NULL, NULL, NULL);
    return strcmp(converted, "\xC2\x85\n") == 0;
}

int decoder_init(struct decoder *decoder, struct byte_input input, const char *encoding)
{
    struct slice start;

    *decoder = (struct decoder){.source.input = input};
    int error = peekable_peek(&decoder->source, &start);
    if (error || !encoding)
        return error;

    encoding = encoding_resolve(encoding, start);
    if (!encoding[0])
        return 0;
    snprintf(decoder->encoding, sizeof decoder->encoding, "%s", encoding);
    error = encoding_open_converter("UTF-8", encoding, &decoder->converter);
    if (error)
        return error;
    decoder->ebcdic = is_ebcdic(decoder->converter);
    decoder->storage = memory_new(STORAGE_SIZE);
    decoder->pending.data = decoder->storage;
    return decoder->storage ? 0 : ENOMEM;
}

void decoder_release(struct decoder *decoder)
{
    if (decoder->converter)
        iconv_close(decoder->converter);
    memory_free(decoder->storage);
    *decoder = (struct decoder){0};
}

static int refill(struct decoder *decoder, size_t *got)
{
    struct slice *pending = &decoder->pending;
    char *end = decoder->storage + pending->size;

    pending->data = memmove(decoder->storage, pending->data, pending->size);
    int error = peekable_read(&decoder->source, end, STORAGE_SIZE - pending->size, got);
    if (error)
        return error;
    pending->size += *got;

    /* Mainframes end a line with NEL. Neither byte is ever part of a double-byte character. */
    for (size_t i = 0; decoder->ebcdic && i < *got; i++) {
        if (end[i] == EBCDIC_NEL)
            end[i] = EBCDIC_LF;
    }
    return 0;
}

static int refuse_bytes(const struct decoder *decoder)
{
    return error_set(EBADMSG, "byte 0x%02X is not valid %s; set encoding to the file's own",
                     (unsigned char)decoder->pending.data[0],
                     slice_escape(slice_of(decoder->encoding)).string);
}

/* Some converters keep a letter back until they know that no accent follows it. */
static int finish(struct decoder *decoder, char *into, size_t room, size_t *got)
{
    char *end = into;

    if (decoder->pending.size)
        return error_set(EBADMSG,
                         "the file ends in the middle of a %s character; "
                         "deliver all of it, or set encoding to the file's own",
                         slice_escape(slice_of(decoder->encoding)).string);
    iconv(decoder->converter, NULL, NULL, &end, &room);
    *got = (size_t)(end - into);
    return 0;
}

int decoder_read(struct decoder *decoder, char *into, size_t room, size_t *got)
{
    if (!decoder->converter)
        return peekable_read(&decoder->source, into, room, got);

    for (;;) {
        size_t before = decoder->pending.size;
        char *end = into;
        int stop = convert(decoder->converter, &decoder->pending, &end, room);

        decoder->bytes_converted += before - decoder->pending.size;
        *got = (size_t)(end - into);
        if (*got || stop == E2BIG)
            return 0;
        if (stop == EILSEQ)
            return refuse_bytes(decoder);

        size_t added;
        int error = refill(decoder, &added);
        if (error)
            return error;
        if (added == 0)
            return finish(decoder, into, room, got);
    }
}

int encoding_add(const char *encoding, struct slice text, struct buffer *out)
{
    enum {
        GROWTH_MAX = 8 /* a character, and the shift sequence before it */
    };
    iconv_t converter = NULL;

    if (!encoding[0] || text.size == 0) {
        buffer_add_slice(out, text);
        return buffer_status(out);
    }

    size_t room = GROWTH_MAX * (text.size + 1);
    char *end = buffer_reserve(out, room);
    int error = end ? encoding_open_converter(encoding, "UTF-8", &converter) : ENOMEM;
    if (error)
        return error;
    if (convert(converter, &text, &end, room))
        error = error_set(EBADMSG, "\"%s\" cannot be written in %s", slice_escape(text).string,
                          slice_escape(slice_of(encoding)).string);
    else
        out->size = (size_t)(end - out->data);
    iconv_close(converter);
    return error;
}

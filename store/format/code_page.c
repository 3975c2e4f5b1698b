#include "format/code_page.h"

#include "base/error.h"
#include "base/utf8.h"

static char *convert_all(iconv_t converter, struct slice bytes, char *to)
{
    char *from = (char *)bytes.data;
    size_t room = CODE_PAGE_GROWTH * bytes.size;
    bool is_whole = iconv(converter, &from, &bytes.size, &to, &room) != (size_t)-1;

    is_whole &= iconv(converter, NULL, NULL, &to, &room) != (size_t)-1;
    return is_whole ? to : NULL;
}

int code_page_init(struct code_page *page, const char *encoding)
{
    *page = (struct code_page){.extends_ascii = true};

    int error = encoding[0] ? encoding_open_converter("UTF-8", encoding, &page->converter) : 0;
    for (unsigned value = 1; value < 256 && !error; value++) {
        const char byte = (char)value;
        char text[CODE_PAGE_GROWTH] = {byte};
        const char *end = page->converter
                              ? convert_all(page->converter, (struct slice){&byte, 1}, text)
                              : text + (value < 0x80);
        const size_t size = end ? (size_t)(end - text) : 0;

        if (size <= sizeof page->characters[value].text) {
            memcpy(page->characters[value].text, text, size);
            page->characters[value].size = (uint8_t)size;
        }
        if (size == 1)
            page->ascii[value] = text[0];
        if (page->ascii[value] == ' ')
            page->space = byte;
        page->extends_ascii &= value < ' ' || value >= 0x7F || page->ascii[value] == byte;
    }
    page->is_ebcdic = page->ascii[0xF0] == '0';
    if (!error && !page->space)
        return error_set(EBADMSG,
                         "the file is in %s, but positions count bytes; save it as UTF-8, or in "
                         "an encoding with a byte for each character",
                         slice_escape(slice_of(encoding)).string);
    return error;
}

void code_page_release(struct code_page *page)
{
    if (page->converter)
        iconv_close(page->converter);
    page->converter = NULL;
}

static NOINLINE char *decode_sequences(const struct code_page *page, struct slice bytes, char *to)
{
    if (memchr(bytes.data, '\0', bytes.size))
        return NULL;
    if (page->converter)
        return convert_all(page->converter, bytes, to);
    return utf8_prefix(bytes) == bytes.size ? slice_put(to, bytes) : NULL;
}

char *code_page_decode(const struct code_page *page, struct slice bytes, char *to)
{
    char *end = to;

    for (size_t i = 0; i < bytes.size; i++) {
        const unsigned char byte = (unsigned char)bytes.data[i];

        if (!page->characters[byte].size)
            return decode_sequences(page, bytes, to);
        memcpy(end, page->characters[byte].text, sizeof page->characters[byte].text);
        end += page->characters[byte].size;
    }
    return end;
}

static bool is_control(struct slice character)
{
    const unsigned char *bytes = (const unsigned char *)character.data;

    return (bytes[0] < ' ' && bytes[0] != '\t') || bytes[0] == 0x7F ||
           (bytes[0] == 0xC2 && bytes[1] < 0xA0);
}

void code_page_add_any(const struct code_page *page, struct slice bytes, struct buffer *out)
{
    while (bytes.size) {
        const unsigned char byte = (unsigned char)bytes.data[0];
        struct slice text = {page->characters[byte].text, page->characters[byte].size};

        if (!page->converter)
            text = (struct slice){bytes.data, slice_character_size(bytes)};

        const bool is_printable = text.size && !is_control(text);
        if (is_printable)
            buffer_add_slice(out, text);
        else
            buffer_printf(out, "\\x%02X", byte);
        bytes = slice_after(bytes, is_printable && !page->converter ? text.size : 1);
    }
}

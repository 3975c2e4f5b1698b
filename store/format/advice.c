#include "format/advice.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "format/encoding.h"

#define NAME_IT_IN_FILES "set the files option to patterns that match its name"

enum {
    SAMPLE_SIZE = 256
};

static const struct {
    const char *start;
    const char *kind;
    const char *remedy;
} other_formats[] = {
    {"PK\x03\x04", "a zip archive or an Excel workbook",
     "for an archive, " NAME_IT_IN_FILES "; for a workbook, also set format = 'xlsx'"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook in the old .xls format, or an encrypted one",
     "save it as .xlsx with no password, or as CSV"},
    {"PAR1\x15", "a Parquet file", "set convert = 'parquet', and mount with converters=DIR"},
    {"-----BEGIN PGP", "encrypted with PGP", "set convert = 'pgp', and mount with converters=DIR"},
    {"\xFD\x37zXZ", "an xz archive", NAME_IT_IN_FILES},
    {"BZh91AY&SY", "a bzip2 archive", NAME_IT_IN_FILES},
    {"\x1F\x8B\x08", "compressed twice", "compress it once"},
};

int advice_check_start(struct slice start)
{
    for (size_t i = 0; i < COUNT_OF(other_formats); i++)
        if (slice_starts_with(start, other_formats[i].start))
            return error_set(EBADMSG, "the file is %s; %s", other_formats[i].kind,
                             other_formats[i].remedy);
    return 0;
}

const char *advice_wide_encoding(struct slice start)
{
    unsigned nuls = 0; /* a bit for each of the first eight bytes */

    if (start.size < 4)
        return NULL;
    for (unsigned i = 0; i < 8; i++)
        nuls |= (unsigned)!start.data[i < start.size ? i : i - 4] << i;
    if (nuls == 0xAA || nuls == 0x55)
        return "UTF-16";
    return nuls == 0xEE || nuls == 0x77 ? "UTF-32" : NULL;
}

static bool is_ebcdic_line_end(unsigned char byte)
{
    return byte == EBCDIC_NEL || byte == EBCDIC_LF;
}

bool advice_seems_ebcdic(struct slice sample)
{
    size_t ascii_marks = 0;  /* spaces, digits, punctuation and line ends */
    size_t ebcdic_marks = 0; /* the same */

    sample.size = min(sample.size, SAMPLE_SIZE);
    for (size_t i = 0; i < sample.size; i++) {
        const unsigned char byte = (unsigned char)sample.data[i];

        ebcdic_marks += is_ebcdic_line_end(byte) || byte == 0x40 || byte == 0x6B || byte == 0x5E ||
                        (byte >= 0xF0 && byte <= 0xF9);
        ascii_marks += byte && strchr("\n ,;\t", byte);
    }
    return 6 * ebcdic_marks > sample.size && 32 * ascii_marks <= sample.size;
}

const char *advice_for_bytes(struct slice sample)
{
    size_t controls = 0;

    for (size_t i = 0; i < min(sample.size, SAMPLE_SIZE); i++) {
        const unsigned char byte = (unsigned char)sample.data[i];
        const bool is_space = byte && strchr("\t\n\f\r", byte);

        controls += byte < ' ' && !is_space && !is_ebcdic_line_end(byte) && byte != CONTROL_Z;
    }
    if (advice_seems_ebcdic(sample))
        return controls ? "it seems to be EBCDIC; set encoding = 'IBM037', and " ADVICE_FOR_BINARY
                        : "it seems to be EBCDIC; set encoding to its own, such as "
                          "encoding = 'IBM037'";
    return controls ? "it seems not to be text; " ADVICE_FOR_BINARY "; for another kind of file, "
                      "set convert"
                    : "set encoding to the file's own, such as encoding = 'windows-1252'";
}

#include "storage/block/row_codec.h"

#include <assert.h>
#include <errno.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/bytes16.h"
#include "base/compress.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/varint.h"
#include "format/csv/writer.h"

enum {
    ALPHABET_MAX = 16,
    VALUE_SIZE_MAX = UINT8_MAX,
    DICTIONARY_MAX = UINT8_MAX,
    UNPACKED_MAX = 1 << 20, /* far more than a block of several rows has */
    COPY_SIZE = 16,         /* pieces are copied this much at a time, past their ends */
};

static int pack_string(struct slice text, struct buffer *out)
{
    unsigned char codes[UINT8_MAX + 1] = {0}; /* 1 + a byte's place in the alphabet */
    char alphabet[ALPHABET_MAX + 1];
    size_t letters = 0;

    pack_number(out, text.size);
    for (size_t i = 0; i < text.size && letters <= ALPHABET_MAX; i++) {
        if (!codes[(unsigned char)text.data[i]]) {
            alphabet[letters++] = text.data[i];
            codes[(unsigned char)text.data[i]] = (unsigned char)letters;
        }
    }
    if (letters > ALPHABET_MAX) {
        struct buffer frame = {0};
        const int err = compress_zstd(text, COMPRESS_THOROUGH, &frame);

        pack_number(out, 0);
        pack_slice(out, buffer_slice(&frame));
        buffer_release(&frame);
        return err;
    }
    if (letters)
        pack_slice(out, (struct slice){alphabet, letters});
    for (size_t i = 0; letters > 1 && i < text.size; i += 2) {
        const unsigned low = codes[(unsigned char)text.data[i]] - 1U;
        const unsigned high = codes[(unsigned char)text.data[min(i + 1, text.size - 1)]] - 1U;

        buffer_add_char(out, (char)(low | high << 4));
    }
    return 0;
}

struct packer {
    size_t count;
    struct slice *rests;  /* of each row */
    struct slice *values; /* of the column in hand */
    struct buffer lead;
    struct buffer sizes;
    struct buffer bytes;
    struct buffer choices;
};

/* Moves what all the values start with to `lead`. Cuts off what they end with, and returns that. */
static struct slice trim_values(struct packer *packer)
{
    struct slice start = packer->values[0];

    for (size_t i = 1; i < packer->count; i++)
        start.size = slice_shared_size(start, packer->values[i]);
    buffer_add_slice(&packer->lead, start);

    struct slice end = slice_after(packer->values[0], start.size);
    for (size_t i = 0; i < packer->count; i++) {
        packer->values[i] = slice_after(packer->values[i], start.size);
        end = slice_after(end, end.size - slice_shared_end_size(end, packer->values[i]));
    }
    for (size_t i = 0; i < packer->count; i++)
        packer->values[i].size -= end.size;
    return end;
}

/* Lists each value once, unless more than half of them differ. Returns how many are listed. */
static size_t make_dictionary(struct packer *packer, struct slice words[static DICTIONARY_MAX])
{
    size_t word_count = 0;

    packer->choices.size = 0;
    for (size_t i = 0; i < packer->count; i++) {
        size_t choice = 0;

        while (choice < word_count && !slice_equal(words[choice], packer->values[i]))
            choice++;
        if (choice == min(packer->count / 2, DICTIONARY_MAX))
            return packer->choices.size = 0;
        words[choice] = packer->values[i];
        word_count = max(word_count, choice + 1);
        buffer_add_char(&packer->choices, (char)choice);
    }
    return word_count;
}

static int pack_column(struct packer *packer, struct buffer *out)
{
    struct slice words[DICTIONARY_MAX];
    const struct slice end = trim_values(packer);
    const size_t word_count = make_dictionary(packer, words);
    const struct slice *values = word_count ? words : packer->values;

    packer->sizes.size = packer->bytes.size = 0;
    for (size_t i = 0; i < (word_count ? word_count : packer->count); i++) {
        if (values[i].size > VALUE_SIZE_MAX)
            return ERANGE;
        buffer_add_char(&packer->sizes, (char)values[i].size);
        buffer_add_slice(&packer->bytes, values[i]);
    }
    pack_slice(out, buffer_slice(&packer->lead));
    buffer_set(&packer->lead, end);

    int err = pack_string(buffer_slice(&packer->sizes), out);
    if (!err)
        err = pack_string(buffer_slice(&packer->bytes), out);
    return err ? err : pack_string(buffer_slice(&packer->choices), out);
}

int row_codec_pack(const struct slice *rows, size_t count, size_t columns, struct buffer *out)
{
    struct packer packer = {count, memory_zeroed(2 * count, sizeof *rows)};
    const size_t start = out->size;
    int err = 0;

    assert(count && columns);
    if (!packer.rests)
        return ENOMEM;
    memcpy(packer.rests, rows, count * sizeof *rows);
    packer.values = packer.rests + count;
    pack_number(out, count);
    pack_number(out, columns);
    for (size_t column = 1; column <= columns && !err; column++) {
        for (size_t i = 0; i < count; i++)
            packer.values[i] =
                column < columns ? csv_take_field(&packer.rests[i]) : packer.rests[i];
        err = pack_column(&packer, out);
        buffer_add_char(&packer.lead, column < columns ? ',' : '\n');
    }
    pack_slice(out, buffer_slice(&packer.lead));
    if (!err && (out->failed || packer.lead.failed || packer.sizes.failed || packer.bytes.failed ||
                 packer.choices.failed))
        err = error_plain(ENOMEM);
    if (err)
        out->size = start;

    memory_free(packer.rests);
    buffer_release(&packer.lead);
    buffer_release(&packer.sizes);
    buffer_release(&packer.bytes);
    buffer_release(&packer.choices);
    return err;
}

static int refuse(void)
{
    return error_set(EUCLEAN, "the store is damaged: a block's rows cannot be unpacked");
}

/* A range of the unpacker's `bytes`. */
struct piece {
    uint32_t offset;
    uint32_t size;
};

struct unpacker {
    struct unpack in;
    size_t count;
    size_t columns;
    struct buffer bytes;
    struct piece *leads;  /* for each column, and for the end of a row */
    struct piece *values; /* row by row */
    uint64_t size;        /* of all the rows */
};

#ifdef AVX2_FUNCTION
/* Returns how many of the pairs it has done. */
static AVX2_FUNCTION size_t expand_with_avx2(const char *letters, struct slice pairs, char *into)
{
    const __m128i table = _mm_loadu_si128((const __m128i *)letters);
    const __m128i low_bits = _mm_set1_epi8(ALPHABET_MAX - 1);
    size_t done = 0;

    for (; done + sizeof table <= pairs.size; done += sizeof table) {
        const __m128i both = _mm_loadu_si128((const __m128i *)(pairs.data + done));
        const __m128i low = _mm_shuffle_epi8(table, both & low_bits);
        const __m128i high = _mm_shuffle_epi8(table, _mm_srli_epi16(both, 4) & low_bits);

        _mm_storeu_si128((__m128i *)(into + 2 * done), _mm_unpacklo_epi8(low, high));
        _mm_storeu_si128((__m128i *)(into + 2 * done) + 1, _mm_unpackhi_epi8(low, high));
    }
    return done;
}
#endif

static void expand_letters(struct slice alphabet, struct slice pairs, char *restrict into)
{
    char letters[ALPHABET_MAX] = {0};
    size_t done = 0;

    slice_put(letters, alphabet);
#ifdef AVX2_FUNCTION
    if (cpu_level() == CPU_AVX2)
        done = expand_with_avx2(letters, pairs, into);
#endif
    for (; done < pairs.size; done++) {
        const unsigned char pair = (unsigned char)pairs.data[done];

        into[2 * done] = letters[pair % ALPHABET_MAX];
        into[2 * done + 1] = letters[pair / ALPHABET_MAX];
    }
}

static int take_string(struct unpacker *unpacker, struct piece *string)
{
    struct unpack *in = &unpacker->in;
    struct buffer *bytes = &unpacker->bytes;
    const uint64_t size = unpack_number(in);
    const struct slice alphabet = size ? unpack_slice(in) : (struct slice){0};

    *string = (struct piece){(uint32_t)bytes->size, (uint32_t)size};
    if (size > UNPACKED_MAX || bytes->size > UNPACKED_MAX || alphabet.size > ALPHABET_MAX)
        return refuse();

    char *into = buffer_reserve(bytes, size + 1);
    if (!into)
        return error_plain(ENOMEM);
    bytes->size += size;
    if (size && !alphabet.size)
        return decompress_zstd_at(unpack_slice(in), into, size);
    if (alphabet.size == 1)
        memset(into, alphabet.data[0], size);
    else
        expand_letters(alphabet, unpack_bytes(in, (size + 1) / 2), into);
    return in->failed ? refuse() : 0;
}

static void take_lead(struct unpacker *unpacker, size_t column)
{
    const struct slice lead = unpack_slice(&unpacker->in);

    unpacker->leads[column] = (struct piece){(uint32_t)unpacker->bytes.size, (uint32_t)lead.size};
    buffer_add_slice(&unpacker->bytes, lead);
    unpacker->size += unpacker->count * lead.size;
}

/* Finds the values that lie end to end in `all`, and puts each `stride` pieces after the last. */
static bool divide(const unsigned char *sizes, size_t count, struct piece all, struct piece *values,
                   size_t stride)
{
    uint32_t offset = all.offset;

    for (size_t i = 0; i < count; offset += sizes[i++])
        values[i * stride] = (struct piece){offset, sizes[i]};
    return offset == all.offset + all.size;
}

static int take_column(struct unpacker *unpacker, size_t column)
{
    struct piece *values = unpacker->values + column;
    struct piece sizes;
    struct piece all;
    struct piece choices;

    take_lead(unpacker, column);
    int err = take_string(unpacker, &sizes);
    if (!err)
        err = take_string(unpacker, &all);
    if (!err)
        err = take_string(unpacker, &choices);
    if (err)
        return err;

    const unsigned char *bytes = (const unsigned char *)unpacker->bytes.data;
    if (!choices.size) {
        unpacker->size += all.size;
        return sizes.size == unpacker->count &&
                       divide(bytes + sizes.offset, sizes.size, all, values, unpacker->columns)
                   ? 0
                   : refuse();
    }

    struct piece words[DICTIONARY_MAX];
    if (choices.size != unpacker->count || sizes.size > DICTIONARY_MAX ||
        !divide(bytes + sizes.offset, sizes.size, all, words, 1))
        return refuse();
    for (size_t i = 0; i < choices.size; i++) {
        const size_t choice = bytes[choices.offset + i];

        if (choice >= sizes.size)
            return refuse();
        values[i * unpacker->columns] = words[choice];
        unpacker->size += words[choice].size;
    }
    return 0;
}

/* Both `at` and `bytes` have COPY_SIZE to spare. */
static ALWAYS_INLINE char *put_piece(char *restrict at, const char *restrict bytes,
                                     struct piece piece)
{
    bytes16_store(at, bytes16_load(bytes + piece.offset));
    for (size_t done = COPY_SIZE; __builtin_expect(done < piece.size, 0); done += COPY_SIZE)
        bytes16_store(at + done, bytes16_load(bytes + piece.offset + done));
    return at + piece.size;
}

static void put_rows(const struct unpacker *unpacker, char *restrict at)
{
    const char *bytes = unpacker->bytes.data;
    const struct piece *leads = unpacker->leads;
    const struct piece *value = unpacker->values;
    const size_t columns = unpacker->columns;

    for (size_t row = unpacker->count; row; row--) {
        for (size_t column = 0; column < columns; column++)
            at = put_piece(put_piece(at, bytes, leads[column]), bytes, *value++);
        at = put_piece(at, bytes, leads[columns]);
    }
}

int row_codec_unpack(struct slice packed, struct buffer *out)
{
    struct unpacker unpacker = {unpack_of(packed)};
    const uint64_t count = unpacker.count = unpack_number(&unpacker.in);
    const uint64_t columns = unpacker.columns = unpack_number(&unpacker.in);

    if (packed.size > UNPACKED_MAX || !count || !columns || columns > UNPACKED_MAX / count)
        return refuse();
    unpacker.leads = memory_new((columns + 1 + count * columns) * sizeof(struct piece));
    if (!unpacker.leads)
        return ENOMEM;
    unpacker.values = unpacker.leads + columns + 1;
    buffer_reserve(&unpacker.bytes, 4 * packed.size);

    int err = 0;
    for (size_t column = 0; column < columns && !err; column++)
        err = take_column(&unpacker, column);
    take_lead(&unpacker, columns);
    if (!err && (unpacker.in.failed || unpacker.size > UNPACKED_MAX))
        err = refuse();
    if (!err && (!buffer_reserve(&unpacker.bytes, COPY_SIZE) || unpacker.bytes.failed ||
                 !buffer_reserve(out, unpacker.size + COPY_SIZE)))
        err = error_plain(ENOMEM);
    if (!err) {
        put_rows(&unpacker, out->data + out->size);
        out->size += unpacker.size;
    }
    memory_free(unpacker.leads);
    buffer_release(&unpacker.bytes);
    return err;
}

/*
 * Packs the rows of one block, for compaction. zstd makes them about as small, but takes three
 * times as long as LZ4 to unpack them, which every read and load would pay. This takes under twice.
 * It leaves free text to zstd, and handles what rows mostly have: numbers, dates and a few words.
 *
 * What all of a column's values start or end with is stored once. What is left of them is stored
 * value by value, or as a dictionary if they repeat.
 *
 *   numbers  rows, and columns; then for each column:
 *     slice    the bytes that come before its value in every row, with any comma
 *     string   the size of each value, as a byte
 *     string   the values, end to end
 *     string   for each row, which value it has; empty if each has its own
 *   slice    the bytes that end every row
 *
 * A string is its size and, unless that is 0, a slice with its alphabet. With one letter, nothing
 * follows. With up to 16, four bits for each byte do, the low ones first. If the alphabet is empty,
 * a slice with a zstd frame does.
 */
#ifndef STORAGE_BLOCK_ROW_CODEC_H
#define STORAGE_BLOCK_ROW_CODEC_H

#include "base/buffer.h"

/*
 * Appends the rows, packed. They are CSV without line ends, and each has at least `columns` fields.
 * ERANGE if values are too long for it, which leaves `out` as it was.
 */
int row_codec_pack(const struct slice *rows, size_t count, size_t columns, struct buffer *out);

/* Appends the rows, each with a line end. EUCLEAN if `packed` is malformed. */
int row_codec_unpack(struct slice packed, struct buffer *out);

#endif

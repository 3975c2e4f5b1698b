/*
 * Compresses a list of numbers by byte planes: all of their lowest bytes as one zstd frame, then
 * the next bytes, and so on. Random low bytes then do not spoil the regular high ones.
 *
 *   number  how many numbers there are
 *   number  how many planes: the bytes that the largest number needs
 *   slices  the planes
 */
#ifndef BASE_BYTE_PLANES_H
#define BASE_BYTE_PLANES_H

#include "base/numbers.h"
#include "base/varint.h"

int byte_planes_pack(const struct number_list *list, struct buffer *out);

/* Replaces the list's contents. EUCLEAN if they are malformed. */
int byte_planes_unpack(struct unpack *in, struct number_list *list);

#endif

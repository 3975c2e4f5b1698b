/*
 * How each part of a batch was read. Their metadata blob is a zstd frame, with this for each part:
 *
 *   number   its index in the batch's list of parts, which may have blank ones too
 *   slice    its dialect, as a tagged record; empty if it is that of the part before
 *   numbers  the six of struct data_layout
 *   slice    its other lines, as a bitmap
 */
#ifndef STORAGE_TABLE_PART_READINGS_H
#define STORAGE_TABLE_PART_READINGS_H

#include "format/request.h"
#include "storage/kv/kv.h"

/* Start one as {0}, and either add to it, or load it and read it. */
struct part_readings {
    struct buffer bytes;
    struct buffer last_dialect;

    struct unpack rest;
    uint64_t index; /* these two are of the part last read */
    struct known_reading known;
};

int part_readings_add(struct part_readings *readings, size_t index, const struct dialect *dialect,
                      const struct reader_summary *summary);

int part_readings_load(struct part_readings *readings, struct kv *kv, uint64_t table, uint64_t id);

static inline bool part_readings_has_next(const struct part_readings *readings)
{
    return unpack_has_more(&readings->rest);
}

/* The readers of the part before must have been closed. */
int part_readings_next(struct part_readings *readings);
void part_readings_release(struct part_readings *readings);

#endif

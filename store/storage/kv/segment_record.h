/* A segment's name, and its record in LMDB. See segment.h. */
#ifndef STORAGE_KV_SEGMENT_RECORD_H
#define STORAGE_KV_SEGMENT_RECORD_H

#include "base/serial.h"

#define SEGMENT_NAME_PREFIX "segment-"

struct segment_name {
    char string[32];
};
struct segment_name segment_name(uint64_t id);

struct segment_record {
    uint64_t size;
    uint64_t values; /* the total size of the values that it was written for */
    uint64_t live;
    uint64_t is_compacted; /* compaction wrote it, and not a load */
};

extern const struct serial_type segment_record_type;

#endif

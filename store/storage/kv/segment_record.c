#include "storage/kv/segment_record.h"

#include <inttypes.h>
#include <stdio.h>

static const struct serial_field segment_record_fields[] = {
    {MEMBER(segment_record, size)},
    {MEMBER(segment_record, values)},
    {MEMBER(segment_record, live)},
    {MEMBER(segment_record, is_compacted)},
};
const struct serial_type segment_record_type = {FIELDS(segment_record, segment_record_fields)};

struct segment_name segment_name(uint64_t id)
{
    struct segment_name name;

    snprintf(name.string, sizeof name.string, SEGMENT_NAME_PREFIX "%" PRIu64, id);
    return name;
}

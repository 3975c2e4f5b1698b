#include "storage/table/part_readings.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "storage/table/meta_blob.h"

int part_readings_add(struct part_readings *readings, size_t index, const struct dialect *dialect,
                      const struct reader_summary *summary)
{
    const struct data_layout *data = &summary->data;
    const uint64_t numbers[] = {data->header_line, data->lines_skipped, data->offset,
                                data->lines,       data->records,       data->digest};
    struct buffer packed = {0};

    serial_pack(&packed, SERIAL_TAGGED, &dialect_type, dialect);

    const bool is_same = slice_equal(buffer_slice(&packed), buffer_slice(&readings->last_dialect));
    pack_number(&readings->bytes, index);
    pack_slice(&readings->bytes, is_same ? (struct slice){0} : buffer_slice(&packed));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pack_number(&readings->bytes, numbers[i]);
    pack_slice(&readings->bytes, summary->other_lines);
    buffer_release(&readings->last_dialect);
    readings->last_dialect = packed;
    return packed.failed ? buffer_status(&packed) : buffer_status(&readings->bytes);
}

int part_readings_load(struct part_readings *readings, struct kv *kv, uint64_t table, uint64_t id)
{
    const int err = meta_blob_get_compressed(kv, table, id, &readings->bytes);

    readings->rest = unpack_of(buffer_slice(&readings->bytes));
    return err;
}

int part_readings_next(struct part_readings *readings)
{
    struct unpack *in = &readings->rest;
    struct data_layout *data = &readings->known.data;
    uint64_t *const numbers[] = {&data->header_line, &data->lines_skipped, &data->offset,
                                 &data->lines,       &data->records,       &data->digest};

    readings->index = unpack_number(in);

    const struct slice dialect = unpack_slice(in);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = unpack_number(in);
    readings->known.other_lines = unpack_slice(in);
    if (in->failed)
        return error_set(EUCLEAN, "the store is damaged: a batch's list of parts is malformed");
    if (!dialect.size)
        return 0;
    dialect_release(&readings->known.dialect);
    return dialect_unpack(&readings->known.dialect, SERIAL_TAGGED, dialect);
}

void part_readings_release(struct part_readings *readings)
{
    buffer_release(&readings->bytes);
    buffer_release(&readings->last_dialect);
    dialect_release(&readings->known.dialect);
    *readings = (struct part_readings){0};
}

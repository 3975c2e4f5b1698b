#include "load/bind/part_cursor.h"

#include <errno.h>

enum {
    BLANK_SIZE_MAX = 512 /* room enough for nothing, compressed in any way */
};

static int unpack_archive(struct part_cursor *cursor)
{
    const struct resolver_request *whole = &cursor->whole;
    struct definition *leader;

    int err = definition_load(whole->kv, whole->table, whole->range->read_under, &leader);
    if (err)
        return err;
    err = part_list_unpack(&cursor->list, whole->input,
                           &(struct archived_file){header_resolver_is_data_member,
                                                   (leader ? leader : whole->definition)->schema},
                           whole->scratch_directory);
    definition_release(leader);
    return err;
}

int part_cursor_open(struct part_cursor *cursor, const struct resolver_request *whole)
{
    const bool is_archive = whole->range->parts == PARTS_OF_ARCHIVE && !whole->range->edits;
    bool has_next = false;

    cursor->whole = *whole;
    cursor->is_known = whole->reading.parts != 0;

    int err = is_archive ? unpack_archive(cursor) : part_list_open_tar(&cursor->list, whole->input);
    if (!err)
        err = part_readings_load(&cursor->readings, whole->kv, whole->table, whole->reading.parts);
    if (!err)
        err = part_cursor_has_next(cursor, &has_next);
    if (err || has_next)
        return err;
    return error_set(EBADMSG, is_archive
                                  ? "the archive's data files are all empty"
                                  : "the directory has no data file, or only empty ones; "
                                    "make its marker after its files, and see that the files "
                                    "option matches their names");
}

void part_cursor_release(struct part_cursor *cursor)
{
    part_list_release(&cursor->list);
    part_readings_release(&cursor->readings);
    buffer_release(&cursor->path);
}

static int note_text(void *has_text, struct slice bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        *(bool *)has_text |= bytes.data[i] != '\n' && bytes.data[i] != '\r';
    return *(bool *)has_text ? ECANCELED : 0;
}

/* A worker of a dump that had no rows may leave a part that is empty once it is decompressed. */
static int check_blank(struct part_cursor *cursor, size_t index, bool *is_blank)
{
    struct decompressor decompressor = {0};
    struct byte_input input;
    bool has_text = false;

    *is_blank = false;
    if (cursor->list.items[index].size > BLANK_SIZE_MAX)
        return 0;

    int err = part_list_read(&cursor->list, index, &input);
    if (!err)
        err = decompressor_init(&decompressor, input, COMPRESSIONS_ALL);
    if (!err)
        err = byte_input_drain(decompressor_output(&decompressor), note_text, &has_text);
    decompressor_release(&decompressor);
    *is_blank = !err;
    return has_text || err == EBADMSG ? 0 : err;
}

int part_cursor_has_next(struct part_cursor *cursor, bool *has_next)
{
    *has_next = part_readings_has_next(&cursor->readings);
    for (; !cursor->is_known && cursor->next < cursor->list.count; cursor->next++) {
        bool is_blank;
        const int err = check_blank(cursor, cursor->next, &is_blank);

        *has_next = !is_blank;
        if (err || !is_blank)
            return err;
    }
    return 0;
}

int part_cursor_next(struct part_cursor *cursor, struct resolver_request *request)
{
    int err = cursor->is_known ? part_readings_next(&cursor->readings) : 0;
    if (err)
        return err;
    cursor->index = cursor->is_known ? cursor->readings.index : cursor->next++;
    if (cursor->index >= cursor->list.count)
        return error_set(EBADMSG, "it no longer has the parts that it had");

    buffer_set(&cursor->path, cursor->whole.path);
    buffer_printf(&cursor->path, "/%s", part_cursor_name(cursor));
    *request = cursor->whole;
    request->part = cursor->index;
    request->reading = (struct reading){0};
    request->known = cursor->is_known ? &cursor->readings.known : NULL;
    request->path = buffer_slice(&cursor->path);
    request->is_unpacked = cursor->list.is_spooled;
    err = buffer_status(&cursor->path);
    return err ? err : part_list_read(&cursor->list, cursor->index, &request->input);
}

bool archive_has_parts(const struct schema *form, struct byte_input input)
{
    struct archived_file archive = {header_resolver_is_data_member, form, true};

    const bool has_parts = !input.seek(input.context, 0) && !archived_file_open(&archive, input) &&
                           archive.archive.name && !archived_file_next(&archive) &&
                           archive.archive.name;
    archived_file_close(&archive);
    return has_parts;
}

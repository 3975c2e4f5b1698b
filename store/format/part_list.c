#include "format/part_list.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/utf8.h"

static int add_part(struct part_list *list, const char *name, uint64_t offset, uint64_t size)
{
    struct buffer text = {0};

    if (!size)
        return 0;
    if (list->count == PARTS_MAX)
        return error_set(EBADMSG, "it has more than %d data files; deliver fewer, larger ones",
                         PARTS_MAX);
    utf8_add_any(&text, slice_after(slice_of(name), strncmp(name, "./", 2) ? 0 : 2));
    buffer_string(&text);

    char *copy = text.failed ? NULL : memory_copy(text.data, text.size + 1);
    buffer_release(&text);
    if (!copy || memory_grow(&list->items, &list->capacity, list->count + 1, sizeof *list->items)) {
        memory_free(copy);
        return error_plain(ENOMEM);
    }
    list->items[list->count++] = (struct part_file){copy, offset, size};
    return 0;
}

static int compare_parts(const void *a, const void *b)
{
    const struct part_file *first = a;
    const struct part_file *second = b;
    const int order = strcmp(first->name, second->name);

    return order ? order : (first->offset > second->offset) - (first->offset < second->offset);
}

static void sort_parts(struct part_list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_parts);
}

int part_list_open_tar(struct part_list *list, struct byte_input input)
{
    struct archive_reader reader = {0};

    list->whole = input;

    int error = archive_reader_open(&reader, ARCHIVE_KIND_TAR, "directory's archive", input);
    while (!error && !(error = archive_reader_next(&reader)) && reader.name)
        error = add_part(list, reader.name, archive_reader_offset(&reader), reader.size);
    archive_reader_close(&reader);
    sort_parts(list);
    return error;
}

struct unpacking {
    struct scratch *spool;
    uint64_t archive_size;
};

static int spool_bytes(void *context, struct slice bytes)
{
    const struct unpacking *unpacking = context;
    const int error =
        growth_check(unpacking->archive_size, scratch_size(unpacking->spool) + bytes.size);

    return error ? error : scratch_add(unpacking->spool, bytes);
}

int part_list_unpack(struct part_list *list, struct byte_input input, struct archived_file *archive,
                     int scratch_directory)
{
    struct unpacking unpacking = {&list->spool.bytes, input.size};

    scratch_init(unpacking.spool, scratch_directory);
    list->is_spooled = archive->expects_several = true;

    int error = archived_file_open(archive, input);
    while (!error && archive->archive.name) {
        const uint64_t start = scratch_size(unpacking.spool);

        error = byte_input_drain(archived_file_bytes(archive), spool_bytes, &unpacking);
        if (!error)
            error =
                add_part(list, archive->archive.name, start, scratch_size(unpacking.spool) - start);
        if (!error)
            error = archived_file_next(archive);
    }
    archived_file_close(archive);
    list->whole = scratch_input_start(&list->spool);
    sort_parts(list);
    for (size_t i = 1; i < list->count && !error; i++)
        if (strcmp(list->items[i - 1].name, list->items[i].name) == 0)
            error = error_set(EBADMSG,
                              "the archive has \"%s\" twice, as after tar --update; pack it afresh",
                              slice_escape(slice_of(list->items[i].name)).string);
    return error;
}

void part_list_release(struct part_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        memory_free(list->items[i].name);
    memory_free(list->items);
    if (list->is_spooled)
        scratch_release(&list->spool.bytes);
    *list = (struct part_list){0};
}

static int read_part(void *context, void *into, size_t room, size_t *got)
{
    struct part_list *list = context;

    *got = 0;
    room = min(room, list->open->size - list->read);

    const int error = room ? list->whole.read(list->whole.context, into, room, got) : 0;
    list->read += *got;
    return error;
}

static int seek_part(void *context, uint64_t offset)
{
    struct part_list *list = context;

    list->read = min(offset, list->open->size);
    return list->whole.seek(list->whole.context, list->open->offset + list->read);
}

int part_list_read(struct part_list *list, size_t index, struct byte_input *input)
{
    list->open = &list->items[index];
    *input = (struct byte_input){read_part, list, seek_part, list->open->size};
    return seek_part(list, 0);
}

#include "files/rotated_copy.h"

#include <errno.h>
#include <stdio.h>

#include "format/compression.h"
#include "storage/table/inode.h"

struct comparison {
    struct source_reader reader;
    const struct inode *sibling;
    uint64_t offset;
};

static int compare_chunk(void *context, struct slice bytes)
{
    struct comparison *comparison = context;
    const struct inode_meta *sibling = &comparison->sibling->meta;

    if (bytes.size > sibling->size - comparison->offset)
        return error_plain(EBADMSG);
    while (bytes.size) {
        struct slice stored;
        int err = source_peek(&comparison->reader, sibling->source, comparison->offset, &stored);

        if (err)
            return err;
        stored.size = min(stored.size, bytes.size);
        if (memcmp(stored.data, bytes.data, stored.size) != 0)
            return error_plain(EBADMSG);
        comparison->offset += stored.size;
        bytes = slice_after(bytes, stored.size);
    }
    return 0;
}

int rotated_copy_check(struct table *table, struct file_place place, struct content content,
                       bool *is_rotated_copy)
{
    struct blob_store *blobs = &table->store->blobs;
    const struct slice plain_name = compression_strip_suffix(slice_of(place.name));
    char name[NAME_MAX + 1];
    struct inode sibling;

    *is_rotated_copy = false;
    if (plain_name.size == strlen(place.name))
        return 0;
    snprintf(name, sizeof name, "%.*s", (int)plain_name.size, place.name);
    int err = inode_find(table->db, table, (struct file_place){place.parent, name}, &sibling);
    if (err || sibling.meta.state != FILE_APPLIED)
        return err == ENOENT ? 0 : err;

    struct comparison comparison = {.sibling = &sibling};
    struct content_reader reader;
    struct decompressor decompressor;
    source_reader_init(&comparison.reader, blobs->db, blobs);
    err = decompressor_init(&decompressor, content_reader_init(&reader, blobs->db, blobs, content),
                            COMPRESSIONS_ALL);
    if (!err)
        err = byte_input_drain(decompressor_output(&decompressor), compare_chunk, &comparison);
    decompressor_release(&decompressor);
    *is_rotated_copy = !err && comparison.offset == sibling.meta.size;
    content_reader_release(&reader);
    source_reader_release(&comparison.reader);
    return err == EBADMSG ? 0 : err;
}

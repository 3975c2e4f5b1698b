#include "files/rotated_copy.h"

#include <errno.h>
#include <stdio.h>

#include "storage/table/inode.h"

struct comparison {
    struct source_reader reader;
    const struct node *sibling;
    uint64_t offset;
};

static int compare_stretch(void *context, struct text bytes)
{
    struct comparison *comparison = context;
    const struct node_facts *sibling = &comparison->sibling->facts;

    if (bytes.size > sibling->size - comparison->offset)
        return error_plain(EBADMSG);
    while (bytes.size) {
        struct text stored;
        int err = source_peek(&comparison->reader, sibling->source, comparison->offset, &stored);

        if (err)
            return err;
        stored.size = smaller(stored.size, bytes.size);
        if (memcmp(stored.data, bytes.data, stored.size) != 0)
            return error_plain(EBADMSG);
        comparison->offset += stored.size;
        bytes = text_after(bytes, stored.size);
    }
    return 0;
}

int twin_check(struct table *table, struct file_place place, struct content content, bool *is_twin)
{
    struct depot *depot = &table->store->depot;
    const char *dot = strrchr(place.name, '.');
    char name[NAME_MAX + 1];
    struct node sibling;

    *is_twin = false;
    if (!dot || !(text_equal_any_case(text_of(dot), text_of(".gz")) ||
                  text_equal_any_case(text_of(dot), text_of(".zst"))))
        return 0;
    snprintf(name, sizeof name, "%.*s", (int)(dot - place.name), place.name);
    int err = node_find(table, (struct file_place){place.parent, name}, &sibling);
    if (err || sibling.facts.standing != STANDING_APPLIED)
        return err == ENOENT ? 0 : err;

    struct comparison comparison = {.sibling = &sibling};
    struct content_reader reader;
    source_reader_init(&comparison.reader, depot);
    err =
        csv_decompress(content_reader_init(&reader, depot, content), compare_stretch, &comparison);
    *is_twin = !err && comparison.offset == sibling.facts.size;
    content_reader_release(&reader);
    source_reader_release(&comparison.reader);
    return err == EBADMSG ? 0 : err;
}

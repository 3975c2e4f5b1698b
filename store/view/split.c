#include "view/split.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "csv/writer.h"

#define HIVE_DEFAULT "__HIVE_DEFAULT_PARTITION__"

enum {
    UNSEEN = CSV_COLUMNS_MAX, /* as a column: the next of the row's unseen values */
    BUFFERS_KEPT = 4096, /* with more partitions than this, each frees its buffer when written */
    HASH_DIGITS = 17,
};

struct splitting {
    const struct version *version;
    const struct name_list *names;
    struct partitions *partitions;
    size_t columns[SCHEMA_KEY_COLUMNS_MAX]; /* or NAME_UNKNOWN: no file has brought it yet */

    size_t *slots; /* a hash table by values: each is a partition's index plus 1, or 0 */
    size_t slot_count;
    struct buffer values;
    size_t unwritten;
};

static void add_escaped(struct buffer *path, struct text text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        bool mimics_default = i == 0 && text_equal(text, text_of(HIVE_DEFAULT));

        if (c < 0x20 || c == 0x7F || strchr("\"#%'*/:=?\\{[]^", c) || mimics_default)
            buffer_printf(path, "%%%02X", c);
        else
            buffer_add_char(path, (char)c);
    }
}

/* A name that is too long for a directory is cut, and ends with a hash of the whole. */
static void add_directory(struct buffer *path, const char *column, struct text field)
{
    struct buffer value = {0};
    size_t start = path->size;

    csv_add_unquoted(&value, field);
    add_escaped(path, text_of(column));
    buffer_add_char(path, '=');
    if (value.size)
        add_escaped(path, buffer_text(&value));
    else
        buffer_add_string(path, HIVE_DEFAULT);
    path->failed |= value.failed;
    buffer_release(&value);

    struct text name = text_after(buffer_text(path), start);
    if (name.size > NAME_MAX) {
        uint64_t hash = hash_text(name, 0);

        path->size = start + text_clip(name, NAME_MAX - HASH_DIGITS).size;
        buffer_printf(path, "~%016" PRIx64, hash);
    }
    buffer_add_char(path, '/');
}

static size_t *find_slot(const struct splitting *splitting, struct text values)
{
    size_t mask = splitting->slot_count - 1;

    for (size_t at = hash_text(values, 0) & mask;; at = (at + 1) & mask) {
        size_t *slot = &splitting->slots[at];

        if (!*slot ||
            text_equal(buffer_text(&splitting->partitions->items[*slot - 1].values), values))
            return slot;
    }
}

static int grow_slots(struct splitting *splitting)
{
    const struct partitions *partitions = splitting->partitions;

    memory_free(splitting->slots);
    splitting->slot_count = larger(4 * splitting->slot_count, 64);
    splitting->slots = memory_zeroed(splitting->slot_count, sizeof *splitting->slots);
    if (!splitting->slots)
        return ENOMEM;
    for (size_t i = 0; i < partitions->count; i++)
        *find_slot(splitting, buffer_text(&partitions->items[i].values)) = i + 1;
    return 0;
}

static int add_partition(struct splitting *splitting, size_t *slot)
{
    struct partitions *partitions = splitting->partitions;
    struct text values = buffer_text(&splitting->values);

    if (memory_grow(&partitions->items, &partitions->capacity, partitions->count + 1,
                    sizeof *partitions->items))
        return ENOMEM;

    struct partition *partition = &partitions->items[partitions->count++];
    *slot = partitions->count;
    *partition = (struct partition){.touched = partitions->current};
    buffer_add_text(&partition->values, values);
    for (size_t i = 0; i < splitting->names->count; i++)
        add_directory(&partition->path, splitting->names->items[i], csv_take_field(&values));
    if (partition->values.failed || partition->path.failed)
        return error_plain(ENOMEM);
    return 2 * partitions->count > splitting->slot_count ? grow_slots(splitting) : 0;
}

static void gather_values(struct splitting *splitting, const struct row *row)
{
    struct text unseen = row->unseen;

    splitting->values.size = 0;
    for (size_t i = 0; i < splitting->names->count; i++) {
        size_t column = splitting->columns[i];
        struct text rest = row->text;
        struct text field = column == UNSEEN ? csv_take_field(&unseen) : (struct text){0};

        for (size_t at = 0; column < UNSEEN && at <= column; at++)
            field = csv_take_field(&rest);
        buffer_add_text(&splitting->values, field);
        buffer_add_char(&splitting->values, ',');
    }
}

static int write_out(struct splitting *splitting, bool is_last)
{
    struct partitions *partitions = splitting->partitions;
    int err = 0;

    for (size_t i = 0; i < partitions->count && !err; i++) {
        struct partition *partition = &partitions->items[i];
        struct buffer *rows = &partition->unwritten;

        if (rows->size) {
            err = number_list_add(&partition->stretches, partition->size);
            if (!err)
                err = number_list_add(&partition->stretches, scratch_size(&partitions->scratch));
            if (!err)
                err = scratch_add(&partitions->scratch, buffer_text(rows));
        }
        partition->size += rows->size;
        /* Rows that come partition by partition would otherwise leave each a large buffer. */
        if (is_last || !rows->size || partitions->count > BUFFERS_KEPT)
            buffer_release(rows);
        rows->size = 0;
    }
    splitting->unwritten = 0;
    return err;
}

static int add_row(struct splitting *splitting, const struct row *row)
{
    gather_values(splitting, row);
    if (splitting->values.failed)
        return buffer_status(&splitting->values);

    size_t *slot = find_slot(splitting, buffer_text(&splitting->values));
    size_t index = *slot ? *slot - 1 : splitting->partitions->count;
    int err = *slot ? 0 : add_partition(splitting, slot);
    if (err)
        return err;

    struct partition *partition = &splitting->partitions->items[index];
    row_add_line(&partition->unwritten, row, splitting->version->layout->count);
    partition->rows++;
    partition->newest = larger(partition->newest, row->since);
    splitting->unwritten += row->text.size + 1;
    return partition->unwritten.failed ? buffer_status(&partition->unwritten) : 0;
}

static int split(struct splitting *splitting)
{
    const struct version *version = splitting->version;
    const struct table *table = version->table;
    struct block block = {0};
    struct entry entry;

    for (size_t i = 0; i < splitting->names->count; i++) {
        const char *name = splitting->names->items[i];

        splitting->columns[i] = system_column_of(name)
                                    ? UNSEEN
                                    : name_index_find(&version->layout->names, text_of(name));
    }

    int err = grow_slots(splitting);
    for (size_t position = 0; position < tree_count(version->tree) && !err; position++) {
        err = block_load(&block, table->db, table->id, tree_at(version->tree, position));
        while (!err && block_next(&block, &entry))
            if (row_is_live(&entry.row))
                err = add_row(splitting, &entry.row);
        if (!err && splitting->unwritten > 2 * table->store->budget.buffer_size)
            err = write_out(splitting, false);
    }
    block_release(&block);
    return err ? err : write_out(splitting, true);
}

static int compare_paths(const void *a, const void *b)
{
    const struct partition *first = a;
    const struct partition *second = b;

    return text_compare(buffer_text(&first->path), buffer_text(&second->path));
}

/* A row that comes or changes raises `newest`, and one that only goes lowers the count. */
static void inherit_touches(struct partitions *partitions, const struct partitions *older)
{
    for (size_t i = 0; older && older->header == partitions->header && i < partitions->count; i++) {
        struct partition *partition = &partitions->items[i];
        size_t at = partitions_seek(older, buffer_text(&partition->path));

        if (at < older->count && compare_paths(&older->items[at], partition) == 0 &&
            older->items[at].rows == partition->rows &&
            older->items[at].newest == partition->newest)
            partition->touched = older->items[at].touched;
    }
}

int partitions_make(struct version *version, const struct partitions *older,
                    struct partitions **made)
{
    const struct schema *schema = version_schema(version);
    struct partitions *partitions = memory_zeroed(1, sizeof *partitions);

    if (!partitions)
        return ENOMEM;
    atomic_init(&partitions->references, 1);
    partitions->current = version_state(version)->touches.current;
    partitions->header = version_state(version)->touches.header;
    scratch_init(&partitions->scratch, version->table->store->depot.directory);

    struct splitting splitting = {version, schema ? &schema->partitioning : NULL,
                                  .partitions = partitions};
    int err = schema && schema->partitioning.count ? split(&splitting) : 0;
    memory_free(splitting.slots);
    buffer_release(&splitting.values);
    if (err) {
        partitions_release(partitions);
        return err;
    }
    if (partitions->count)
        qsort(partitions->items, partitions->count, sizeof *partitions->items, compare_paths);
    inherit_touches(partitions, older);
    *made = partitions;
    return 0;
}

void partitions_release(struct partitions *partitions)
{
    if (!partitions || atomic_fetch_sub(&partitions->references, 1) != 1)
        return;
    for (size_t i = 0; i < partitions->count; i++) {
        struct partition *partition = &partitions->items[i];

        buffer_release(&partition->path);
        buffer_release(&partition->values);
        buffer_release(&partition->unwritten);
        number_list_release(&partition->stretches);
    }
    memory_free(partitions->items);
    scratch_release(&partitions->scratch);
    memory_free(partitions);
}

size_t partitions_seek(const struct partitions *partitions, struct text path)
{
    size_t low = 0;

    for (size_t high = partitions->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (text_compare(buffer_text(&partitions->items[middle].path), path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int partition_read(const struct partitions *partitions, const struct partition *partition,
                   char *into, size_t size, uint64_t offset)
{
    const struct number_list *stretches = &partition->stretches;
    int err = 0;

    for (size_t i = 0; i < stretches->count && size && !err; i += 2) {
        uint64_t end = i + 2 < stretches->count ? stretches->items[i + 2] : partition->size;
        size_t part = offset < end ? smaller(size, end - offset) : 0;

        if (part)
            err = scratch_read(&partitions->scratch, into, part,
                               stretches->items[i + 1] + (offset - stretches->items[i]));
        into += part;
        offset += part;
        size -= part;
    }
    return err;
}

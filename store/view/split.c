#include "view/split.h"

#include <errno.h>
#include <stdlib.h>

#include "base/crew.h"
#include "base/hash.h"
#include "base/memory.h"
#include "csv/writer.h"
#include "view/hive.h"

enum {
    UNSEEN = CSV_COLUMNS_MAX, /* as a column: the next of the row's unseen values */
    BUFFERS_KEPT = 4096, /* with more partitions than this, each frees its buffer when written */
    BLOCKS_WORTH_A_THREAD = 128,
};

/* A place in a hash table by values. It is apart from its partition, so that many fit the cache. */
struct slot {
    size_t number; /* the partition's index plus 1, or 0 */
    size_t size;
    char start[16]; /* of its values, which are seldom longer */
};

/* One thread's pass over some blocks. */
struct splitting {
    const struct version *version;
    const struct name_list *names;
    size_t first; /* block */
    size_t end;
    size_t file;
    struct scratch *scratch;
    struct partitions found;                /* of which only the items are used */
    size_t columns[SCHEMA_KEY_COLUMNS_MAX]; /* or NAME_UNKNOWN: no file has brought it yet */

    struct slot *slots;
    size_t slot_count;
    struct buffer values;
    size_t unwritten;
};

static IN_LINE bool is_slot_of(const struct splitting *splitting, const struct slot *slot,
                               struct text values)
{
    if (slot->size <= sizeof slot->start)
        return text_equal((struct text){slot->start, slot->size}, values);
    return text_equal(buffer_text(&splitting->found.items[slot->number - 1].values), values);
}

static IN_LINE struct slot *find_slot(const struct splitting *splitting, struct text values)
{
    size_t mask = splitting->slot_count - 1;

    for (size_t at = hash_text(values, 0) & mask;; at = (at + 1) & mask) {
        struct slot *slot = &splitting->slots[at];

        if (!slot->number || is_slot_of(splitting, slot, values))
            return slot;
    }
}

static void add_slot(struct splitting *splitting, size_t index)
{
    struct text values = buffer_text(&splitting->found.items[index].values);
    struct slot *slot = find_slot(splitting, values);

    *slot = (struct slot){index + 1, values.size};
    text_put(slot->start, (struct text){values.data, smaller(values.size, sizeof slot->start)});
}

static int grow_slots(struct splitting *splitting)
{
    const struct partitions *partitions = &splitting->found;

    memory_free(splitting->slots);
    splitting->slot_count = larger(4 * splitting->slot_count, 64);
    splitting->slots = memory_zeroed(splitting->slot_count, sizeof *splitting->slots);
    if (!splitting->slots)
        return ENOMEM;
    for (size_t i = 0; i < partitions->count; i++)
        add_slot(splitting, i);
    return 0;
}

static int add_partition(struct splitting *splitting, struct text values)
{
    struct partitions *partitions = &splitting->found;

    if (memory_grow(&partitions->items, &partitions->capacity, partitions->count + 1,
                    sizeof *partitions->items))
        return ENOMEM;

    struct partition *partition = &partitions->items[partitions->count++];
    *partition = (struct partition){.touched = version_state(splitting->version)->touches.current};
    buffer_add_text(&partition->values, values);
    for (size_t i = 0; i < splitting->names->count; i++)
        hive_add_directory(&partition->path, splitting->names->items[i], csv_take_field(&values));
    if (partition->values.failed || partition->path.failed)
        return error_plain(ENOMEM);
    add_slot(splitting, partitions->count - 1);
    return 2 * partitions->count > splitting->slot_count ? grow_slots(splitting) : 0;
}

/* As CSV. They lie in the row, or in the splitting's `values`. */
static struct text gather_values(struct splitting *splitting, const struct row *row)
{
    struct text unseen = row->unseen;

    splitting->values.size = 0;
    for (size_t i = 0; i < splitting->names->count; i++) {
        size_t column = splitting->columns[i];
        struct text field = {0};

        if (column <= UNSEEN)
            field = column == UNSEEN ? csv_take_field(&unseen) : csv_field_at(row->text, column);
        if (splitting->names->count == 1)
            return field;
        buffer_add_text(&splitting->values, field);
        buffer_add_char(&splitting->values, ',');
    }
    return buffer_text(&splitting->values);
}

static int add_stretch(struct partition *partition, struct stretch stretch)
{
    if (memory_grow(&partition->stretches, &partition->stretch_capacity,
                    partition->stretch_count + 1, sizeof stretch))
        return ENOMEM;
    partition->stretches[partition->stretch_count++] = stretch;
    return 0;
}

static int write_out(struct splitting *splitting, bool is_last)
{
    struct partitions *partitions = &splitting->found;
    int err = 0;

    for (size_t i = 0; i < partitions->count && !err; i++) {
        struct partition *partition = &partitions->items[i];
        struct buffer *rows = &partition->unwritten;

        if (rows->size)
            err = add_stretch(partition, (struct stretch){partition->size, splitting->file,
                                                          scratch_size(splitting->scratch)});
        if (!err)
            err = scratch_add(splitting->scratch, buffer_text(rows));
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
    struct text values = gather_values(splitting, row);

    if (splitting->values.failed)
        return buffer_status(&splitting->values);

    size_t number = find_slot(splitting, values)->number;
    size_t index = number ? number - 1 : splitting->found.count;
    int err = number ? 0 : add_partition(splitting, values);
    if (err)
        return err;

    struct partition *partition = &splitting->found.items[index];
    row_add_line(&partition->unwritten, row, splitting->version->layout->count);
    partition->rows++;
    partition->newest = larger(partition->newest, row->since);
    splitting->unwritten += row->text.size + 1;
    if (partition->unwritten.failed)
        return buffer_status(&partition->unwritten);
    memory_expect_writes(partition->unwritten.data + partition->unwritten.size);
    return 0;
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
    for (size_t position = splitting->first; position < splitting->end && !err; position++) {
        err = block_load(&block, table->db, table->id, tree_at(version->tree, position));
        while (!err && block_next(&block, &entry))
            if (row_is_live(&entry.row))
                err = add_row(splitting, &entry.row);
        if (!err && splitting->unwritten > 3 * table->store->budget.buffer_size)
            err = write_out(splitting, false);
    }
    block_release(&block);
    memory_free(splitting->slots);
    buffer_release(&splitting->values);
    return err ? err : write_out(splitting, true);
}

static int compare_paths(const void *a, const void *b)
{
    const struct partition *first = a;
    const struct partition *second = b;

    return text_compare(buffer_text(&first->path), buffer_text(&second->path));
}

static void partition_release(struct partition *partition)
{
    buffer_release(&partition->path);
    buffer_release(&partition->values);
    buffer_release(&partition->unwritten);
    memory_free(partition->stretches);
}

static int append_rows(struct partition *partition, const struct partition *later)
{
    int err = 0;

    for (size_t i = 0; i < later->stretch_count && !err; i++) {
        struct stretch stretch = later->stretches[i];

        stretch.start += partition->size;
        err = add_stretch(partition, stretch);
    }
    partition->size += later->size;
    partition->rows += later->rows;
    partition->newest = larger(partition->newest, later->newest);
    return err;
}

/*
 * Takes over what a pass over later keys has found, even after an error, and keeps it all by path.
 */
static int absorb(struct partitions *partitions, struct partitions *later, int err)
{
    if (!err)
        err = memory_grow(&partitions->items, &partitions->capacity,
                          partitions->count + later->count, sizeof *partitions->items);

    size_t count = partitions->count;
    for (size_t i = 0; i < later->count; i++) {
        struct partition *partition = &later->items[i];
        size_t at = partitions_seek(partitions, buffer_text(&partition->path));
        bool is_known =
            at < partitions->count && compare_paths(&partitions->items[at], partition) == 0;

        if (!err && is_known)
            err = append_rows(&partitions->items[at], partition);
        if (!err && !is_known)
            partitions->items[count++] = *partition;
        else
            partition_release(partition);
    }
    memory_free(later->items);
    partitions->count = count;
    if (count)
        qsort(partitions->items, count, sizeof *partitions->items, compare_paths);
    return err;
}

struct passes {
    struct splitting all[SPLITTERS_MAX];
    size_t count;
    atomic_size_t next;
};

static int run_passes(void *context)
{
    struct passes *passes = context;
    int err = 0;

    for (size_t i; !err && (i = atomic_fetch_add(&passes->next, 1)) < passes->count;)
        err = split(&passes->all[i]);
    return err;
}

static int split_table(const struct version *version, struct partitions *partitions)
{
    size_t blocks = tree_count(version->tree);
    struct passes passes = {.count = smaller(smaller(crew_processors(), SPLITTERS_MAX),
                                             1 + blocks / BLOCKS_WORTH_A_THREAD)};

    for (size_t i = 0; i < passes.count; i++)
        passes.all[i] = (struct splitting){version,
                                           &version_schema(version)->partitioning,
                                           blocks * i / passes.count,
                                           blocks * (i + 1) / passes.count,
                                           i,
                                           &partitions->files[i]};

    int err = crew_run(passes.count, run_passes, &passes);
    for (size_t i = 0; i < passes.count; i++)
        err = absorb(partitions, &passes.all[i].found, err);
    return err;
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
    for (size_t i = 0; i < SPLITTERS_MAX; i++)
        scratch_init(&partitions->files[i], version->table->store->depot.directory);

    int err = schema && schema->partitioning.count ? split_table(version, partitions) : 0;
    if (err) {
        partitions_release(partitions);
        return err;
    }
    inherit_touches(partitions, older);
    *made = partitions;
    return 0;
}

void partitions_release(struct partitions *partitions)
{
    if (!partitions || atomic_fetch_sub(&partitions->references, 1) != 1)
        return;
    for (size_t i = 0; i < partitions->count; i++)
        partition_release(&partitions->items[i]);
    memory_free(partitions->items);
    for (size_t i = 0; i < SPLITTERS_MAX; i++)
        scratch_release(&partitions->files[i]);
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
    int err = 0;

    for (size_t i = 0; i < partition->stretch_count && size && !err; i++) {
        const struct stretch *stretch = &partition->stretches[i];
        uint64_t end = i + 1 < partition->stretch_count ? stretch[1].start : partition->size;
        size_t part = offset < end ? smaller(size, end - offset) : 0;

        if (part)
            err = scratch_read(&partitions->files[stretch->file], into, part,
                               stretch->offset + (offset - stretch->start));
        into += part;
        offset += part;
        size -= part;
    }
    return err;
}

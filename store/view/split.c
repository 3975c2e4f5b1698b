#include "view/split.h"

#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "format/csv/writer.h"
#include "storage/table/hidden_order.h"
#include "view/hive.h"

enum {
    HIDDEN = COLUMNS_MAX, /* as a column: the first of the row's hidden values */
    BUFFERS_KEPT = 4096,  /* above this many partitions, buffers are freed once written */
    BLOCKS_WORTH_A_THREAD = 128,
    FOUND_OVERHEAD = 512, /* bytes for a partition's struct, slots and smallest buffers */
};

/*
 * A slot of the hash table that maps column values to partitions. Slots are small and separate from
 * the partitions, so that many fit in the CPU cache.
 */
struct slot {
    size_t number; /* the partition's index plus 1, or 0 */
    size_t size;
    char start[16]; /* a prefix of the values, and usually all of them */
};

/* A partition as one thread has seen it since its last run. */
struct found_partition {
    struct partition_meta meta;
    struct buffer path;
    struct buffer extents;
    struct buffer values; /* the fields that its rows share */
    struct buffer unwritten;
};

/* One thread's pass over some blocks. */
struct splitting {
    const struct version *version;
    const struct name_list *names;
    size_t first; /* the first block */
    size_t end;
    size_t file;
    struct scratch *scratch;
    size_t columns[SCHEMA_KEY_COLUMNS_MAX]; /* NAME_UNKNOWN if the table lacks it so far */

    struct found_partition *found;
    size_t found_count;
    size_t found_capacity;
    size_t found_size;  /* about how much memory they take, without their rows */
    size_t found_limit; /* past which they are written as a run */
    struct scratch records;
    struct buffer runs; /* an array of struct partition_run, in `records` */

    struct slot *slots;
    size_t slot_count;
    struct buffer values;
    size_t unwritten;
};

static ALWAYS_INLINE bool is_slot_of(const struct splitting *splitting, const struct slot *slot,
                                     struct slice values)
{
    if (slot->size <= sizeof slot->start)
        return slice_equal((struct slice){slot->start, slot->size}, values);
    return slice_equal(buffer_slice(&splitting->found[slot->number - 1].values), values);
}

static ALWAYS_INLINE struct slot *find_slot(const struct splitting *splitting, struct slice values)
{
    size_t mask = splitting->slot_count - 1;

    for (size_t at = hash_slice(values, 0) & mask;; at = (at + 1) & mask) {
        struct slot *slot = &splitting->slots[at];

        if (!slot->number || is_slot_of(splitting, slot, values))
            return slot;
    }
}

static void add_slot(struct splitting *splitting, size_t index)
{
    struct slice values = buffer_slice(&splitting->found[index].values);
    struct slot *slot = find_slot(splitting, values);

    *slot = (struct slot){index + 1, values.size};
    slice_put(slot->start, (struct slice){values.data, min(values.size, sizeof slot->start)});
}

static int grow_slots(struct splitting *splitting)
{
    memory_free(splitting->slots);
    splitting->slot_count = max(4 * splitting->slot_count, 64);
    splitting->slots = memory_zeroed(splitting->slot_count, sizeof *splitting->slots);
    if (!splitting->slots)
        return ENOMEM;
    for (size_t i = 0; i < splitting->found_count; i++)
        add_slot(splitting, i);
    return 0;
}

static int add_partition(struct splitting *splitting, struct slice values)
{
    if (memory_grow(&splitting->found, &splitting->found_capacity, splitting->found_count + 1,
                    sizeof *splitting->found))
        return ENOMEM;

    struct found_partition *partition = &splitting->found[splitting->found_count++];
    *partition = (struct found_partition){
        .meta.changed_in_batch = version_state(splitting->version)->view_versions.current};
    buffer_add_slice(&partition->values, values);
    for (size_t i = 0; i < splitting->names->count; i++)
        hive_add_directory(&partition->path, splitting->names->items[i], csv_take_field(&values));
    if (partition->values.failed || partition->path.failed)
        return error_plain(ENOMEM);
    splitting->found_size += FOUND_OVERHEAD + partition->values.capacity + partition->path.capacity;
    add_slot(splitting, splitting->found_count - 1);
    return 2 * splitting->found_count > splitting->slot_count ? grow_slots(splitting) : 0;
}

/* The row's partition values as CSV. The result points into the row or `splitting->values`. */
static struct slice gather_values(struct splitting *splitting, const struct row *row)
{
    splitting->values.size = 0;
    for (size_t i = 0; i < splitting->names->count; i++) {
        size_t column = splitting->columns[i];
        struct slice field = {0};

        if (column < NAME_AMBIGUOUS)
            field = column >= HIDDEN ? csv_field_at(row->hidden, column - HIDDEN)
                                     : csv_field_at(row->text, column);
        if (splitting->names->count == 1)
            return field;
        buffer_add_slice(&splitting->values, field);
        buffer_add_char(&splitting->values, ',');
    }
    return buffer_slice(&splitting->values);
}

static int write_rows(struct splitting *splitting, struct found_partition *partition)
{
    struct partition_extent extent = {partition->meta.size, splitting->file,
                                      scratch_size(splitting->scratch)};

    buffer_add(&partition->extents, &extent, sizeof extent);
    splitting->found_size += sizeof extent;
    partition->meta.size += partition->unwritten.size;

    int err = buffer_status(&partition->extents);
    return err ? err : scratch_add(splitting->scratch, buffer_slice(&partition->unwritten));
}

static int write_out(struct splitting *splitting, bool is_last)
{
    int err = 0;

    for (size_t i = 0; i < splitting->found_count && !err; i++) {
        struct buffer *rows = &splitting->found[i].unwritten;

        if (rows->size)
            err = write_rows(splitting, &splitting->found[i]);
        /* If rows are clustered by partition, each would otherwise keep a large, idle buffer. */
        if (is_last || rows->size < rows->capacity / 4 || splitting->found_count > BUFFERS_KEPT)
            buffer_release(rows);
        rows->size = 0;
    }
    splitting->unwritten = 0;
    return err;
}

static void forget_found(struct splitting *splitting)
{
    for (size_t i = 0; i < splitting->found_count; i++) {
        struct found_partition *partition = &splitting->found[i];

        buffer_release(&partition->path);
        buffer_release(&partition->extents);
        buffer_release(&partition->values);
        buffer_release(&partition->unwritten);
    }
    splitting->found_count = splitting->found_size = 0;
}

static int compare_paths(const void *a, const void *b)
{
    const struct found_partition *first = a;
    const struct found_partition *second = b;

    return slice_compare(buffer_slice(&first->path), buffer_slice(&second->path));
}

/* Writes the partitions found so far as a sorted run, and empties the hash table. */
static int write_run(struct splitting *splitting)
{
    if (!splitting->found_count)
        return 0;

    struct partition_run run = {&splitting->records, scratch_size(&splitting->records)};
    int err = write_out(splitting, true);
    qsort(splitting->found, splitting->found_count, sizeof *splitting->found, compare_paths);
    for (size_t i = 0; i < splitting->found_count && !err; i++) {
        const struct found_partition *found = &splitting->found[i];
        struct partition partition = {found->meta, buffer_slice(&found->path),
                                      buffer_slice(&found->extents)};

        err = partition_add_record(&splitting->records, &partition);
    }
    forget_found(splitting);
    memset(splitting->slots, 0, splitting->slot_count * sizeof *splitting->slots);
    run.end = scratch_size(&splitting->records);
    buffer_add(&splitting->runs, &run, sizeof run);
    return err ? err : buffer_status(&splitting->runs);
}

static int add_row(struct splitting *splitting, const struct row *row)
{
    struct slice values = gather_values(splitting, row);

    if (splitting->values.failed)
        return buffer_status(&splitting->values);

    size_t number = find_slot(splitting, values)->number;
    size_t index = number ? number - 1 : splitting->found_count;
    int err = number ? 0 : add_partition(splitting, values);
    if (err)
        return err;

    struct found_partition *partition = &splitting->found[index];
    size_t old_size = partition->unwritten.size;
    row_add_line(&partition->unwritten, row, splitting->version->columns->count);
    partition->meta.rows++;
    partition->meta.newest = max(partition->meta.newest, row->changed_in);
    splitting->unwritten += partition->unwritten.size - old_size;
    if (partition->unwritten.failed)
        return buffer_status(&partition->unwritten);
    memory_prefault(partition->unwritten.data + partition->unwritten.size);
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

        splitting->columns[i] =
            system_column_of(name)
                ? HIDDEN +
                      hidden_order_find(hidden_order_of(version->columns, version_schema(version)),
                                        system_column_of(name))
                : name_index_find(&version->columns->names, slice_of(name));
    }

    int err = grow_slots(splitting);
    for (size_t position = splitting->first; position < splitting->end && !err; position++) {
        err = block_load(&block, table->db, table->id, block_index_at(version->blocks, position));
        while (!err && block_next(&block, &entry))
            if (row_is_live(&entry.row))
                err = add_row(splitting, &entry.row);
        if (!err && splitting->unwritten > 3 * table->store->budget.buffer_size)
            err = write_out(splitting, false);
        if (!err && splitting->found_size > splitting->found_limit)
            err = write_run(splitting);
    }
    if (!err)
        err = write_run(splitting);
    forget_found(splitting);
    memory_free(splitting->found);
    block_release(&block);
    memory_free(splitting->slots);
    buffer_release(&splitting->values);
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

static int build_index(struct passes *passes, struct partition_index *index,
                       const struct partition_index *older)
{
    struct buffer *runs = &passes->all[0].runs;

    for (size_t i = 1; i < passes->count; i++)
        buffer_add_slice(runs, buffer_slice(&passes->all[i].runs));
    if (runs->failed)
        return buffer_status(runs);
    return partition_index_build(index, (struct partition_run *)runs->data,
                                 runs->size / sizeof(struct partition_run), older);
}

static int split_table(const struct version *version, const struct partition_index *older,
                       struct partitions *partitions)
{
    const struct budget *budget = partitions->budget;
    size_t blocks = block_index_count(version->blocks);
    struct passes passes = {.count = min(min(parallel_processors(), SPLITTERS_MAX),
                                         1 + blocks / BLOCKS_WORTH_A_THREAD)};

    for (size_t i = 0; i < passes.count; i++) {
        passes.all[i] = (struct splitting){
            .version = version,
            .names = &version_schema(version)->partitioning,
            .first = blocks * i / passes.count,
            .end = blocks * (i + 1) / passes.count,
            .file = i,
            .scratch = &partitions->files[i],
            .found_limit = max(budget->cache_size / passes.count, budget->buffer_size),
        };
        scratch_init(&passes.all[i].records, partitions->files[i].directory);
    }

    int err = parallel_run(passes.count, run_passes, &passes);
    if (!err)
        err = build_index(&passes, &partitions->index, older);
    for (size_t i = 0; i < passes.count; i++) {
        scratch_release(&passes.all[i].records);
        buffer_release(&passes.all[i].runs);
    }
    return err;
}

/*
 * Charges a scratch file's memory to the cache budget. If that would exceed the budget, it flushes
 * the memory to disk instead, unless the flush fails.
 */
static void cache_or_flush(struct partitions *partitions, struct scratch *scratch)
{
    struct budget *budget = partitions->budget;
    size_t size = scratch->tail.capacity;

    if (atomic_fetch_add(&budget->partitions_cached, size) + size > budget->cache_size &&
        scratch_flush(scratch) == 0)
        atomic_fetch_sub(&budget->partitions_cached, size);
    else
        partitions->cached += size;
}

int partitions_make(struct version *version, const struct partitions *older,
                    struct partitions **made)
{
    const struct schema *schema = version_schema(version);
    struct store *store = version->table->store;
    struct partitions *partitions = memory_zeroed(1, sizeof *partitions);

    if (!partitions)
        return ENOMEM;
    atomic_init(&partitions->references, 1);
    partitions->current = version_state(version)->view_versions.current;
    partitions->header = version_state(version)->view_versions.header;
    partitions->budget = &store->budget;
    partition_index_init(&partitions->index, store->blobs.directory);
    for (size_t i = 0; i < SPLITTERS_MAX; i++)
        scratch_init(&partitions->files[i], store->blobs.directory);

    /* A new header changes every partition. */
    const struct partition_index *comparable =
        older && older->header == partitions->header ? &older->index : NULL;
    int err =
        schema && schema->partitioning.count ? split_table(version, comparable, partitions) : 0;
    if (err) {
        partitions_release(partitions);
        return err;
    }
    cache_or_flush(partitions, &partitions->index.offsets);
    cache_or_flush(partitions, &partitions->index.records);
    for (size_t i = 0; i < SPLITTERS_MAX; i++)
        cache_or_flush(partitions, &partitions->files[i]);
    *made = partitions;
    return 0;
}

void partitions_release(struct partitions *partitions)
{
    if (!partitions || atomic_fetch_sub(&partitions->references, 1) != 1)
        return;
    atomic_fetch_sub(&partitions->budget->partitions_cached, partitions->cached);
    partition_index_release(&partitions->index);
    for (size_t i = 0; i < SPLITTERS_MAX; i++)
        scratch_release(&partitions->files[i]);
    memory_free(partitions);
}

/* The extent that holds byte `offset` of the partition. */
static size_t find_extent(const struct partition *partition, uint64_t offset)
{
    size_t low = 0;

    for (size_t high = partition_extent_count(partition); high - low > 1;) {
        size_t middle = low + (high - low) / 2;

        if (partition_extent(partition, middle).start <= offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

int partition_read(const struct partitions *partitions, const struct partition *partition,
                   char *into, size_t size, uint64_t offset)
{
    size_t count = partition_extent_count(partition);
    int err = 0;

    for (size_t i = find_extent(partition, offset); i < count && size && !err; i++) {
        struct partition_extent extent = partition_extent(partition, i);
        uint64_t end =
            i + 1 < count ? partition_extent(partition, i + 1).start : partition->meta.size;
        size_t part = min(size, end - offset);

        err = scratch_read(&partitions->files[extent.file], into, part,
                           extent.offset + (offset - extent.start));
        into += part;
        offset += part;
        size -= part;
    }
    return err;
}

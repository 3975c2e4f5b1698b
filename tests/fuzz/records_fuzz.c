/*
 * Stores the input as a record, with a good checksum, and reads it back through a decoder, which
 * the first byte chooses, along with the format. Each update is rolled back, so the database stays
 * empty.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/compress.h"
#include "base/error.h"
#include "base/memory.h"
#include "storage/block/row_codec.h"
#include "storage/kv/meta_copy.h"
#include "storage/table/batch.h"
#include "storage/table/inode.h"
#include "storage/table/meta_blob.h"
#include "storage/table/plan.h"
#include "storage/table/rejects.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    TABLE = 1,
    CLAIMED_SIZE_MAX = 1 << 20,
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static bool is_decoded(int err)
{
    require(err == 0 || err == EUCLEAN);
    return err == 0;
}

/* Copies the bytes, so that ASan checks their bounds. */
static void touch(struct slice text)
{
    struct buffer copy = {0};

    buffer_add_slice(&copy, text);
    buffer_release(&copy);
}

static void put(struct kv *kv, enum keyspace space, uint64_t id, struct slice record)
{
    struct kv_key kv_key;

    require(!kv_put(kv, kv_key_in(&kv_key, space, TABLE, id), record));
}

static void put_chunk(struct kv *kv, enum keyspace space, struct slice plain)
{
    struct buffer frame = {0};
    struct kv_key kv_key;

    kv_key_add(kv_key_in(&kv_key, space, TABLE, 1), 0);
    require(!compress_zstd(plain, COMPRESS_QUICK, &frame) && !kv_put_packed(kv, &kv_key, &frame));
}

static void read_block(struct kv *kv, struct block_ref ref)
{
    struct block block = {0};

    if (is_decoded(block_load(&block, kv, TABLE, &ref)))
        for (struct entry entry; block_next(&block, &entry);) {
            touch(entry.key);
            touch(entry.sequence);
            touch(entry.row.text);
            touch(entry.row.hidden);
        }
    block_release(&block);
}

static void try_block(struct kv *kv, struct slice record)
{
    struct slice body = record;
    enum block_codec codec = BLOCK_PLAIN;

    block_record_open(kv, BLOCK_WHOLE, &body, &codec);
    struct unpack in = unpack_of(body);
    /* A compressed block's claimed size is allocated, which could pass libFuzzer's limit. */
    if (codec > BLOCK_LZ4 || (codec == BLOCK_LZ4 && unpack_number(&in) > CLAIMED_SIZE_MAX))
        return;
    put(kv, KEYSPACE_BLOCK, 1, record);
    read_block(kv, (struct block_ref){.id = 1});
}

static void try_delta(struct kv *kv, struct slice record)
{
    const struct slice base = {"\x01\x00\x07\x01k\x00\x02\x01\x04\x05k,old\n", 16};

    put(kv, KEYSPACE_BLOCK, 1, slice_after(base, kv_encoding(kv) == SERIAL_TAGGED ? 0 : 2));
    put(kv, KEYSPACE_BLOCK, 2, record);
    read_block(kv, (struct block_ref){.id = 2, .base = 1});
}

static void try_plan(struct kv *kv, struct slice record)
{
    struct plan_reader reader = {0};
    const struct decision *decision;

    put_chunk(kv, KEYSPACE_PLAN, record);
    plan_reader_start(&reader, kv, TABLE, 1);
    if (is_decoded(plan_reader_load_after(&reader, slice_of(""), &(bool){false})))
        while ((decision = plan_reader_next(&reader))) {
            touch(decision->key);
            touch(decision->spelling);
            touch(decision->changed_columns);
            touch(decision->reason);
            touch(decision->sequence);
            touch(decision->before.text);
            touch(decision->before.hidden);
            touch(decision->after.text);
            touch(decision->after.hidden);
        }
    plan_reader_release(&reader);
}

static void try_batch(struct kv *kv, struct slice record)
{
    struct batch batch = {0};
    struct buffer line = {0};

    put(kv, KEYSPACE_BATCH, 1, record);
    if (is_decoded(batch_load(&batch, kv, TABLE, 1))) {
        batch_add_prefix(&batch, &line);
        require(line.size == batch_prefix_size(&batch));
        batch_add_audit_line(&batch, &line);
        touch(batch.checkpoint_path);
    }
    buffer_release(&line);
    batch_release(&batch);
}

static void try_column_set(struct kv *kv, struct slice record)
{
    struct column_set *columns;
    struct buffer header = {0};

    put(kv, KEYSPACE_META_BLOB, 1, record);
    if (is_decoded(column_set_load(kv, TABLE, 1, &columns)))
        column_set_add_header(columns, &header);
    column_set_release(columns);
    buffer_release(&header);
}

static void try_dialect(struct kv *kv, struct slice record)
{
    struct dialect dialect = {0};
    struct dialect again = {0};
    uint64_t id;

    put(kv, KEYSPACE_META_BLOB, 1, record);
    if (is_decoded(meta_blob_get_dialect(kv, TABLE, 1, &dialect))) {
        require(!meta_blob_put_struct(kv, TABLE, &dialect_type, &dialect, &id));
        require(!meta_blob_get_dialect(kv, TABLE, id, &again));
        require(again.name_count == dialect.name_count && again.delimiter == dialect.delimiter);
    }
    dialect_release(&dialect);
    dialect_release(&again);
}

static void try_rejects(struct kv *kv, struct slice record)
{
    struct buffer lines = {0};

    put_chunk(kv, KEYSPACE_REJECTS, record);
    if (is_decoded(rejects_render(kv, TABLE, 1, 0, slice_of(">"), &lines)))
        require(lines.size <= record.size);
    buffer_release(&lines);
}

static void try_definition(struct kv *kv, struct slice record)
{
    struct definition *definition;
    struct buffer names = {0};

    put(kv, KEYSPACE_META_BLOB, 1, record);
    int err = definition_load(kv, TABLE, 1, &definition);
    if (err != ENOTSUP && is_decoded(err))
        definition_add_key_names(definition, &names);
    definition_release(definition);
    buffer_release(&names);
}

static void try_inode(struct kv *kv, struct slice record)
{
    struct inode inode;

    put(kv, KEYSPACE_INODE, 1, record);
    if (is_decoded(inode_get(kv, &(struct table){.id = TABLE}, 1, &inode)))
        touch(slice_of(inode.name));
}

static void try_packed_rows(struct kv *kv, struct slice record)
{
    struct buffer rows = {0};

    (void)kv;
    if (is_decoded(row_codec_unpack(record, &rows)))
        touch(buffer_slice(&rows));
    buffer_release(&rows);
}

static int try_input(struct kv *kv, void *context)
{
    static void (*const decoders[])(struct kv *, struct slice) = {
        try_block,   try_delta,   try_plan,       try_batch, try_column_set,
        try_dialect, try_rejects, try_definition, try_inode, try_packed_rows,
    };
    const struct slice *input = context;
    const unsigned choice = (unsigned char)input->data[0];

    kv_set_format(kv, (struct kv_format){choice < 128 ? KV_VERSION_HEADS : KV_VERSION_TAGGED});
    decoders[choice % 128 % COUNT_OF(decoders)](kv, slice_after(*input, 1));
    return error_plain(ECANCELED);
}

/* Its files are removed at once, so that a crash leaves nothing behind. */
static struct kv *open_database(void)
{
    char path[] = "/tmp/upsertfs-fuzz-XXXXXX";
    struct kv *db;

    require(mkdtemp(path));
    int directory = open(path, O_RDONLY | O_DIRECTORY);
    require(!close(openat(directory, KV_FILE, O_CREAT | O_WRONLY, 0600)));
    require(!kv_open(&db, path, directory, KV_CREATE, KV_FORMAT_LATEST));
    require(!unlinkat(directory, KV_FILE, 0) && !unlinkat(directory, META_COPY_FILE, 0));
    require(!rmdir(path));
    return db;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct kv *db;

    if (!db)
        db = open_database();
    if (size)
        require(kv_update(db, try_input, &(struct slice){(const char *)data, size}) == ECANCELED);
    return 0;
}

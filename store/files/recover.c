#include "files/recover.h"

#include "command/submit.h"
#include "storage/table/catalog.h"

static int recover_write_buffer(struct store *store, uint64_t id)
{
    struct delivery delivery = {
        .tainted =
            "the mount stopped before this file's last close was seen, so it may be incomplete",
    };
    struct write_buffer_label label;
    struct buffer path = {0};

    int err = write_buffer_recover(&store->blobs, id, &delivery.write_buffer, &label, &path);
    if (!err)
        delivery.table = table_look_up(store, label.table, NULL);
    if (delivery.table && delivery.table->damage) {
        err = error_restore(delivery.table->damage);
    } else if (delivery.table && delivery.write_buffer->size) {
        delivery.origin = label.is_append ? ORIGIN_APPEND : ORIGIN_WRITE;
        delivery.user = user_name((uid_t)label.writer);
        delivery.path = buffer_string(&path);
        delivery.file.inode.meta =
            (struct inode_meta){.mode = label.mode, .uid = label.uid, .gid = label.gid};
        delivery.range.before.dialect = label.dialect;
        err = submit_delivery(&delivery);
    }
    if (delivery.state == DELIVERY_RECORDED)
        write_buffer_detach(delivery.write_buffer);
    else if (err)
        write_buffer_destroy(delivery.write_buffer);
    else
        write_buffer_discard(delivery.write_buffer);
    table_release(delivery.table);
    buffer_release(&path);
    return delivery.state == DELIVERY_RECORDED ? 0 : err;
}

int recover_write_buffers(struct store *store)
{
    struct number_list write_buffers = {0};
    struct kv_key prefix;

    int err = kv_list_numbers(store->db, kv_key_of_keyspace(&prefix, KEYSPACE_WRITE_BUFFER),
                              &write_buffers);
    for (size_t i = 0; i < write_buffers.count && !err; i++)
        if (recover_write_buffer(store, write_buffers.items[i]))
            store_report(store, NULL,
                         "an unfinished file cannot be put in review/ until the next mount");
    number_list_release(&write_buffers);
    return err;
}

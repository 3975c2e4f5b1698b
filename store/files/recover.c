#include "files/recover.h"

#include "load/delivery.h"
#include "storage/table/registry.h"

static int recover_draft(struct store *store, uint64_t id)
{
    struct delivery delivery = {
        .spoiled =
            "the mount stopped before this file's last close was seen, so it may be incomplete",
    };
    struct draft_label label;
    struct buffer path = {0};

    int err = draft_recover(&store->depot, id, &delivery.draft, &label, &path);
    if (!err)
        delivery.table = table_look_up(store, label.table, NULL);
    if (delivery.table && delivery.table->damage) {
        err = error_restore(delivery.table->damage);
    } else if (delivery.table && delivery.draft->size) {
        delivery.arrival = label.is_append ? ARRIVAL_APPEND : ARRIVAL_WRITE;
        delivery.user = user_name((uid_t)label.writer);
        delivery.path = buffer_string(&path);
        delivery.file.node.facts =
            (struct node_facts){.mode = label.mode, .uid = label.uid, .gid = label.gid};
        delivery.cargo.before.dialect = label.dialect;
        err = deliver(&delivery);
    }
    if (delivery.is_recorded)
        draft_hand_over(delivery.draft);
    else if (err)
        draft_destroy(delivery.draft);
    else
        draft_discard(delivery.draft);
    table_release(delivery.table);
    buffer_release(&path);
    return delivery.is_recorded ? 0 : err;
}

int recover_drafts(struct store *store)
{
    struct number_list drafts = {0};
    struct address prefix;

    int err = db_list_numbers(store->db, address_of_space(&prefix, SPACE_DRAFT), &drafts);
    for (size_t i = 0; i < drafts.count && !err; i++)
        if (recover_draft(store, drafts.items[i]))
            store_report(store, NULL,
                         "an unfinished file cannot be put in review/ until the next mount");
    number_list_release(&drafts);
    return err;
}

#include "files/marker.h"

#include <errno.h>

#include "files/open_file.h"
#include "files/role.h"

/* a.done stands for a.csv and a.csv.gz; a.csv.done for a.csv alone. */
static bool is_marked(const struct node *node, uint64_t directory, struct text stem)
{
    struct text name = text_of(node->name);

    return node->facts.parent == directory &&
           (text_equal(name, stem) ||
            text_equal((struct text){name.data, name_stem_size(name)}, stem));
}

static int list_open(struct table *table, uint64_t directory, struct text stem,
                     struct number_list *ids)
{
    int err = 0;

    pthread_mutex_lock(&table->files_lock);
    for (struct open_file *file = table->open_files; file && !err; file = file->next)
        if (file->is_drafted && is_marked(&file->known.node, directory, stem))
            err = number_list_add(ids, file->known.node.id);
    pthread_mutex_unlock(&table->files_lock);
    return err;
}

/* A file that is still being written is delivered when it is finished. */
static bool mark_if_drafted(struct table *table, uint64_t id)
{
    struct open_file *file = open_file_pause(table, id);

    pthread_mutex_lock(&table->files_lock);
    bool is_drafted = file && file->is_drafted;
    if (is_drafted)
        file->is_marked = true;
    pthread_mutex_unlock(&table->files_lock);
    open_file_resume(file);
    return is_drafted;
}

static int deliver_if_marked(struct table *table, uint64_t id, uint64_t directory, struct text stem,
                             const struct caller *caller)
{
    struct delivery delivery = {.table = table, .arrival = ARRIVAL_RENAME, .file.is_stored = true};
    struct node *node = &delivery.file.node;
    struct buffer path = {0};

    int err = node_get(table, id, node);
    if (err || !is_marked(node, directory, stem) || mark_if_drafted(table, id))
        return err == ENOENT ? 0 : err;
    err = node_path(table, node_place(node), &path);
    delivery.path = buffer_string(&path);
    delivery.spoiled = node_why_spoiled(node);
    delivery.user = user_name(caller->uid);
    if (!err && role_of(table, delivery.path) == ROLE_UNMARKED)
        err = deliver(&delivery);
    buffer_release(&path);
    return err;
}

int marker_deliver(struct table *table, struct file_place place, const struct caller *caller)
{
    struct version *version = version_published(table);
    const char *suffix = version_schema(version)->done_marker;
    struct text stem = text_of(place.name);
    struct number_list waiting = {0};
    struct error outcome = {0};
    struct address prefix;

    bool is_marker = suffix && text_ends_with(stem, suffix);
    stem.size -= is_marker ? strlen(suffix) : 0;
    version_release(version);
    if (!is_marker)
        return 0;

    int err = list_open(table, place.parent, stem, &waiting);
    while (waiting.count)
        mark_if_drafted(table, waiting.items[--waiting.count]);
    if (!err)
        err = db_list_numbers(table->db, address_of(&prefix, SPACE_UNSETTLED, table->id), &waiting);
    for (size_t i = 0; i < waiting.count && !err; i++) {
        int result = deliver_if_marked(table, waiting.items[i], place.parent, stem, caller);

        if (result && !outcome.code)
            error_save(&outcome, result);
    }
    number_list_release(&waiting);
    return outcome.code ? error_restore(&outcome) : err;
}

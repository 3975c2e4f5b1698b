#include "files/marker.h"

#include <errno.h>

#include "files/open_file.h"
#include "storage/table/role.h"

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

    mutex_lock(&table->files_lock, RANK_FILES);
    for (struct open_file *file = table->open_files; file && !err; file = file->next)
        if (file->is_drafted && is_marked(&file->known.node, directory, stem))
            err = number_list_add(ids, file->known.node.id);
    mutex_unlock(&table->files_lock);
    return err;
}

/* A file that is still being written is delivered when it is finished. The caller has its turn. */
static bool mark_if_drafted(struct open_file *file)
{
    mutex_lock(&file->table->files_lock, RANK_FILES);
    bool is_drafted = file->is_drafted;
    if (is_drafted)
        file->is_marked = true;
    mutex_unlock(&file->table->files_lock);
    return is_drafted;
}

static int mark_open(struct table *table, uint64_t id)
{
    struct open_file *file = NULL;
    int err = open_file_pause(table, id, &file);

    if (!err)
        mark_if_drafted(file);
    open_file_resume(file);
    return err;
}

/* The caller holds the file's turn alone. The file may have changed while that was waited for. */
static int deliver_if_waiting(struct table *table, uint64_t id, uint64_t directory,
                              struct text stem, const struct caller *caller)
{
    struct delivery delivery = {.table = table, .arrival = ARRIVAL_RENAME, .file.is_stored = true};
    struct node *node = &delivery.file.node;
    struct buffer path = {0};

    int err = node_get(table, id, node);
    if (err || !is_marked(node, directory, stem) || !node->facts.size ||
        node->facts.standing == STANDING_APPLIED)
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

static int deliver_if_marked(struct table *table, uint64_t id, uint64_t directory, struct text stem,
                             const struct caller *caller)
{
    struct open_file *file;
    struct node node;

    int err = node_get(table, id, &node);
    if (err || !is_marked(&node, directory, stem))
        return err == ENOENT ? 0 : err;
    err = open_file_join(table, id, &file);
    if (err)
        return err;

    /* The turn is held alone, so that two markers of one file cannot both deliver it. */
    rwlock_write(&file->turn, RANK_TURN);
    if (!mark_if_drafted(file))
        err = deliver_if_waiting(table, id, directory, stem, caller);
    rwlock_unlock(&file->turn);
    open_file_leave(file);
    return err;
}

bool marker_is_required(struct table *table)
{
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    bool is_required = schema && schema->done_marker;

    version_release(version);
    return is_required;
}

int marker_deliver(struct table *table, struct file_place place, const struct caller *caller)
{
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    const char *suffix = schema ? schema->done_marker : NULL;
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
    while (waiting.count && !err)
        err = mark_open(table, waiting.items[--waiting.count]);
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

"""Publishes an upsertfs table as a Delta Lake table.

    command   arguments, messages and exit status
    publish   chooses between appending, merging and taking a snapshot
    fit       refuses a Delta table that belongs to others or has other types
    table     reads the table's directory: its batches, columns and keys
    rows      reads views as Arrow tables, and reduces changes to one for each key
    values    gives columns their Delta types, never rounding
    target    reads and commits to the Delta table
    local     syncs a Delta table on a path, and writes files where deltalake cannot name them
"""


class Refusal(Exception):
    """Something that the user has to put right. Nothing has been committed."""

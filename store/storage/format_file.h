/*
 * The file that says which format a store has. Lines whose number is 0 are left out.
 *
 *   upsertfs store, format 3
 *   incompatible features 0x1
 *   compatible features 0x4
 */
#ifndef STORAGE_FORMAT_FILE_H
#define STORAGE_FORMAT_FILE_H

#include "base/disk.h"
#include "storage/kv/kv.h"

#define FORMAT_FILE "format"
#define FORMAT_FILE_NEW "format.new"

/* ENOENT if there is no such file, and EINVAL if this release cannot open a store of that format.
 */
int format_file_read(int directory, const char *name, struct kv_format *format);

/* Writes "format.new", durably. */
int format_file_prepare(int directory, struct kv_format format, struct disk_owner owner);

/* Renames that to "format". All that it describes must have been synced. */
int format_file_commit(int directory);

#endif

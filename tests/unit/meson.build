unit_tests = [
  'batch',
  'blob',
  'block',
  'catalog',
  'cgroup',
  'column_set',
  'csv_bytes',
  'csv_dialect',
  'csv_property',
  'csv_reader',
  'dump',
  'error',
  'file_locks',
  'format_file',
  'history_cursor',
  'inode',
  'key',
  'kv',
  'lineage',
  'lock',
  'name',
  'pages',
  'prefetch',
  'reader_table',
  'registry',
  'role',
  'row_codec',
  'runs',
  'schema',
  'serial',
  'slab',
  'source_diff',
  'state_machine',
  'store_fault',
  'text',
  'uuid_key',
  'value',
  'version',
  'written_file',
]

# These start first, so that the others run beside them.
slow_unit_tests = ['csv_property', 'store_fault']

foreach name : unit_tests
  program = executable(name + '_test', name + '_test.c', dependencies: [store_dep, cmocka])
  test(name, program, timeout: 600, priority: name in slow_unit_tests ? 1 : 0)
endforeach

fs_libraries = [dependency('fuse3', version: '>=3.12'), store_dep]
fs_dep = declare_dependency(
  link_with: static_library(
    'fs',
    files(
      'attributes.c',
      'barrier.c',
      'control.c',
      'file.c',
      'fs.c',
      'listing.c',
      'lookup.c',
      'names.c',
      'node.c',
      'opened.c',
      'process.c',
      'prune.c',
      'request.c',
      'session.c',
      'view_file.c',
      'waiters.c',
      'writers.c',
    ),
    dependencies: fs_libraries,
  ),
  include_directories: include_directories('..'),
  dependencies: fs_libraries,
)

project(
  'upsertfs',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DUPSERTFS_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wvla',
  '-Wno-missing-field-initializers',
  language: 'c',
)

# GCC would copy a pointer and a size as one vector, which stalls just after each was stored alone.
if cc.get_id() == 'gcc'
  add_project_arguments('-fno-tree-slp-vectorize', language: 'c')
endif

if cc.has_header('xxh_x86dispatch.h') and cc.has_function(
  'XXH3_64bits_withSeed_dispatch',
  dependencies: dependency('libxxhash'),
)
  add_project_arguments('-DHAVE_XXH_DISPATCH', language: 'c')
endif

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

subdir('store')
subdir('fs')
subdir('tools')
subdir('tools/packaging')
subdir('docs/man')
subdir('tests')

store_sources = files('store.c')
subdir('base')
subdir('value')
subdir('format')
subdir('expr')
subdir('schema')
subdir('storage')
subdir('review')
subdir('load')
subdir('command')
subdir('view')
subdir('files')
subdir('gc')
subdir('maintain')
subdir('suggest')

store_libraries = [
  dependency('threads'),
  dependency('lmdb'),
  dependency('libxxhash'),
  dependency('liblz4'),
  dependency('libzstd'),
  dependency('zlib'),
  dependency('liblzma'),
  dependency('libarchive'),
  dependency('nettle'),
  dependency('expat'),
  dependency('yajl'),
  dependency('jansson'),
  dependency('gmp'),
  dependency('libpcre2-8'),
  dependency('libutf8proc'),
  cc.find_library('m'),
  cc.find_library('bz2', has_headers: 'bzlib.h'),
  cc.find_library('csv', has_headers: 'csv.h'),
]
store_includes = include_directories('.')
store_dep = declare_dependency(
  link_with: static_library(
    'store',
    store_sources,
    include_directories: store_includes,
    dependencies: store_libraries,
  ),
  include_directories: store_includes,
  dependencies: store_libraries,
)

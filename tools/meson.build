subdir('cli')
upsertfs = executable(
  'upsertfs',
  tool_sources,
  dependencies: [fs_dep, dependency('jansson')],
  install: true,
)
subdir('converters')
subdir('delta')

subdir('cli')
upsertfs = executable(
  'upsertfs',
  tool_sources,
  dependencies: fs_dep,
  install: true,
)
subdir('converters')
subdir('delta')

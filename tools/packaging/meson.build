bindir = get_option('prefix') / get_option('bindir')

install_symlink(
  'mount.fuse.upsertfs',
  install_dir: get_option('sbindir'),
  pointing_to: bindir / 'upsertfs',
)

configure_file(
  input: 'upsertfs@.service.in',
  output: 'upsertfs@.service',
  configuration: {'bindir': bindir},
  install_dir: get_option('unitdir'),
)

install_data(
  'completion.bash',
  rename: 'upsertfs',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)

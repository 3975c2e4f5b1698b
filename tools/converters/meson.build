install_data(
  'parquet',
  'pgp',
  install_dir: get_option('datadir') / 'upsertfs/converters',
  install_mode: 'rwxr-xr-x',
)

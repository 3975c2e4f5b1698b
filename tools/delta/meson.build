delta_home = get_option('datadir') / 'upsertfs'
install_data('upsertfs-delta', install_dir: delta_home, install_mode: 'rwxr-xr-x')
install_subdir('upsertfs_delta', install_dir: delta_home, exclude_directories: '__pycache__')

# Python finds the package beside the script that the link leads to.
install_symlink(
  'upsertfs-delta',
  install_dir: get_option('bindir'),
  pointing_to: '..' / delta_home / 'upsertfs-delta',
)

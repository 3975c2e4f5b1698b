manual_pages = {
  'upsertfs.1': [
    '../command.md',
    '../service.md',
    '../monitoring.md',
    '../erase.md',
    '../repair.md',
  ],
  'upsertfs-delta.1': ['../lake.md'],
  'upsertfs.5': ['../tables.md', '../review.md', '../reading-back.md'],
  'upsertfs-schema.5': [
    '../schema.md',
    '../changing.md',
    '../expressions.md',
    '../merging.md',
    '../values.md',
    '../formats.md',
    '../csv.md',
    '../fixed-width.md',
  ],
}

if find_program('lowdown', required: get_option('man')).found()
  foreach name, pages : manual_pages
    custom_target(
      output: name,
      input: [name + '.md', pages],
      command: [find_program('render'), '@INPUT@'],
      capture: true,
      install: true,
      install_dir: get_option('mandir') / 'man' + name.split('.')[1],
    )
  endforeach
else
  meson.add_install_script('echo', 'The manual pages are left out: they need lowdown and -Dman=enabled.')
endif

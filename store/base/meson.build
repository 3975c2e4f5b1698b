store_sources += files('buffer.c', 'clock.c', 'disk.c', 'error.c', 'memory.c', 'text.c')

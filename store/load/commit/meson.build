store_sources += files(
  'batch_lock.c',
  'expiry.c',
  'txn.c',
)

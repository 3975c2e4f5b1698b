store_sources += files(
  'batch_lock.c',
  'expiry.c',
  'trial.c',
  'txn.c',
)

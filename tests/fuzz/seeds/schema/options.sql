WITH (max_reject_percent = 1, new_columns = 'fail', empty_key_parts = 'allow', files = '*.dat',
  header = false, delimiter = '\x01', quote = '''', escape = '\', encoding = 'cp037', skip_lines = 1,
  skip_footer = 2, trailer = 'T{rows}', done_marker = '.ok', short_rows = 'pad', trim = true,
  null = 'NA', date_order = 'dmy', decimal_mark = ',', retain_days = 7)

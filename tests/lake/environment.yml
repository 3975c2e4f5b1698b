channels:
  - conda-forge
dependencies:
  - python=3.12
  - deltalake>=1.4
  - pyarrow>=21
  - rclone
  - python-duckdb
  - duckdb-cli
  - pandas
  - polars
  - pyspark>=4
  - openjdk=17
  - mypy
  - pytest
  - pytest-timeout
  - pytest-xdist

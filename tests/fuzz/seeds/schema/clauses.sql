CREATE TABLE shop.parts (part_id string, price decimal(10,2) DEFAULT -1.5, day date, live int)
PRIMARY KEY part_id SEQUENCE BY changed, $row_number DELETE WHEN op IN ('d', 1)
MAP_COLUMNS_BY_NAME "Net Price" AS price, $commit_time AS day PARTITIONED BY day FROM raw-parts
WITH (load = 'snapshot', max_delete_percent = 2.5, soft_delete = 'live', ignore_changes = 'a,b');

CREATE TABLE t(id integer primary key autoincrement, a unsigned big int, b varying character(5) not null on conflict abort default "x" collate nocase, c, d datetime default (datetime('now')), e real default -1.0, f blob default x'00', g as (a+1), unique(a,b) on conflict replace check(a>0));
CREATE TABLE sqlite_sequence(name,seq);
CREATE INDEX i on t(a);
CREATE VIEW v as select a from t
/* v(a) */;
CREATE TRIGGER tr after update on t begin update t set c = case when 1 then 2 end; delete from t; end;
CREATE TABLE sqlite_stat1(tbl,idx,stat);

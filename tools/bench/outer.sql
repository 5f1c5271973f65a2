-- The workload `outer` for DuckDB, as the view `result` over the tables `l` and `r`. A join on
-- overlap alone is quadratic in each key, so events meet only within a cell of time.
CREATE MACRO cell(t) AS t // 32768;
CREATE MACRO in_cells(events) AS TABLE
  SELECT *, unnest(range(cell(start), cell("end" - 1) + 1)) AS c FROM query_table(events);

-- The times at which a key has no right event, from 0 to the last left end.
CREATE VIEW holes AS
  SELECT start, "end", key, NULL::BIGINT AS value FROM (
    SELECT key, start AS "end",
      coalesce(max("end") OVER (PARTITION BY key ORDER BY start
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) AS start
    FROM (SELECT key, start, "end" FROM r UNION ALL SELECT key, max("end"), max("end") FROM l GROUP BY key))
  WHERE start < "end";
CREATE VIEW partners AS FROM r UNION ALL FROM holes;

CREATE VIEW result AS
  SELECT greatest(a.start, b.start) AS start, least(a."end", b."end") AS "end",
    a.key, a.value AS lv, b.value AS rv
  FROM in_cells('l') a JOIN in_cells('partners') b
    ON a.key = b.key AND a.c = b.c AND a.start < b."end" AND b.start < a."end"
  WHERE cell(greatest(a.start, b.start)) = a.c;

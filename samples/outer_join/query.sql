-- Each left event, with its partner while it has one, and with null while it has none.
CREATE INPUT l (v INT) FROM 'left.csv' WITH (unit = 's');
CREATE INPUT r (v INT) FROM 'right.jsonl' WITH (unit = 's');

CREATE OUTPUT result WITH (time_format = 's', sorted = true) AS
  SELECT l.v AS lv, r.v AS rv FROM l LEFT JOIN r ON l.v = r.v;

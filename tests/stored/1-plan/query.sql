-- The query whose state is in this folder.
CREATE INPUT hits (host STRING, ms INT) FROM 'tcp://:0' WITH (advance = 'manual', unit = 'ticks');

CREATE OUTPUT few TO 'few.csv' WITH (shape = 'interval') AS
  SELECT count(host) AS n FROM hits GROUP BY TUMBLE(10) HAVING count(host) < 3;

CREATE OUTPUT slow TO 'slow.csv' WITH (shape = 'interval') AS SELECT ms FROM hits;

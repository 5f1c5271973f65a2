-- The query whose state and recording are in this folder. It has each kind of stored thing.
CREATE INPUT hosts (host STRING, rack STRING) FROM 'hosts.csv' WITH (shape = 'table', reload = 1s);
CREATE INPUT racks FROM 'racks.csv' WITH (shape = 'table');
CREATE INPUT jobs (host STRING, cost DOUBLE) FROM 'tcp://:0' WITH (advance = 'manual');
CREATE INPUT alarms (host STRING, level INT) FROM 'tcp://:0' WITH (advance = 'manual');

CREATE OUTPUT joined TO 'joined.csv' AS
  SELECT j.host, count(*) AS jobs, sum(j.cost) AS cost, max(a.level) AS level
  FROM jobs j LEFT JOIN alarms a ON j.host = a.host GROUP BY j.host;

CREATE OUTPUT listed TO 'listed.csv' AS SELECT host, room FROM hosts JOIN racks USING (rack);

-- This one went to a webhook that was down.
CREATE OUTPUT paged WITH (queue_limit = '512') AS SELECT * FROM alarms;

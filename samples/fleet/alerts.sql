-- Hosts that are in service but have sent no heartbeat for a while, outside maintenance.
DECLARE timeout = 30s;

CREATE INPUT hosts (host STRING, rack STRING) FROM 'hosts.csv' WITH (shape = 'table', reload = 10s);
CREATE INPUT maintenance (rack STRING) FROM 'maintenance.csv' WITH (reload = 10s);
CREATE INPUT beats (host STRING) FROM 'tcp://127.0.0.1:7001' WITH (time = arrival());

-- A host stays the same one when the list gains a column.
CREATE VIEW listed AS SELECT DISTINCT host, rack FROM hosts;

CREATE OUTPUT alerts AS
  SELECT h.host FROM sustained(listed, @timeout) h  -- a newly listed host gets time to report
  CROSS JOIN sustained(observed(), @timeout)        -- no alarm for what we were not up to hear
  ANTI JOIN lasting(beats, @timeout) b ON b.host = h.host
  ANTI JOIN maintenance m ON m.rack = h.rack;

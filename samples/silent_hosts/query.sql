-- Which hosts sent no heartbeat for a while, outside their rack's maintenance?
DECLARE timeout = 30s;

CREATE INPUT hosts FROM 'hosts.csv' WITH (shape = 'table');
CREATE INPUT beats FROM 'beats.csv';
CREATE INPUT maintenance FROM 'maintenance.csv';

SELECT h.host FROM hosts h
CROSS JOIN sustained(observed(), @timeout)  -- no alarm for what we were not there to hear
ANTI JOIN lasting(beats, @timeout) b ON b.host = h.host
ANTI JOIN maintenance m ON m.rack = h.rack;

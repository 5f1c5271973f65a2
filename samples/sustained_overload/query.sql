-- Which hosts stayed above 90% load for five minutes or more?
DECLARE threshold = 90;
DECLARE patience = 5m;

CREATE INPUT cpu FROM 'cpu.csv';

-- Each sample holds until the host's next one, and DISTINCT joins up a run of high ones.
CREATE VIEW hot AS SELECT DISTINCT host FROM latest(cpu, host) WHERE load > @threshold;

SELECT host FROM sustained(hot, @patience);

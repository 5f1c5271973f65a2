-- What was the quote when each trade was made?
CREATE INPUT trades FROM 'trades.csv';
CREATE INPUT quotes FROM 'quotes.csv';

CREATE OUTPUT result WITH (shape = 'point') AS
  SELECT symbol, quantity, price, bid, ask
  FROM trades ASOF LEFT JOIN quotes USING (symbol);

-- What each product that sells in both channels took in each, with tax.
IMPORT 'sales.sql';

CREATE MACRO takings(sales sale) AS
  SELECT product, sum(amount + tax) AS total FROM sales GROUP BY product;

SELECT product, w.total AS web, r.total AS resellers, w.total - r.total AS web_lead
FROM takings(web) w JOIN takings(resellers) r USING (product);

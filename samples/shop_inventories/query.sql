-- What each shop's fruit is worth. The build writes inventory.sql from inventory.json, and puts a copy
-- of this script beside it:
--
--   whilst run build/samples/shop_inventories/query.sql
IMPORT 'inventory.sql';

-- The generated type has DOUBLE prices, and more columns than are needed.
CREATE OR REPLACE TYPE fruit (
  shops_name STRING PATH '$.shops[*].name', price DECIMAL(9, 2), count INT);

SELECT shops_name AS shop, sum(price * count) AS worth FROM fruit GROUP BY shops_name;

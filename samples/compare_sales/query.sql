-- A combiner, from the plugin that combiner.cpp builds. join.sql says the same in plain SQL.
--
--   whilst run query.sql --plugin ../../build/lib/compare_sales.so
IMPORT 'sales.sql';

COMBINE web w WITH resellers r ON w.product = r.product
PRODUCE (product, web DECIMAL(19, 4), resellers DECIMAL(19, 4), web_lead DECIMAL(19, 4))
READONLY (product)
REQUIRED (amount, tax)
USING compare_sales;

CREATE TYPE sale (order_id INT, product STRING, amount DECIMAL(19, 4), tax DECIMAL(19, 4));

CREATE INPUT web LIKE sale FROM 'web.txt'
  WITH (format = 'csv', delimiter = '|', encoding = 'UTF-16', header = false, shape = 'table');
CREATE INPUT resellers LIKE sale FROM 'resellers.txt'
  WITH (format = 'csv', delimiter = '|', encoding = 'UTF-16', header = false, shape = 'table');

-- Suppliers that are likely to have been entered twice. Only those with one postcode are compared.
CREATE INPUT suppliers FROM 'suppliers.csv' WITH (shape = 'table');

CREATE VIEW tidied AS
  SELECT id, name, postcode,
         regexp_replace(lower(name), '\b(the|ltd|limited)\b|\W', '', 'g') AS letters,
         regexp_replace(phone, '\D', '', 'g') AS digits
  FROM suppliers;

SELECT new_id AS id, new_name AS name, old_id AS same_as,
       CASE WHEN new_letters = old_letters THEN 'name' ELSE 'phone' END AS because
FROM pairs(tidied, postcode, left_names => 'new_{}', right_names => 'old_{}')
WHERE new_letters = old_letters OR new_digits = old_digits;

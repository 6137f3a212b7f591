SELECT * REPLACE (coalesce(status, 'contacted') AS status) FROM landed_contacts WHERE day BETWEEN {{ since }} AND {{ day }}

{# The attributes known by `known_on`, and whether each is a quantity, such as an age, and not a label. #}
SELECT attribute, count(DISTINCT value) > 20 AND count(value) = count(TRY_CAST(value AS FLOAT)) AS is_number
FROM user_attributes
WHERE valid_from <= {{ known_on }} AND attribute NOT IN ('segment', 'timezone')
GROUP BY attribute
ORDER BY attribute

-- The rows that move the line most, by Cook's distance. 4 / n is a common cut-off.

CREATE TABLE homes AS
SELECT id, 50 + 3 * id AS area, IF(id = 47, 60, 2 * area + 5 * sin(id * id)) AS price
FROM range(1, 51) r(id);

SELECT id, area, round(price) AS price, round(fitted) AS fitted, round(cooks_d, 1) AS cooks_d
FROM regr_residuals(homes, price, area)
QUALIFY cooks_d > 4 / count(*) OVER ()
ORDER BY cooks_d DESC;

-- A trend for each group, and whether it is distinguishable from none.

CREATE TABLE sales AS
SELECT store, week, 100 + growth * week + 5 * cos(pi() * (week - 0.5) / 2) AS units
FROM (VALUES ('east', 2), ('north', 0), ('west', -1)) stores(store, growth), range(1, 53) weeks(week);

SELECT store, fit.n, round(fit.slope, 2) + 0 AS units_per_week, round(fit.p_value, 4) AS p_value, fit.p_value < 0.05 AS is_trend
FROM (SELECT store, regr_fit(units, week) AS fit FROM sales GROUP BY store)
ORDER BY store;

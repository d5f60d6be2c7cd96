-- Each product's price elasticity: the percentage change in units for 1% on the price, within a store and a month.
-- A store's weeks are alike in ways that the model leaves out, so the errors are clustered by store.

CREATE TABLE weekly AS
SELECT product, store, DATE '2025-01-06' + 7 * week::INTEGER AS day, 4 + store / 10 + (week + store) % 4 / 2 AS price,
       (500 + 40 * store) * price ** elasticity * exp(month(day) / 20 + sin(store * week) / 10) AS units
FROM (VALUES ('coffee', -1.5), ('salt', -0.2)) products(product, elasticity), range(1, 31) s(store), range(52) w(week);

SELECT "group" AS product, regr_summary(fit).n_clusters AS stores, round(fit.coefficients[1], 1) AS elasticity,
       regr_test(fit, 'log(price) = -1').p_value < 0.05 AND elasticity < -1 AS is_elastic
FROM regr_model(weekly, 'log(units) ~ log(price) | store + month(day)', group_by := product, cluster := store)
ORDER BY product;

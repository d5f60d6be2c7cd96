-- Fit once, keep the fits in a table, and score new rows. COPY models TO 'models.parquet' keeps them in a file.

CREATE TABLE deliveries AS
SELECT depot, km, stops, base + 2 * km + 3 * stops + cos(pi() * km) AS minutes
FROM (VALUES ('city', 20), ('rural', 10)) depots(depot, base), range(1, 40) a(km), range(1, 6) b(stops);

CREATE TABLE models AS
SELECT depot, regr_fit(minutes, struct_pack(km, stops)) AS fit FROM deliveries GROUP BY depot;

SELECT depot, unnest(regr_terms(fit), recursive := true) FROM models ORDER BY depot;

-- Predictors are matched by name, so their order does not matter.
SELECT depot, round(p.fitted) AS minutes, round(p.pi_low) AS at_least, round(p.pi_high) AS at_most
FROM (
    SELECT depot, regr_interval(fit, struct_pack(stops, km)) AS p
    FROM (VALUES ('city', 12, 4), ('rural', 30, 2)) orders(depot, km, stops) JOIN models USING (depot)
)
ORDER BY depot;

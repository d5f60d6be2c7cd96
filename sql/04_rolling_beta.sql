-- A stock's beta over the last 60 days. min_n leaves it NULL until the window has 20.

CREATE TABLE returns AS
SELECT day, sin(day * day) / 100 AS market, IF(day <= 100, 0.8, 1.5) * market + cos(day * day * 3) / 10000 AS stock
FROM range(1, 201) r(day);

SELECT day, fit.n, fit.status, round(fit.slope, 1) AS beta
FROM (SELECT day, regr_fit(stock, market, min_n := 20) OVER (ORDER BY day ROWS 59 PRECEDING) AS fit FROM returns)
WHERE day IN (19, 20, 100, 200)
ORDER BY day;

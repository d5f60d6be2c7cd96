-- A date counts as days, so the slope is per day. Scale it for a month or a year, or group by one.

CREATE TABLE readings AS
SELECT DATE '2024-01-01' + days::INTEGER AS day, 400 + 0.01 * days + sin(days * days) / 100 AS level
FROM range(731) r(days);

SELECT round(fit.slope * 365.25 / 12, 2) AS per_month, round(fit.slope * 365.25, 2) AS per_year,
       round(regr_predict(fit, DATE '2027-01-01'), 1) AS at_start_of_2027
FROM (SELECT regr_fit(level, day) AS fit FROM readings);

SELECT year(day) AS year, round(regr_fit(level, day).slope * 365.25, 1) AS per_year
FROM readings
GROUP BY year
ORDER BY year;

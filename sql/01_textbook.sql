-- The textbook's steps. Run it from the repository's root: regfuncs sql -f sql/01_textbook.sql

-- A row for each point: its deviations from the means, their squares and their product.
FROM regr_worked('examples/five_points.csv', y, x);

-- The totals give the slope, and the means then give the intercept.
SELECT sum(dx2) AS ss_x, sum(dy2) AS ss_y, sum(dxdy) AS ss_xy, ss_xy / ss_x AS slope, avg(y) - slope * avg(x) AS intercept
FROM regr_worked('examples/five_points.csv', y, x);

-- regr_fit does all of that in one call.
WITH fits AS (
    SELECT 'murder rate' AS example, regr_fit(murders_per_100k, years_after_2000) AS fit, 18 AS x
    FROM 'examples/murder_rate.csv'
    UNION ALL
    SELECT 'no correlation', regr_fit(y, x), 2 FROM 'examples/no_correlation.csv'
    UNION ALL
    SELECT 'quiz scores', regr_fit(test_average, quiz_average), 80 FROM 'examples/quiz_scores.csv'
)
SELECT example, regr_equation(fit) AS equation, round(fit.r2, 4) AS r2, x, round(regr_predict(fit, x), 4) AS prediction
FROM fits
ORDER BY example;

-- regr_fit beside DuckDB's own aggregates. They agree on ordinary data, and part where x has a large offset.

SELECT label, regr_fit(y, x).slope AS slope, round(regr_slope(y, x), 5) AS built_in_slope,
       regr_fit(y, x).r2 AS r2, round(regr_r2(y, x), 3) AS built_in_r2
FROM (
    SELECT label, start + 100 * step AS x, y
    FROM (VALUES (1, 2), (2, 3), (3, 5), (4, 4)) points(step, y),
         (VALUES ('from zero', 0), ('in nanoseconds', 1_700_000_000_000_000_000)) starts(label, start)
)
GROUP BY label
ORDER BY label;

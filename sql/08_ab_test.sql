-- An A/B test for each segment. Spending before the test is a covariate, which narrows the interval. The errors are
-- robust, since the two arms need not vary alike.

CREATE TABLE users AS
SELECT segment, if(i % 2 = 0, 'control', 'treated') AS arm, 20 + i // 4 % 50 AS spend_before,
       spend_before + lift * (i % 2) + if(i // 2 % 2 = 0, 1, -1) * (3 + 5 * (i % 2)) AS spend
FROM (VALUES ('new', 2), ('returning', 0)) segments(segment, lift), range(1000) r(i);

SELECT "group" AS segment, fit.n, round(t.estimate, 2) + 0 AS lift, round(t.ci_low, 2) AS low, round(t.ci_high, 2) AS high
FROM regr_model(users, 'spend ~ arm + spend_before', group_by := segment, se := 'hc2'), unnest(regr_terms(fit)) u(t)
WHERE t.term = 'arm[treated]'
ORDER BY segment;

-- A two-way panel. Firms that were already doing well adopt a policy in 2020, while every firm grows. The pooled line
-- credits all of that to the policy. Absorbing firms and years leaves its own effect, which is 3.

CREATE TABLE firms AS
SELECT firm, year, firm > 100 AND year >= 2020 AS has_policy,
       firm / 10 + (year - 2015) + 3 * has_policy::INTEGER + sin(firm * year) / 2 AS margin
FROM range(1, 201) f(firm), range(2015, 2025) y(year);

SELECT regr_summary(fit).formula AS formula, round(t.estimate, 1) AS effect, round(t.std_error, 2) AS std_error,
       round(regr_summary(fit).within_r2, 2) AS within_r2
FROM (FROM regr_model(firms, 'margin ~ has_policy', cluster := firm)
      UNION ALL BY NAME
      FROM regr_model(firms, 'margin ~ has_policy | firm + year', cluster := firm)), unnest(regr_terms(fit)) u(t)
WHERE t.term = 'has_policy'
ORDER BY formula;

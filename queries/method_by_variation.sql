-- How does accuracy depend on the variation in composition? Means over each simulated scenario's cases, with the
-- share of their samples that the method scored.
WITH results AS MATERIALIZED (FROM ranked_runs WHERE variation IS NOT NULL),
totals AS (
    SELECT experiment, scenario, variation, count(DISTINCT (variant, replicate)) AS all_cases FROM results GROUP BY ALL
)
SELECT
    experiment, scenario, variation, kind, label, avg(rmsd) AS rmsd, avg(mad) AS mad, avg(pooled_r) AS pooled_r,
    avg(type_r) AS type_r, avg(null_rmsd) AS null_rmsd, basis AS truth, count(*) AS cases,
    sum(scored) / any_value(all_cases) AS scored
FROM results JOIN totals USING (experiment, scenario, variation)
GROUP BY experiment, scenario, variation, kind, label, basis
ORDER BY
    experiment, scenario, list_position(['small', 'medium', 'large'], variation), try_cast(variation AS DOUBLE),
    variation, kind != 'shares', kind, round(sum(loss) - count(*), 9), label, truth;

-- How much accuracy does an alteration cost? Each run of a scenario that names a baseline, against the baseline's
-- run with the same method, replicate, variation and shared grid values.
WITH variants AS MATERIALIZED (
    SELECT DISTINCT experiment, scenario, variant, variation, baseline, grid::MAP(VARCHAR, JSON) AS point FROM runs
),
partners AS (
    SELECT
        altered.experiment, altered.scenario, altered.variant,
        unaltered.scenario AS baseline, unaltered.variant AS baseline_variant
    FROM variants AS altered
    JOIN variants AS unaltered ON altered.experiment = unaltered.experiment AND altered.baseline = unaltered.scenario
    WHERE coalesce(altered.variation = unaltered.variation, true) AND list_bool_and([
        altered.point[key] IS NOT DISTINCT FROM unaltered.point[key]
        FOR key IN list_intersect(map_keys(altered.point), map_keys(unaltered.point))
    ]) IS NOT false
),
results AS MATERIALIZED (
    SELECT experiment, scenario, variant, replicate, label, basis, rmsd, pooled_r, type_r FROM ranked_runs
)
SELECT
    experiment, scenario, variant, baseline, baseline_variant, label,
    avg(baseline_rmsd) AS baseline_rmsd, avg(rmsd) AS rmsd, avg(rmsd - baseline_rmsd) AS rmsd_change,
    avg(pooled_r) AS pooled_r, avg(pooled_r - baseline_pooled_r) AS pooled_r_change,
    avg(type_r) AS type_r, avg(type_r - baseline_type_r) AS type_r_change, basis AS truth, count(*) AS pairs
FROM partners
JOIN results USING (experiment, scenario, variant)
JOIN results AS unaltered(
    experiment, baseline, baseline_variant, replicate, label, basis, baseline_rmsd, baseline_pooled_r, baseline_type_r
) USING (experiment, baseline, baseline_variant, replicate, label, basis)
GROUP BY experiment, scenario, variant, baseline, baseline_variant, label, basis
ORDER BY experiment, scenario, variant, baseline_variant, label, truth;

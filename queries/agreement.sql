-- Do the methods agree where there is no truth? For each pair, the mean per-type r across samples and the mean
-- absolute difference of their shares, for the first replicate. Agreement is not accuracy.
WITH shares AS MATERIALIZED (
    SELECT
        experiment, scenario, variant, label, sample, cell_type, estimate,
        CASE WHEN output != 'score' THEN estimate END AS share
    FROM runs JOIN stored.estimates USING (run_id)
    WHERE basis IS NULL AND replicate = 1 AND matching IS DISTINCT FROM 'none' AND estimate IS NOT NULL
),
by_type AS (
    SELECT
        experiment, scenario, variant, one.label, other.label AS other, cell_type,
        corr(one.estimate, other.estimate) AS pearson, avg(abs(one.share - other.share)) AS difference
    FROM shares AS one JOIN shares AS other USING (experiment, scenario, variant, sample, cell_type)
    WHERE one.label < other.label
    GROUP BY ALL
)
SELECT
    experiment, scenario, variant, label, other, avg(pearson) FILTER (isfinite(pearson)) AS type_r,
    avg(difference) AS mean_difference, count(*) AS cell_types
FROM by_type
GROUP BY ALL
ORDER BY experiment, scenario, variant, label, other;

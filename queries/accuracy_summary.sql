-- How does adapt compare with each method that returns shares? For each `part` and `kind` that scenarios are tagged
-- with: the geometric-mean RMSD, adapt's as a multiple of it on the same cases, and the mean rank.
--
-- A method that did not score a case ranks last in it. Calibrated and truth-matched runs are left out.
WITH figures AS MATERIALIZED (
    SELECT
        ranked_runs.experiment, tags ->> 'part' AS part, tags ->> 'kind' AS kind, ranked_runs.label, rmsd,
        (ranked_runs.scenario, ranked_runs.variant, ranked_runs.replicate) AS one_case
    FROM ranked_runs JOIN runs USING (run_id, experiment, scenario, variant, replicate, label)
    WHERE ranked_runs.kind = 'shares' AND (tags ->> 'part') IS NOT NULL
),
placed AS (
    SELECT
        *, rank() OVER (cases ORDER BY rmsd NULLS LAST) AS place, count(*) OVER cases AS last_place,
        min(rmsd) FILTER (label = 'adapt') OVER cases AS adapt_rmsd
    FROM (SELECT DISTINCT experiment, part, kind, one_case FROM figures)
    JOIN (SELECT DISTINCT experiment, label FROM figures) USING (experiment)
    LEFT JOIN figures USING (experiment, one_case, label, part, kind)
    WINDOW cases AS (PARTITION BY experiment, one_case)
)
SELECT
    experiment, part, kind, label, geomean(rmsd + 1e-12) AS geometric_rmsd,
    geomean(nullif(adapt_rmsd, 0) / nullif(rmsd, 0)) AS adapt_ratio,
    avg(CASE WHEN rmsd IS NULL THEN last_place ELSE place END) AS mean_rank, count(rmsd) AS cases
FROM placed
GROUP BY experiment, part, kind, label
HAVING cases > 0
ORDER BY experiment, part DESC, kind, cases DESC, geometric_rmsd, label;

-- Do the intervals hold the truth as often as they claim, and are they narrow? For each cell type, and for all types
-- together where `cell_type` is NULL: the share of true values inside, and the mean width.
--
-- `spread` is the width of the central range that holds the same share of the cohort's true values: an interval
-- that is no narrower says nothing of one sample. Shares of RNA are compared with true shares of RNA, if known.
WITH bounded AS (
    SELECT
        experiment, scenario, variant, replicate, label, tags ->> 'part' AS part, tags ->> 'kind' AS kind, cell_type,
        (settings ->> 'intervals')::DOUBLE AS level, lower, upper,
        CASE WHEN output = 'rna' THEN coalesce(truth_rna, truth_cell) ELSE coalesce(truth_cell, truth_rna) END AS truth
    FROM runs JOIN stored.estimates USING (run_id)
    WHERE lower IS NOT NULL AND truth IS NOT NULL
),
by_run AS (
    SELECT
        * EXCLUDE (lower, upper, truth), count(*) AS estimates, avg(upper - lower) AS width,
        avg((truth BETWEEN lower - 1e-9 AND upper + 1e-9)::INTEGER) AS coverage, list(truth ORDER BY truth) AS truths
    FROM bounded GROUP BY ALL
)
SELECT
    experiment, part, kind, scenario, variant, label, cell_type, level,
    weighted_avg(coverage, estimates) AS coverage, weighted_avg(width, estimates) AS width,
    weighted_avg(truths[-edge] - truths[edge], estimates) AS spread, sum(estimates)::BIGINT AS estimates
FROM (SELECT *, floor(estimates * (1 - level) / 2 + 1e-9)::INTEGER + 1 AS edge FROM by_run)
GROUP BY experiment, part, kind, scenario, variant, label, level, ROLLUP (cell_type)
ORDER BY experiment, part DESC, kind, scenario, variant DESC, label, cell_type NULLS FIRST;

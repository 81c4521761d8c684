-- Which cell types does each method get wrong? RMSD, mean absolute error, bias (estimate minus truth) and Pearson r
-- of each type, as means over replicates. r is undefined in a run whose estimate or truth is constant.
WITH figures AS (
    SELECT
        run_id, cell_type, basis,
        max(value) FILTER (metric = 'rmsd') AS rmsd, max(value) FILTER (metric = 'mad') AS mad,
        max(value) FILTER (metric = 'bias') AS bias, max(value) FILTER (metric = 'pearson') AS pearson
    FROM stored.metrics SEMI JOIN (FROM stored.scores WHERE ranked) USING (run_id, basis)
    WHERE level = 'cell_type' AND metric IN ('rmsd', 'mad', 'bias', 'pearson')
    GROUP BY ALL
)
SELECT
    experiment, scenario, variant, label, cell_type, avg(rmsd) AS rmsd, avg(mad) AS mad, avg(bias) AS bias,
    avg(pearson) AS pearson, basis AS truth, count(*) AS runs, count(pearson) AS runs_with_r
FROM stored.names JOIN figures USING (run_id)
GROUP BY ALL
ORDER BY experiment, scenario, variant, label, cell_type, truth;

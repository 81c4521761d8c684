-- Does each estimate follow its own cell type? Pearson r of every estimated type with every true type, across the
-- samples of real mixtures: the numbers of a corrplot.
WITH shares AS MATERIALIZED (
    SELECT run_id, sample, cell_type, estimate, coalesce(truth_cell, truth_rna) AS truth
    FROM stored.estimates SEMI JOIN (
        -- Gathered into one list, so that the planner hashes these few ids and not the estimates.
        SELECT unnest(list(run_id)) AS run_id
        FROM runs WHERE replicate = 1 AND basis IS NOT NULL AND (settings ->> 'simulate') IS NULL
    ) USING (run_id)
),
correlations AS (
    SELECT
        run_id, estimated.cell_type AS estimated_type, known.cell_type AS true_type,
        corr(estimated.estimate, known.truth) AS pearson, count(*) AS samples
    FROM shares AS estimated JOIN shares AS known USING (run_id, sample)
    WHERE estimated.estimate IS NOT NULL AND known.truth IS NOT NULL
    GROUP BY ALL
)
SELECT
    experiment, scenario, variant, label, estimated_type, true_type,
    CASE WHEN isfinite(pearson) THEN pearson END AS pearson, samples
FROM stored.names JOIN correlations USING (run_id) WHERE replicate = 1
ORDER BY experiment, scenario, variant, label, estimated_type, true_type;

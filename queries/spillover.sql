-- What does a method see in a sample of one pure type? The mean share that goes to each type, in scenarios that
-- simulate pure samples and in real samples whose truth is a single type.
WITH shares AS MATERIALIZED (
    SELECT run_id, sample, cell_type, estimate, coalesce(truth_cell, truth_rna) AS truth
    FROM stored.estimates SEMI JOIN (
        FROM runs
        WHERE output != 'score' AND ((settings ->> 'simulate') IS NULL OR (settings ->> '$.simulate.pure') = 'true')
    ) USING (run_id)
),
pure AS (SELECT run_id, sample, cell_type AS pure_type FROM shares WHERE round(truth, 6) = 1)
SELECT
    experiment, scenario, variant, label, pure_type, cell_type AS estimated_type, avg(estimate) AS share,
    count(estimate) AS samples
FROM stored.names JOIN pure USING (run_id) JOIN shares USING (run_id, sample)
GROUP BY ALL
ORDER BY experiment, scenario, variant, label, pure_type, estimated_type;

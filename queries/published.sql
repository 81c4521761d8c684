-- Do we get what the papers report? Each published figure beside our mean and range over replicates. stand_in says
-- where other data replace the paper's. A figure whose runs were skipped or failed has none of ours.
WITH claims AS (
    SELECT run_id, experiment, scenario, variant, label, tags, unnest(json_keys(published)) AS metric, published
    FROM runs WHERE published IS NOT NULL
),
paired AS (
    SELECT
        experiment, scenario, variant, label, metric, (published ->> metric)::DOUBLE AS published, basis,
        tags ->> 'stand_in' AS stand_in,
        CASE metric
            WHEN 'pearson' THEN pearson WHEN 'rmsd' THEN rmsd WHEN 'mad' THEN mad WHEN 'mean_type_r' THEN mean_type_r
        END AS value
    FROM claims LEFT JOIN (FROM stored.scores WHERE ranked) USING (run_id)
)
SELECT
    experiment, scenario, variant, label, metric, published, avg(value) AS ours, avg(value) - published AS difference,
    min(value) AS lowest, max(value) AS highest, count(value) AS runs, min(basis) AS truth, stand_in
FROM paired
GROUP BY experiment, scenario, variant, label, metric, published, stand_in
ORDER BY experiment, scenario, variant, label, metric, published, stand_in;

-- What is in the samples that have no truth? Each type's mean, spread and range over samples, by method, for the
-- first replicate. output says whether these are cell shares, RNA shares or scores.
SELECT
    experiment, scenario, variant, label, output, cell_type, avg(estimate) AS mean, stddev_samp(estimate) AS sd,
    min(estimate) AS lowest, max(estimate) AS highest, count(estimate) AS samples
FROM runs JOIN stored.estimates USING (run_id)
WHERE basis IS NULL AND replicate = 1
GROUP BY ALL
ORDER BY experiment, scenario, variant, label, cell_type;

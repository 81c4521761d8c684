-- How little of a type can a method detect? For each spiked-in share, the mean estimate and the share of samples
-- that stand out from the blanks. The limit is the lowest share from which on 95% of the samples do.
--
-- A sample stands out if it exceeds the mean of its run's blanks, the samples without the type, by more than 1.645
-- standard deviations. A sample that the method left out does not.
WITH spiked AS (
    SELECT
        experiment, scenario, variant, label, cell_type, estimate, round(truth_cell, 6) AS true_share,
        avg(estimate) FILTER (truth_cell = 0) OVER run
        + 1.645 * stddev_samp(estimate) FILTER (truth_cell = 0) OVER run AS blank_limit
    FROM (SELECT *, settings ->> '$.simulate.spike_in' AS cell_type FROM runs WHERE cell_type IS NOT NULL)
    JOIN stored.estimates USING (run_id, cell_type)
    WHERE truth_cell IS NOT NULL
    WINDOW run AS (PARTITION BY experiment, scenario, variant, label, replicate)
),
levels AS (
    SELECT
        experiment, scenario, variant, label, cell_type, true_share, avg(estimate) AS mean_estimate,
        CASE WHEN count(blank_limit) > 0 THEN count(*) FILTER (estimate > blank_limit + 1e-9) / count(*) END
        AS detected, count(*) AS samples
    FROM spiked GROUP BY experiment, scenario, variant, label, cell_type, true_share
),
reliable AS (
    SELECT
        *, min(detected) OVER (PARTITION BY experiment, scenario, variant, label ORDER BY true_share DESC) >= 0.95
        AS from_here_on
    FROM levels
)
SELECT
    * EXCLUDE (from_here_on),
    min(true_share) FILTER (from_here_on AND true_share > 0) OVER (PARTITION BY experiment, scenario, variant, label)
    AS detection_limit
FROM reliable
ORDER BY experiment, scenario, variant, label, true_share;

-- How long does each method take? Seconds of its successful runs, on whichever machine computed them.
SELECT
    experiment, label, count(*) AS runs, median(seconds) AS median_seconds, max(seconds) AS longest_seconds,
    sum(seconds) AS total_seconds, 1000 * sum(seconds) / nullif(sum(samples), 0) AS ms_per_sample
FROM runs WHERE status = 'ok'
GROUP BY ALL
ORDER BY experiment, median_seconds, label;

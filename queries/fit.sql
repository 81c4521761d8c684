-- Does the reference explain the samples that have no truth? The correlation of each sample with its fitted
-- mixture, the sample that fits worst and the unexplained share, for the first replicate.
SELECT
    experiment, scenario, variant, label,
    median(value) FILTER (name = 'fit_r') AS median_fit_r, min(value) FILTER (name = 'fit_r') AS lowest_fit_r,
    first(sample ORDER BY value, sample) FILTER (name = 'fit_r') AS worst_sample,
    median(value) FILTER (name = 'unexplained') AS median_unexplained,
    min(value) FILTER (name = 'signature_coverage') AS lowest_signature_coverage
FROM runs JOIN stored.diagnostics USING (run_id)
WHERE basis IS NULL AND replicate = 1 AND name IN ('fit_r', 'unexplained', 'signature_coverage') AND value IS NOT NULL
GROUP BY ALL
ORDER BY experiment, scenario, variant, label;

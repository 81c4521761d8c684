-- Is a reference worth having? The best and the mean RMSD of reference-based and of reference-free methods, among
-- those that scored every replicate. Naming components by the truth flatters the reference-free side.
WITH methods AS (
    SELECT
        experiment, scenario, variant, label, reference_free AS free, bool_or(kind LIKE '%truth-matched') AS matched,
        round(avg(rmsd), 9) AS rmsd, avg(null_rmsd) AS null_rmsd, min(basis) AS truth
    FROM ranked_runs WHERE kind NOT LIKE '%scores' AND kind NOT LIKE 'calibrated%'
    GROUP BY experiment, scenario, variant, label, reference_free
    QUALIFY count(*) = max(count(*)) OVER (PARTITION BY experiment, scenario, variant)
)
SELECT
    experiment, scenario, variant,
    first(label ORDER BY rmsd, label) FILTER (NOT free) AS best_based, min(rmsd) FILTER (NOT free) AS best_based_rmsd,
    first(label ORDER BY rmsd, label) FILTER (free) AS best_free, min(rmsd) FILTER (free) AS best_free_rmsd,
    avg(rmsd) FILTER (NOT free) AS mean_based_rmsd, avg(rmsd) FILTER (free) AS mean_free_rmsd,
    avg(null_rmsd) AS null_rmsd, bool_or(matched) AS truth_matched, min(truth) AS truth
FROM methods
GROUP BY ALL HAVING bool_or(free) AND bool_or(NOT free)
ORDER BY experiment, scenario, variant;

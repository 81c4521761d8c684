-- Where does each method do well, and where does it fail? Means over the replicates of every scenario and grid
-- point, against both kinds of truth and beside the null of guessing the mean composition.
SELECT
    experiment, scenario, variant, kind, label, avg(rmsd) AS rmsd, stddev_samp(rmsd) AS rmsd_sd,
    avg(rna_rmsd) AS rna_rmsd, avg(mad) AS mad, avg(pooled_r) AS pooled_r, avg(type_r) AS type_r,
    avg(null_rmsd) AS null_rmsd, avg(null_r) AS null_r, basis AS truth, count(*) AS cases,
    sum(scored) / max(count(*)) OVER (PARTITION BY experiment, scenario, variant) AS scored
FROM ranked_runs
GROUP BY experiment, scenario, variant, kind, label, basis
ORDER BY experiment, scenario, variant, kind != 'shares', kind, round(sum(loss) - count(*), 9), label, truth;

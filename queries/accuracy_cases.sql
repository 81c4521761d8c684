-- Where does adapt win and lose? For each case, its RMSD and rank beside the best other method that returns shares.
--
-- `ratio` is adapt's RMSD as a multiple of that method's. Calibrated and truth-matched runs are left out.
SELECT
    experiment, tags ->> 'part' AS part, tags ->> 'kind' AS kind, scenario, variant, replicate,
    min(rmsd) FILTER (label = 'adapt') AS adapt_rmsd, min(place) FILTER (label = 'adapt') AS adapt_rank,
    first(label ORDER BY rmsd, label) FILTER (method != 'adapt') AS best_other,
    min(rmsd) FILTER (method != 'adapt') AS best_rmsd, adapt_rmsd / nullif(best_rmsd, 0) AS ratio
FROM (
    SELECT * EXCLUDE (kind), rank() OVER (PARTITION BY experiment, scenario, variant, replicate ORDER BY rmsd) AS place
    FROM ranked_runs WHERE kind = 'shares'
)
JOIN (SELECT DISTINCT experiment, scenario, variant, tags FROM runs) USING (experiment, scenario, variant)
GROUP BY experiment, part, kind, scenario, variant, replicate
HAVING adapt_rmsd IS NOT NULL
ORDER BY experiment, part DESC, kind, scenario, variant DESC, replicate;

-- What changed between an experiment's last two revisions? The runs that were added, removed or replaced, what
-- differs in the replaced ones, and the accuracy before and after.
WITH compared AS (
    SELECT experiment, revision, revision = max(revision) OVER (PARTITION BY experiment) AS latest
    FROM stored.revisions
    QUALIFY count(*) OVER (PARTITION BY experiment) > 1
        AND row_number() OVER (PARTITION BY experiment ORDER BY revision DESC) <= 2
),
results AS MATERIALIZED (
    SELECT
        experiment, scenario, variant, replicate, label, latest, run_id, status, settings, params, inputs, versions,
        seed, ranked_rmsd AS rmsd, mean_type_r AS type_r
    FROM all_runs JOIN compared USING (experiment, revision)
    LEFT JOIN (SELECT run_id, ranked_rmsd, mean_type_r FROM stored.scores WHERE ranked) USING (run_id)
)
SELECT
    experiment, scenario, variant, label,
    CASE WHEN before.run_id IS NULL THEN 'added' WHEN after.run_id IS NULL THEN 'removed' ELSE 'replaced' END AS change,
    nullif(concat_ws(
        ', ',
        CASE WHEN bool_or(before.settings != after.settings) THEN 'settings' END,
        CASE WHEN bool_or(before.params != after.params) THEN 'params' END,
        CASE WHEN bool_or(before.inputs != after.inputs) THEN 'inputs' END,
        CASE WHEN bool_or(before.seed != after.seed) THEN 'seed' END,
        CASE WHEN bool_or(before.versions != after.versions) THEN 'versions' END,
        CASE WHEN bool_or(before.status != after.status) THEN 'status' END
    ), '') AS differs_in,
    count(*) AS runs, avg(before.rmsd) AS rmsd_before, avg(after.rmsd) AS rmsd_after,
    avg(after.rmsd - before.rmsd) AS rmsd_change, avg(before.type_r) AS type_r_before, avg(after.type_r) AS type_r_after
FROM (FROM results WHERE NOT latest) AS before
FULL JOIN (FROM results WHERE latest) AS after USING (experiment, scenario, variant, replicate, label)
WHERE before.run_id IS DISTINCT FROM after.run_id
GROUP BY experiment, scenario, variant, label, change
ORDER BY experiment, scenario, variant, label, change;

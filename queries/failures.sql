-- What did not work, and why? Runs that failed or were skipped, and successful runs that left samples out or did
-- not converge, counted by reason.
WITH problems AS (
    SELECT run_id, experiment, scenario, variant, replicate, label, status AS problem, message AS reason
    FROM runs WHERE status != 'ok'
    UNION ALL
    SELECT DISTINCT
        run_id, experiment, scenario, variant, replicate, label,
        CASE name WHEN 'unusable' THEN 'samples left out' ELSE 'not converged' END, text
    FROM diagnostics WHERE name IN ('unusable', 'converged') AND (name = 'unusable' OR value = 0)
)
SELECT experiment, problem, label, scenario, count(*) AS runs, reason
FROM problems
GROUP BY experiment, problem, label, scenario, reason
ORDER BY
    experiment, list_position(['failed', 'skipped', 'samples left out', 'not converged'], problem),
    label, scenario, reason;

-- How sure is the ranking? The leaderboard's figure with a 95% bootstrap interval, and the share of 1,000 resamples
-- of the replicates in which each method does best on the common cases.
--
-- A resample takes n - 1 of a variant's n replicates, which keeps its spread right for small n. All methods, and all
-- variants with equally many replicates, share the draws, which a hash seeds. Past 50 replicates, blocks are drawn.
-- Without replicates there is no interval.
WITH places AS MATERIALIZED (FROM standings WHERE rank IS NOT NULL),
numbered AS (
    SELECT
        experiment, kind, label, loss, CASE WHEN kind LIKE '%scores' THEN type_r ELSE rmsd END AS value,
        least(count(*) OVER repeats, 50) AS blocks, (row_number() OVER (repeats ORDER BY replicate) - 1) % 50 AS block
    FROM ranked_runs SEMI JOIN places USING (experiment, kind, label)
    WHERE common
    WINDOW repeats AS (PARTITION BY experiment, kind, label, scenario, variant)
),
sums AS (
    SELECT experiment, kind, label, blocks, block, sum(loss) AS loss, sum(value) AS value, count(*) AS cases
    FROM numbered GROUP BY ALL
),
weights AS (
    SELECT
        blocks, draw, (md5_number(concat_ws(' ', draw, slot)) % blocks::UHUGEINT)::BIGINT AS block,
        count(*) * blocks / greatest(blocks - 1, 1) AS weight
    FROM (SELECT DISTINCT blocks FROM sums), range(1000) AS draws(draw), range(49) AS slots(slot)
    WHERE slot < greatest(blocks - 1, 1)
    GROUP BY 1, 2, 3
),
resamples AS (
    SELECT
        experiment, kind, label, draw, max(blocks) AS replicates,
        round(sum(weight * value) / sum(weight * cases), 9) AS value,
        rank() OVER (PARTITION BY experiment, kind, draw ORDER BY round(sum(weight * loss), 9)) = 1 AS best
    FROM sums JOIN weights USING (blocks, block)
    GROUP BY experiment, kind, label, draw
),
intervals AS (
    SELECT
        experiment, kind, label, quantile_cont(value, 0.025) AS lower, quantile_cont(value, 0.975) AS upper,
        avg(best::INTEGER) AS best_in, replicates
    FROM resamples WHERE replicates > 1 GROUP BY ALL
)
SELECT
    experiment, kind, rank, label,
    CASE WHEN kind LIKE '%scores' THEN 'type_r' ELSE 'rmsd' END AS metric,
    round(CASE WHEN kind LIKE '%scores' THEN type_r ELSE rmsd END, 9) AS value,
    lower, upper, best_in, truth, coalesce(replicates, 1) AS replicates, cases, missed
FROM places LEFT JOIN intervals USING (experiment, kind, label)
ORDER BY experiment, kind != 'shares', kind LIKE '%scores', kind, rank, label;

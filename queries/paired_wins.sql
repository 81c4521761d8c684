-- How often does one method beat another on the same mixtures? Wins, ties and losses over the cases that both
-- scored, and the mean difference of their figures (label minus opponent).
WITH results AS MATERIALIZED (
    SELECT experiment, kind, scenario, variant, replicate, label, round(loss, 9) AS loss, rmsd, type_r FROM ranked_runs
)
SELECT
    experiment, kind, one.label, other.label AS opponent, count(*) AS cases,
    count(*) FILTER (one.loss < other.loss) AS wins,
    count(*) FILTER (one.loss = other.loss) AS ties,
    count(*) FILTER (one.loss > other.loss) AS losses,
    avg(one.rmsd - other.rmsd) AS rmsd_difference, avg(one.type_r - other.type_r) AS type_r_difference
FROM results AS one JOIN results AS other USING (experiment, kind, scenario, variant, replicate)
WHERE one.label != other.label
GROUP BY experiment, kind, one.label, opponent
ORDER BY experiment, kind != 'shares', kind, one.label, opponent;

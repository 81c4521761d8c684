-- The ranking rules, built on views.sql. docs/report.md explains them.

-- One row per scored run, with the truth that it is ranked by. A case is a scenario's variant and replicate.
--   kind    methods are ranked only against their own kind
--   loss    0 at best and 1 at worst: ranked_rmsd or, for scores, a rescaled mean_type_r
--   common  whether the case is common ground for this kind
CREATE OR REPLACE VIEW ranked_runs WITH (defer_binding) AS
WITH figures AS (
    SELECT
        run_id, experiment, scenario, variant, replicate, method, label, variation, reference_free,
        coalesce(nullif(concat_ws(
            ' ',
            CASE WHEN calibrated THEN 'calibrated' END,
            CASE WHEN matching = 'truth' THEN 'truth-matched' END,
            CASE WHEN output = 'score' THEN 'scores' END
        ), ''), 'shares') AS kind,
        scores.basis,
        CASE
            WHEN output = 'score' THEN 1 - scored * (1 + mean_type_r) / 2 WHEN ranked_rmsd > 1 THEN 1 ELSE ranked_rmsd
        END AS loss,
        ranked_rmsd AS rmsd, rna_rmsd, mad,
        coalesce(pearson, CASE WHEN mean_type_r IS NOT NULL THEN 0 END) AS pooled_r, mean_type_r AS type_r,
        CASE WHEN output != 'score' THEN null_rmsd END AS null_rmsd,
        CASE WHEN output != 'score' THEN null_mad END AS null_mad,
        null_pearson AS null_r, scored
    FROM runs
    JOIN stored.scores USING (run_id)
    LEFT JOIN (SELECT run_id, ranked_rmsd AS rna_rmsd FROM stored.scores WHERE basis = 'rna') USING (run_id)
    WHERE ranked AND loss IS NOT NULL
),
-- Labels join the comparison in order of how many cases they scored, while half of the first one's cases remain.
queue AS (
    SELECT
        experiment, kind, label,
        row_number() OVER (PARTITION BY experiment, kind ORDER BY count(*) DESC, label) AS place
    FROM figures GROUP BY experiment, kind, label
),
depths AS (
    SELECT
        experiment, kind, scenario, variant, replicate,
        len(list_filter(list_sort(list(place)), lambda place, position: place = position)) AS depth
    FROM figures JOIN queue USING (experiment, kind, label)
    GROUP BY ALL
),
ground AS (
    SELECT
        * EXCLUDE (depth),
        -depth <= quantile_disc(-nullif(depth, 0), 0.5) OVER (PARTITION BY experiment, kind) AS common
    FROM depths
)
FROM figures JOIN ground USING (experiment, kind, scenario, variant, replicate);

-- One row per label and kind. A label that scored all the common cases has a rank, and its figures are means over
-- those. Any other has no rank, and its figures are means over its own cases.
--   missed  the cases of this kind that it did not score; each adds the worst loss to the total that ranks it
--   scored  the share of the experiment's samples with a truth that it estimated
CREATE OR REPLACE VIEW standings WITH (defer_binding) AS
WITH scored_runs AS MATERIALIZED (FROM ranked_runs),
cases AS (
    SELECT
        experiment, kind, count(DISTINCT (scenario, variant, replicate)) AS kind_cases,
        count(DISTINCT (scenario, variant, replicate)) FILTER (common) AS common_cases
    FROM scored_runs GROUP BY ALL
),
totals AS (
    SELECT experiment, count(DISTINCT (scenario, variant, replicate)) AS all_cases FROM scored_runs GROUP BY ALL
),
coverage AS (
    SELECT
        experiment, kind, label, count(*) FILTER (common) = common_cases AS contends,
        kind_cases - count(*) AS missed, sum(scored) / all_cases AS share_scored
    FROM scored_runs JOIN cases USING (experiment, kind) JOIN totals USING (experiment)
    GROUP BY experiment, kind, label, kind_cases, common_cases, all_cases
)
SELECT
    experiment, kind,
    CASE WHEN contends THEN
        rank() OVER (PARTITION BY experiment, kind, contends ORDER BY round(sum(loss) + missed, 9))
    END AS rank,
    label, avg(rmsd) AS rmsd, avg(rna_rmsd) AS rna_rmsd, avg(mad) AS mad,
    avg(pooled_r) AS pooled_r, avg(type_r) AS type_r, avg(null_rmsd) AS null_rmsd, avg(null_r) AS null_r,
    CASE WHEN min(basis) = max(basis) THEN min(basis) ELSE 'mixed' END AS truth,
    count(*) AS cases, missed, share_scored AS scored
FROM scored_runs JOIN coverage USING (experiment, kind, label)
WHERE common OR NOT contends
GROUP BY experiment, kind, label, contends, missed, share_scored;

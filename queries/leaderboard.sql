-- Which method is the most accurate? Each kind is ranked apart, on the cases that its methods share, by RMSD or, for
-- scores, by mean per-type r. A missed case counts against a method, and the null guesses the mean composition.
WITH places AS MATERIALIZED (FROM standings)
FROM (
    SELECT experiment, kind, rank, label, rmsd, rna_rmsd, pooled_r, type_r, truth, cases, scored FROM places
    UNION ALL BY NAME
    SELECT
        experiment, kind, '(null: mean)' AS label, null_rmsd AS rmsd, null_r AS pooled_r,
        CASE WHEN type_r IS NOT NULL THEN 0 END AS type_r, truth, cases
    FROM places
    QUALIFY row_number() OVER (PARTITION BY experiment, kind ORDER BY rank, places.label) = 1
)
ORDER BY experiment, kind != 'shares', kind LIKE '%scores', kind, rank, scored DESC NULLS FIRST, label;

-- Which cell types are hard to tell apart? For each type of a method's signature, the type whose log expression
-- over the best marker genes correlates most with its own.
WITH levels AS MATERIALIZED (
    SELECT run_id, gene, cell_type, ln(1 + greatest(value, 0)) AS level
    FROM stored.signature_levels SEMI JOIN stored.names USING (run_id)
),
closest AS (
    SELECT run_id, one.cell_type, other.cell_type AS most_similar, corr(one.level, other.level) AS pearson
    FROM levels AS one JOIN levels AS other USING (run_id, gene)
    WHERE one.cell_type != other.cell_type
    GROUP BY run_id, one.cell_type, other.cell_type HAVING isfinite(pearson)
    QUALIFY row_number() OVER (PARTITION BY run_id, one.cell_type ORDER BY round(pearson, 9) DESC, most_similar) = 1
)
SELECT experiment, scenario, variant, label, cell_type, most_similar, pearson
FROM stored.names JOIN closest USING (run_id) WHERE replicate = 1
ORDER BY experiment, scenario, variant, label, cell_type;

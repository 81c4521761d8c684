-- Which cell types are hard to tell apart? For each type of a method's signature, the type whose log expression
-- over the best marker genes correlates most with its own.
WITH levels AS (
    SELECT run_id, cell_type, list_sort(list({'order': hash(gene), 'level': ln(1 + greatest(value, 0))})) AS genes
    FROM stored.signature_levels SEMI JOIN stored.names USING (run_id)
    GROUP BY ALL HAVING max(greatest(value, 0)) > min(greatest(value, 0))
),
profiles AS MATERIALIZED (
    SELECT run_id, cell_type, [gene.level - mean FOR gene IN genes] AS centred
    FROM (SELECT *, list_avg([gene.level FOR gene IN genes]) AS mean FROM levels)
),
closest AS (
    SELECT
        run_id, one.cell_type, other.cell_type AS most_similar,
        list_cosine_similarity(one.centred, other.centred) AS pearson
    FROM profiles AS one JOIN profiles AS other USING (run_id)
    WHERE one.cell_type != other.cell_type
    QUALIFY row_number() OVER (PARTITION BY run_id, one.cell_type ORDER BY round(pearson, 9) DESC, most_similar) = 1
)
SELECT experiment, scenario, variant, label, cell_type, most_similar, pearson
FROM stored.names JOIN closest USING (run_id) WHERE replicate = 1
ORDER BY experiment, scenario, variant, label, cell_type;

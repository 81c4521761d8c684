-- Do the methods rely on the same genes? The size of two methods' gene sets, the genes that they share and their
-- Jaccard index, for the first replicate.
WITH users AS (
    SELECT experiment, scenario, variant, list_sort(list_distinct(list(label))) AS labels
    FROM signature_genes WHERE replicate = 1
    GROUP BY experiment, scenario, variant, gene
),
-- Genes with the same users are counted once, before the users are paired.
patterns AS (SELECT experiment, scenario, variant, labels, unnest(labels) AS label, genes FROM (
    SELECT *, count(*) AS genes FROM users GROUP BY ALL
)),
shared AS MATERIALIZED (
    SELECT experiment, scenario, variant, label, other, sum(genes)::BIGINT AS genes
    FROM (SELECT * EXCLUDE (labels), unnest(labels) AS other FROM patterns) WHERE label <= other
    GROUP BY ALL
),
sizes AS (SELECT * EXCLUDE (other) FROM shared WHERE label = other)
SELECT
    experiment, scenario, variant, label, other, sizes.genes, other_genes, coalesce(shared.genes, 0) AS shared_genes,
    shared_genes / (sizes.genes + other_genes - shared_genes) AS jaccard
FROM sizes
JOIN sizes AS others(experiment, scenario, variant, other, other_genes) USING (experiment, scenario, variant)
LEFT JOIN shared USING (experiment, scenario, variant, label, other)
WHERE label < other
ORDER BY experiment, scenario, variant, label, other;

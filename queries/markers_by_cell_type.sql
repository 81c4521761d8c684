-- Which genes mark each cell type? How many each method used, and its five best, for the first replicate.
SELECT
    experiment, scenario, variant, label, cell_type, count(*) AS genes,
    array_to_string(arg_min(gene, (rank, gene), 5), ', ') AS best
FROM signature_genes WHERE replicate = 1
GROUP BY ALL
ORDER BY experiment, scenario, variant, label, cell_type;

-- The catalogue's views. Each stored.* view lists the live Parquet files of one table.
-- Binding is deferred, so that opening a catalogue reads no file that a query does not need.

-- One row per run of every revision of every experiment. A run that has not happened yet has no status.
CREATE OR REPLACE VIEW all_runs WITH (defer_binding) AS
WITH outcomes AS (
    FROM stored.runs
    UNION ALL
    SELECT * FROM stored.failures ANTI JOIN stored.runs USING (run_id)
    QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY finished_at DESC) = 1
)
SELECT
    run_id, experiment, revision, scenario, variant, replicate, method, label,
    status, message, notes, seconds, seed, variation, baseline,
    reference_free, output, matching, calibrated, basis, samples, samples_estimated,
    settings::JSON AS settings, params::JSON AS params, grid::JSON AS grid, tags::JSON AS tags,
    published::JSON AS published, mixtures_id, inputs::JSON AS inputs, versions::JSON AS versions, finished_at
FROM stored.members LEFT JOIN outcomes USING (run_id);

-- One row per revision of an experiment. It is incomplete while some of its runs have not happened,
-- and has no runs at all if the file that lists them was lost.
CREATE OR REPLACE VIEW revisions WITH (defer_binding) AS
SELECT
    experiment, revision, revision = max(revision) OVER (PARTITION BY experiment) AS latest,
    coalesce(planned = finished, false) AS complete, planned, finished, created_at, description, spec::JSON AS spec
FROM stored.revisions LEFT JOIN (
    SELECT experiment, revision, count(*) AS planned, count(status) AS finished FROM all_runs GROUP BY ALL
) USING (experiment, revision);

CREATE OR REPLACE VIEW experiments WITH (defer_binding) AS SELECT * EXCLUDE (latest) FROM revisions WHERE latest;

-- The names under which each experiment's latest revision knows its runs.
CREATE OR REPLACE VIEW stored.names WITH (defer_binding) AS
SELECT run_id, experiment, scenario, variant, replicate, method, label
FROM stored.members SEMI JOIN (
    SELECT experiment, max(revision) AS revision FROM stored.revisions GROUP BY ALL
) USING (experiment, revision);

CREATE OR REPLACE VIEW runs WITH (defer_binding) AS
SELECT all_runs.*, complete FROM all_runs JOIN experiments USING (experiment, revision) WHERE status IS NOT NULL;

-- truth is the cell share or, where RNA shares are the only truth, the RNA share. basis says which.
CREATE OR REPLACE VIEW estimates WITH (defer_binding) AS
SELECT
    names.*, sample, cell_type, estimate, coalesce(truth_cell, truth_rna) AS truth, truth_rna,
    CASE WHEN truth_cell IS NOT NULL THEN 'cell' WHEN truth_rna IS NOT NULL THEN 'rna' END AS basis,
    lower, upper, raw
FROM stored.names JOIN stored.estimates USING (run_id);

CREATE OR REPLACE VIEW metrics WITH (defer_binding) AS
SELECT names.*, level, cell_type, sample, basis, metric, value
FROM stored.names JOIN (
    FROM stored.metrics UNION ALL BY NAME SELECT *, 'sample' AS level FROM stored.sample_metrics
) USING (run_id);

-- One row per run and kind of truth, with the figures that rankings use. ranked marks the truth to rank by.
--   ranked_rmsd  rmsd with every sample that the method left out counted at the worst possible composition
--   mean_type_r  mean Pearson r over the types whose truth varies; a constant estimate counts as 0
--   null_*       the same figures for guessing the cohort's mean composition
--   scored       the share of the samples with a truth that the method estimated
CREATE OR REPLACE VIEW scores WITH (defer_binding) AS
SELECT names.*, scores.* EXCLUDE (run_id) FROM stored.names JOIN stored.scores USING (run_id);

CREATE OR REPLACE VIEW all_scores WITH (defer_binding) AS
SELECT run_id, experiment, revision, scenario, variant, replicate, method, label, scores.* EXCLUDE (run_id)
FROM stored.members JOIN stored.scores USING (run_id);

CREATE OR REPLACE VIEW all_estimates WITH (defer_binding) AS
SELECT run_id, experiment, revision, scenario, variant, replicate, method, label, estimates.* EXCLUDE (run_id)
FROM stored.members JOIN stored.estimates USING (run_id);

-- The genes that a run used, each under the type that it marks.
CREATE OR REPLACE VIEW signature_genes WITH (defer_binding) AS
SELECT names.*, gene, cell_type, rank, value FROM stored.names JOIN stored.signature_genes USING (run_id);

-- For the first replicate: the level, in every type, of each type's 10 best signature genes.
CREATE OR REPLACE VIEW signature_levels WITH (defer_binding) AS
SELECT names.*, gene, cell_type, value FROM stored.names JOIN stored.signature_levels USING (run_id);

CREATE OR REPLACE VIEW diagnostics WITH (defer_binding) AS
SELECT names.*, sample, cell_type, name, value, text FROM stored.names JOIN stored.diagnostics USING (run_id);

-- Expression by cell type. sample is NULL for a profile of the whole cohort.
CREATE OR REPLACE VIEW expression WITH (defer_binding) AS
SELECT names.*, gene, cell_type, sample, value, flag FROM stored.names JOIN stored.expression USING (run_id);

CREATE OR REPLACE VIEW outlier_genes WITH (defer_binding) AS
SELECT names.*, sample, gene, residual FROM stored.names JOIN stored.outlier_genes USING (run_id);

-- What did the methods want you to know? Their notes on dropped genes, fallbacks and doubtful fits, for the first
-- replicate.
SELECT experiment, label, scenario, count(*) AS runs, notes
FROM runs WHERE replicate = 1 AND notes != ''
GROUP BY ALL
ORDER BY experiment, label, scenario, notes;

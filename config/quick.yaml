# Overrides paper.yaml: all data sets and folds, but a small grid and few replications.
require_data: false
skip: [rsf, deephit, qrf, ngboost, cox_time_log, cox_elastic_net, boosted_hazard,
  boosted_location_scale, survival_boost, marginal,
  nncde_paper_untuned, l2_restarts, nncde_paper_single, l2_single]
methods:
  nncde_paper: &small
    folds_per_job: 5
    grid: {nodes: [64], learning_rate: [0.01, 0.001], batch_size: [256]}
  # For these, a second job would spend most of its time on imports.
  cox_cc: &single_job {<<: *small, jobs_per_method: 1}
  cox_time: *single_job
  l2: *single_job
  cox_linear: {jobs_per_method: 1}
  kaplan_meier: {jobs_per_method: 1}
simulations:
  table3: {replications: 2}
  paths: {replications: 2}
  harder: {cells: []}
  supports: {cells: []}
  outcomes: {cells: []}

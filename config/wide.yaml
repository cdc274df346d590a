# Overrides methods.yaml and paper.yaml. docs/wide.md says which methods are tuned, and how.
folds_per_job: 30
skip: [cox_cc, cox_time, l2, rsf, ngboost, cox_elastic_net, boosted_hazard, survival_boost]
simulations:
  table3: &none {cells: []}
  paths: *none
  harder: *none
  supports: *none
  outcomes: *none
methods:
  nncde_paper:
    folds_per_job: 30
    only_in: [burk]
    grid: {nodes: [64], learning_rate: [0.01], batch_size: [256]}
  cox_time_log:
    grid: {learning_rate: [0.01]}
  deephit: {only_in: [competing]}
  qrf: {not_in: [scoringbench]}
  boosted_location_scale: {not_in: [scoringbench]}

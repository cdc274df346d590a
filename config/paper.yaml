# Everything as printed: 36 candidates in each of 5 folds, and 100 replications.
seed: 0
require_data: true
resume: false
skip: [survival_boost]
timeout: 3600
folds_per_job: 5
replications_per_job: 50
methods:
  cox_cc: {folds_per_job: 1}
  cox_time: {folds_per_job: 1}
  nncde_paper: {folds_per_job: 1}
simulations:
  table3:
    replications: 100
    cells:
      - setup1_n1000_c0.5
      - setup1_n1000_c1
      - setup1_n5000_c0.5
      - setup1_n5000_c1
      - setup2_n1000_c0.5
      - setup2_n1000_c1
      - setup2_n5000_c0.5
      - setup2_n5000_c1
  paths:
    replications: 100
    cells: [paths1_n3000, paths2_n3000]
  harder: # not in the paper
    replications: 10
    cells:
      - two_modes_n3000
      - changing_skew_n3000
      - heavy_tails_n3000
      - irrelevant_n3000
      - crossing_hazards_n3000
      - heavy_ties_n3000
  supports: # not in the paper
    replications: 10
    metrics: [cdf_error, crps]
    cells: [zero_inflated_n3000, overdispersed_n3000, shares_n3000, poisson_n3000]
  outcomes: # not in the paper
    replications: 10
    metrics: [cdf_error]
    cells: [causes_n5000, visits_n3000, drift_n2000]

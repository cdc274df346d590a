# The built-in methods' search spaces. They replace the grids in a run that has `tuning`.
# A method that is not listed has no hyperparameters, or selects them in `fit`.
cox_cc: &pycox
  nodes: &nodes [32, 64, 128, 256]
  learning_rate: &learning_rate {loguniform: [0.0001, 0.1]}
  batch_size: &batch_size [64, 128, 256]
  dropout: {uniform: [0, 0.5]}
cox_time: *pycox
cox_time_log: *pycox
deephit:
  <<: *pycox
  alpha: {uniform: [0.05, 1]}
  cuts: {integer: [5, 30]}
l2: &network {nodes: *nodes, learning_rate: *learning_rate, batch_size: *batch_size}
nncde_paper: *network
cox_elastic_net: {mixing: {uniform: [0.01, 1]}}
boosted_hazard: {leaves: {integer: [2, 32]}}
rsf:
  min_samples_leaf: {integer: [3, 50]}
  max_features: {uniform: [0.1, 1]}
qrf:
  leaf: {integer: [1, 20]}
  features: {uniform: [0.3, 1]}
boosted_location_scale:
  leaves: {integer: [4, 127]}
  leaf_rows: {integer: [2, 30]}
ngboost:
  depth: {integer: [2, 6]}
  learning_rate: {loguniform: [0.005, 0.1]}
survival_boost:
  rounds: {integer: [20, 200]}
  leaves: {integer: [4, 31]}

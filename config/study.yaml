# The defaults of a user's own study. It runs only the data sets and methods that it names.
reference: reference
seed: 0
require_data: true
resume: false
skip: []
timeout: 3600
folds_per_job: 5
replications_per_job: 50
datasets: {}
methods: {}
simulations: {}

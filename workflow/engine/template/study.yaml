profile: study
reference: reference # the directory to commit
documents: [README.md] # its generated blocks follow the reference
seeds: [0, 1, 2]
train_fractions: [0.5, 1] # a learning curve
tuning: {trials: 4} # random-search candidates for every method that has a space

# These two are installed with scikit-survival. Others, such as metabric, are downloaded.
only_datasets: [whas500, gbsg2]
metrics:
  survival: [uno_c, ibs, d_calibration]

reference_method: mine # the others are tested against it
methods:
  mine:
    title: Exponential regression
    class: mine.Model
    space: {alpha: {loguniform: [0.001, 1]}}
  unpenalized:
    title: Without the penalty
    class: mine.Model
    params: {alpha: 0}

# Built-in methods are run if they are named here, under `methods`, or in `only_methods`.
tables:
  main:
    methods: [mine, cox_linear, kaplan_meier]
    metrics: [uno_c, ibs]
    caption: Main results
    label: "tab:main"
  ablation:
    methods: [mine, unpenalized]
    caption: Ablation of the penalty

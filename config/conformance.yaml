# The default against informed models: see docs/conformance.md.
seed: 0
require_data: false
resume: false
skip: []
timeout: 600
folds_per_job: 5
replications_per_job: 50
datasets: {}
methods:
  nncde:
    title: NNCDE default
    required: true
    class: {survival: nncde.estimators.NNCDESurvival, regression: nncde.estimators.NNCDERegressor}
    tasks: [survival, regression]
    encoded: false
  informed:
    title: Informed model
    required: true
    class: workflow.suite.conformance.informed.InformedModel
    tasks: [survival, regression]
    encoded: false
simulations:
  censored:
    replications: 3
    metrics: [cdf_error, band_coverage]
    cells: [trial_end, renewal, cured_fraction, waning_effect, periodic_hazard, hazard_subgroup,
      hazard_product, hazard_threshold, hazard_u_shape, hazard_rare_group, hazard_trend]
  uncensored:
    replications: 3
    metrics: [cdf_error, coverage_90]
    cells: [response_trend, response_threshold, response_rare_group, response_seasonal,
      response_subgroup, heaped_values, interior_mass, ceiling, lognormal_amount, rare_counts]

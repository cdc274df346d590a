# docs/extending.md explains the keys.
methods:
  cox_cc:
    title: Cox-MLP(CC)
    class: baselines.cox_cc.CoxCC
    required: true
    tasks: [survival]
    grid: &paper_grid
      nodes: [64, 128, 256]
      learning_rate: [0.1, 0.01, 0.001, 0.0001]
      batch_size: [64, 128, 256]
    simulations: false
  cox_time:
    title: Cox-Time
    class: baselines.cox_time.CoxTime
    required: true
    tasks: [survival]
    grid: *paper_grid
    simulations: false
  l2:
    title: L2
    class: baselines.l2.L2
    required: true
    tasks: [regression]
    grid: *paper_grid
    simulations: &paper_simulations {nodes: 64, learning_rate: 0.001, batch_size: 100}
  nncde_paper:
    title: Paper's method
    required: true
    class: &ours
      survival: nncde.estimators.NNCDESurvival
      time_varying: nncde.estimators.NNCDESurvival
      regression: nncde.estimators.NNCDERegressor
    tasks: [survival, time_varying, regression]
    params: {recipe: paper}
    grid: *paper_grid
    simulations: *paper_simulations
    metric_overrides: &paper_mean # the sum in section 3.2
      mse: workflow.suite.paper.metrics.compute_mse
      median_se: workflow.suite.paper.metrics.compute_median_squared_error
      r2: workflow.suite.paper.metrics.compute_r2
  nncde:
    title: NNCDE default
    required: true
    class:
      <<: *ours
      competing: nncde.estimators.NNCDESurvival
      interval: nncde.estimators.NNCDESurvival
      forecast: nncde.estimators.NNCDEForecaster
    tasks: [survival, time_varying, regression, competing, interval, forecast]
    replications: 20
  cox_linear:
    title: Linear Cox
    required: true
    class:
      survival: baselines.cox_linear.CoxLinear
      time_varying: baselines.cox_time_varying.CoxTimeVarying
    tasks: [survival, time_varying]
    tables: false

  # Variants from the authors' code, for the conclusions that the text's protocol does not support.
  nncde_paper_untuned:
    title: Paper's method, untuned
    class: nncde.estimators.NNCDERegressor
    tasks: [regression]
    params: {<<: *paper_simulations, recipe: paper, lower_bound: 0}
    metric_overrides: *paper_mean
    only_in: [qsar]
    tables: false
  l2_restarts:
    title: L2, best of five
    class: baselines.l2.L2
    tasks: [regression]
    params: *paper_simulations
    grid: {restart: [0, 1, 2, 3, 4]}
    only_in: [qsar]
    tables: false
  nncde_paper_single:
    title: Paper's method, one network
    class: baselines.single_network.SingleNetwork
    tasks: [regression]
    metric_overrides: *paper_mean
    only_in: [setup2_n1000_c1]
    replications: 50
    tables: false
  l2_single:
    title: L2, one network
    class: baselines.l2.L2
    tasks: [regression]
    params: {<<: *paper_simulations, swap_halves: false}
    only_in: [setup2_n1000_c1]
    replications: 50
    tables: false

  # Peers beyond the paper. `tables: false` keeps them out of Tables 3-5.
  kaplan_meier:
    title: Kaplan-Meier
    class: baselines.kaplan_meier.KaplanMeier
    tasks: [survival]
    tables: false
  marginal:
    title: No covariates
    class: nncde.estimators.NNCDERegressor
    tasks: [regression]
    params: {recipe: marginal}
    only_in: [qsar]
    tables: false
  cox_time_log:
    title: Cox-Time, log time
    class: baselines.cox_time.CoxTime
    tasks: [survival]
    params: {log_time: true, dropout: 0.1}
    grid: {learning_rate: [0.01, 0.001]}
    tables: false
  cox_elastic_net:
    title: Elastic-net Cox
    class: baselines.cox_elastic_net.CoxElasticNet
    tasks: [survival]
    grid: {mixing: [0.02, 0.9]}
    tables: false
  boosted_hazard:
    title: Boosted hazard
    class: baselines.boosted_hazard.BoostedHazard
    tasks: [survival]
    encoded: false
    tables: false
  rsf:
    title: Survival forest
    class: sksurv.ensemble.RandomSurvivalForest
    tasks: [survival]
    params: {n_estimators: 300}
    search: {n_estimators: 40}
    grid: {min_samples_leaf: [15, 50]}
    replications: 5
    tables: false
  deephit:
    title: DeepHit
    class:
      survival: baselines.deephit.DeepHit
      competing: baselines.deephit_competing.DeepHitCompeting
    tasks: [survival, competing]
    grid: {alpha: [0.2, 1.0], cuts: [5, 15]}
    tables: false
  qrf:
    title: Quantile forest
    class: baselines.qrf.QuantileForest
    tasks: [regression]
    params: {extra: true, leaf_cap_factor: 4}
    search: {trees: 30}
    grid: {leaf: [1, 5, 20], features: [0.5, 1.0]}
    replications: 5
    tables: false
  boosted_location_scale:
    title: Boosted location-scale
    class: baselines.boosted_location_scale.BoostedLocationScale
    tasks: [regression]
    grid: {leaves: [4, 8, 31, 127]}
    encoded: false
    replications: 5
    tables: false
  ngboost:
    title: NGBoost
    class: baselines.ngboost.NGBoost
    tasks: [regression]
    grid: {depth: [3, 5]}
    simulations: {depth: 3}
    not_in: [supports]
    replications: 5
    tables: false
  poisson:
    title: Poisson regression
    class: baselines.poisson.Poisson
    tasks: [regression]
    only_in: [poisson_n3000, overdispersed_n3000]
    tables: false
  aalen_johansen:
    title: Aalen-Johansen
    class: baselines.aalen_johansen.AalenJohansen
    tasks: [competing]
  cause_specific_cox:
    title: Cause-specific Cox
    class: baselines.cause_specific.CauseSpecific
    tasks: [competing]
  nncde_per_cause:
    title: NNCDE, one fit per cause
    class: baselines.cause_specific.CauseSpecific
    tasks: [competing]
    params: {model: nncde.estimators.NNCDESurvival}
    only_in: [outcomes]
  survival_boost: # skipped by default: it requires the extra `survival-boost`
    title: SurvivalBoost
    class: baselines.survival_boost.SurvivalBoost
    tasks: [competing]
    replications: 2
  turnbull:
    title: Turnbull
    class: baselines.turnbull.Turnbull
    tasks: [interval]
  weibull:
    title: Weibull regression
    class: baselines.weibull.Weibull
    tasks: [interval]
  nncde_midpoints:
    title: NNCDE on midpoints
    class: baselines.midpoints.Midpoints
    tasks: [interval]
  landmark_cox:
    title: Landmark Cox
    class: baselines.landmark_cox.LandmarkCox
    tasks: [forecast]

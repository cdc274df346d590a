# What each profile consists of. workflow/engine/config/profiles.py describes the keys.
paper: &reproduction
  layers: [datasets, methods, paper]
  study_class: workflow.suite.study.ReproductionStudy
  simulation_class: &simulations workflow.suite.simulations.catalogue.Replications
  calibration_experiments: [real]
quick:
  <<: *reproduction
  layers: [datasets, methods, paper, quick]
  caption_note: " Quick profile: a small grid and few replications, not the paper's protocol."
wide:
  <<: *reproduction
  layers: [wide_datasets, methods, paper, wide]
study:
  layers: [study]
  catalogue: [datasets, wide_datasets, methods, study_catalogue]
  study_class: workflow.engine.reporting.study.Study
  simulation_class: *simulations
conformance:
  layers: [conformance]
  study_class: workflow.suite.conformance.study.ConformanceStudy
  simulation_class: workflow.suite.conformance.catalogue.ConformanceProblem

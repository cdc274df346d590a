# Overrides methods.yaml in a user's study, where "the paper" is the user's own.
methods:
  nncde: {title: NNCDE}
  nncde_paper: {title: Neural log-hazard}
  nncde_paper_untuned: {title: "Neural log-hazard, untuned"}
  nncde_paper_single: {title: "Neural log-hazard, one network"}

# Installed with scikit-survival, so a study of these needs no network.
datasets:
  whas500: {<<: &installed {task: survival, experiment: installed,
    loader: workflow.engine.data.installed.load_scikit_survival}, title: WHAS500, files: whas500}
  gbsg2: {<<: *installed, title: GBSG2, files: gbsg2}
  veterans: {<<: *installed, title: Veterans, files: veterans_lung_cancer}
  actg320: {<<: *installed, title: ACTG 320, files: aids}

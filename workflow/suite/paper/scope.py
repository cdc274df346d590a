"""The methods, experiments and metrics that the paper itself reports."""

METHODS = ["nncde_paper", "cox_cc", "cox_time", "l2", "cox_linear"]
EXPERIMENTS = ["real", "table3", "paths"]
COX_NETWORKS = ["cox_cc", "cox_time"]
# The paper's methods as the authors' code runs them.
VARIANTS = ["nncde_paper_untuned", "l2_restarts", "nncde_paper_single", "l2_single"]

SURVIVAL_METRICS = ["c_index", "ibs", "ibll"]
MEAN_METRICS = ["mse", "median_se", "r2"]
# Table 4's integrated scores, ending at the 95th percentile of the test fold's event times.
EVENT95_METRICS = {"ibs": "ibs_event95", "ibll": "ibll_event95"}

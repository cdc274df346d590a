# The paper's Tables 3-5: data set, method, metric. The numbers are strings, to keep trailing zeros.

setup1_n1000_c0.5:
  l2: {mse: "0.50", median_se: "0.17"}
  nncde_paper: {mse: "0.51", median_se: "0.16", coverage_90: "0.90", coverage_95: "0.95"}
setup1_n1000_c1:
  l2: {mse: "1.83", median_se: "0.59"}
  nncde_paper: {mse: "1.84", median_se: "0.56", coverage_90: "0.90", coverage_95: "0.95"}
setup1_n5000_c0.5:
  l2: {mse: "0.45", median_se: "0.14"}
  nncde_paper: {mse: "0.44", median_se: "0.13", coverage_90: "0.90", coverage_95: "0.95"}
setup1_n5000_c1:
  l2: {mse: "1.73", median_se: "0.52"}
  nncde_paper: {mse: "1.73", median_se: "0.51", coverage_90: "0.90", coverage_95: "0.96"}
setup2_n1000_c0.5:
  l2: {mse: "1.79", median_se: "0.09"}
  nncde_paper: {mse: "1.74", median_se: "0.02", coverage_90: "0.87", coverage_95: "0.91"}
setup2_n1000_c1:
  l2: {mse: "6.90", median_se: "0.27"}
  nncde_paper: {mse: "6.84", median_se: "0.08", coverage_90: "0.87", coverage_95: "0.91"}
setup2_n5000_c0.5:
  l2: {mse: "1.65", median_se: "0.04"}
  nncde_paper: {mse: "1.58", median_se: "0.01", coverage_90: "0.91", coverage_95: "0.95"}
setup2_n5000_c1:
  l2: {mse: "6.47", median_se: "0.13"}
  nncde_paper: {mse: "6.34", median_se: "0.05", coverage_90: "0.91", coverage_95: "0.94"}
support:
  cox_cc: {c_index: "0.613", ibs: "0.213", ibll: "-0.615"}
  cox_time: {c_index: "0.629", ibs: "0.212", ibll: "-0.613"}
  nncde_paper: {c_index: "0.609", ibs: "0.195**", ibll: "-0.574**"}
metabric:
  cox_cc: {c_index: "0.643", ibs: "0.174", ibll: "-0.515"}
  cox_time: {c_index: "0.662", ibs: "0.172", ibll: "-0.511"}
  nncde_paper: {c_index: "0.652*", ibs: "0.166**", ibll: "-0.496**"}
gbsg:
  cox_cc: {c_index: "0.669", ibs: "0.171", ibll: "-0.509"}
  cox_time: {c_index: "0.677", ibs: "0.169", ibll: "-0.502"}
  nncde_paper: {c_index: "0.680**", ibs: "0.176", ibll: "-0.524"}
flchain:
  cox_cc: {c_index: "0.793", ibs: "0.093", ibll: "-0.314"}
  cox_time: {c_index: "0.790", ibs: "0.102", ibll: "-0.432"}
  nncde_paper: {c_index: "0.788", ibs: "0.102*", ibll: "-0.336*"}
qsar:
  l2: {mse: "0.86", median_se: "0.22", r2: "0.59"}
  nncde_paper: {mse: "0.82", median_se: "0.20", r2: "0.61"}

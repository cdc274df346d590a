# How often the default's 90% band holds the true curve: nncde reproduce --config config/bands.yaml
output: results/runs/bands
only_methods: [nncde]
only_datasets: [bands]
simulations:
  table3: {cells: []}
  paths: {cells: []}
  bands:
    replications: 10
    metrics: [band_coverage, band_width]
    cells:
      - crossing_hazards_n300
      - crossing_hazards_n3000
      - paths2_n500
      - setup1_n1000_c0.5
      - setup2_n1000_c0.5
      - two_modes_n3000

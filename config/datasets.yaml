datasets:
  support:
    title: SUPPORT
    task: survival
    extra_metrics: [ibs_event95, ibll_event95]
    loader: workflow.suite.paper.datasets.load_deepsurv
    url: https://raw.githubusercontent.com/jaredleekatzman/DeepSurv/41eed003e5b892c81e7855e400861fa7a2d9da4f/experiments/data/support/support_train_test.h5
    sha256: e398f49930e4efc4ecd675a72ac547f0d1ae25ccf13f6a1024cded12ea88a83e
  metabric:
    title: METABRIC
    task: survival
    extra_metrics: [ibs_event95, ibll_event95]
    loader: workflow.suite.paper.datasets.load_deepsurv
    url: https://raw.githubusercontent.com/jaredleekatzman/DeepSurv/41eed003e5b892c81e7855e400861fa7a2d9da4f/experiments/data/metabric/metabric_IHC4_clinical_train_test.h5
    sha256: e959131973c906c7e8b1e662c81160914768156a6da145a9bfed9b9ee8bf3e72
  gbsg:
    title: Rot.&GBSG
    task: survival
    extra_metrics: [ibs_event95, ibll_event95]
    loader: workflow.suite.paper.datasets.load_deepsurv
    url: https://raw.githubusercontent.com/jaredleekatzman/DeepSurv/41eed003e5b892c81e7855e400861fa7a2d9da4f/experiments/data/gbsg/gbsg_cancer_train_test.h5
    sha256: bd455f4395322a8b23040c15cedbef00ad51a447d02c95f1f1d686a6b196484b
  flchain:
    title: FLCHAIN
    task: survival
    extra_metrics: [ibs_event95, ibll_event95]
    loader: workflow.suite.paper.datasets.load_flchain # installed with scikit-survival
  qsar:
    title: QSAR
    task: regression
    loader: workflow.suite.paper.datasets.load_qsar
    url: https://raw.githubusercontent.com/bingqing0729/NNCDE/9dc703bd945bbb1f513370bc8440215e6e4a498c/data/qsar_fish_toxicity.csv
    sha256: ea70c73b8d4e5b77740861470dc036dd8cf0d6766354d1b247ce015c2dc71168

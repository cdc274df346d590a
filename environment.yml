# Python and a CPU build of torch. `make` then installs the other packages into the same directory.
# From the repository's root: micromamba create -p ./.venv -f environment.yml
name: nncde
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pytorch-cpu>=2.10
  - packaging<26
  - pip

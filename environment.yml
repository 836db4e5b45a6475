# micromamba create -f environment.yml
# The compiled libraries come from conda-forge. pip adds the project, and the rest of what pyproject.toml asks for.
name: cochange
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - git
  - pip
  - matplotlib-base
  - msgspec
  - numba
  - numpy
  - pandas>=3
  - psutil
  - pyarrow
  - regex
  - scikit-learn
  - scipy
  - statsmodels
  - pip:
      - chardet>=7.8
      - google-re2>=1.1
      - -e .[dev]

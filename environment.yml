name: gampkit
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy=2.5
  - scipy=1.18
  - simpleeval=1.0
  - pydantic=2
  - joblib=1.6
  - cloudpickle=3
  - filelock
  - threadpoolctl=3.7
  - psutil=7.2
  - tqdm=4.70
  - pandas=3.0
  - charset-normalizer=3
  - matplotlib-base=3.11
  - pillow=12.3
  - papermill=2.7
  - ipykernel=7.4
  - pymatreader=1.3
  - jupyterlab=4.6
  - pip
  - pip:
      - --editable .

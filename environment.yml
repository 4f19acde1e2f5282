# conda-forge has PyCUDA prebuilt, so this needs no compiler:
#   conda env create -f environment.yml
#   conda activate skiagraph
# The solver picks the CUDA version that fits the driver.
name: skiagraph
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11
  - pycuda >=2025.1
  - cuda-bindings >=12.9
  - cuda-nvrtc
  - pip
  - pip:
      - .[gis]

"""The CUDA back end and its kernels."""

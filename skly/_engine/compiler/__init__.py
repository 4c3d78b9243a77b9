"""A numba pipeline that compiles skly's kernels in a fraction of the usual time.

It is given to each kernel by `pipeline_class`, so users' own numba code never meets it.
"""

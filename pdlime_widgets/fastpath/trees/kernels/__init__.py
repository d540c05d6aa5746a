"""The walks, compiled by numba. Only this package imports numba, and only when a walk is needed.

A *kernel* is a compiled function that Python calls. It allocates nothing and checks no bounds: its
caller passes every array that it needs, including scratch space. The kernels go down a tree depth
first, with an explicit stack in place of recursion. Indices are cast to unsigned integers in the
inner loops, which spares numba's check for a negative index.
"""

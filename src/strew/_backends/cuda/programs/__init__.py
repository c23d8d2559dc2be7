"""The Triton kernels, called programs here to tell them from the engine's kernels.

Most give each GPU thread one column of one segment, whose entries it reads in input order. So no
result depends on scheduling, and one compiled program serves every shape.
"""

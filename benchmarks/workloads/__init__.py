"""Each workload is one job, written the fastest way for strew and for each peer.

A peer's inputs are converted to its own array type outside the timing, and so are its results.
"""

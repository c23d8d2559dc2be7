"""The same few operations on graphs, written with each library."""

import importlib.util

import torch

import strew


class Strew:
    def gather(self, x, indices):
        return strew.gather(x, indices)

    def sum(self, x, ids, count):
        return strew.segment_reduce(x, ids, count)

    def mean(self, x, ids, count):
        return strew.segment_reduce(x, ids, count, reduce="mean")

    def max(self, x, ids, count):
        return strew.segment_reduce(x, ids, count, reduce="max")

    def softmax(self, x, ids, count):
        return strew.segment_softmax(x, ids, count)

    def messages(self, x, graph, weights):
        return strew.sparse_segment_reduce(x, graph.sources, graph.targets, len(x), weights=weights)

    def neighbour_max(self, x, graph):
        return strew.sparse_segment_reduce(x, graph.sources, graph.targets, len(x), reduce="max")


def expanded(ids, like):
    return ids.view(-1, *[1] * (like.ndim - 1)).expand_as(like)


class IndexAdd:
    def gather(self, x, indices):
        return x.index_select(0, indices)

    def sum(self, x, ids, count):
        return x.new_zeros(count, *x.shape[1:]).index_add_(0, ids, x)

    def mean(self, x, ids, count):
        sizes = torch.bincount(ids, minlength=count).clamp_(min=1)
        return self.sum(x, ids, count) / sizes[:, None]

    def max(self, x, ids, count):
        empty = x.new_zeros(count, *x.shape[1:])
        return empty.scatter_reduce_(0, expanded(ids, x), x, "amax", include_self=False)

    def softmax(self, x, ids, count):
        powers = (x - self.gather(self.max(x.detach(), ids, count), ids)).exp()
        return powers / self.gather(self.sum(powers, ids, count), ids)

    def messages(self, x, graph, weights):
        weights = weights[..., None] if weights.ndim < x.ndim else weights
        return self.sum(self.gather(x, graph.sources) * weights, graph.targets, len(x))

    def neighbour_max(self, x, graph):
        return self.max(self.gather(x, graph.sources), graph.targets, len(x))


class ScatterAdd(IndexAdd):
    def sum(self, x, ids, count):
        return x.new_zeros(count, *x.shape[1:]).scatter_add_(0, expanded(ids, x), x)

    def neighbour_max(self, x, graph):
        """The graph's matrix is made beforehand, and is not timed."""
        return torch.sparse.mm(graph.matrix, x, "amax")


class TorchScatter(IndexAdd):
    def __init__(self):
        import torch_scatter

        self.library = torch_scatter

    def sum(self, x, ids, count):
        return self.library.scatter_sum(x, ids, 0, dim_size=count)

    def mean(self, x, ids, count):
        return self.library.scatter_mean(x, ids, 0, dim_size=count)

    def max(self, x, ids, count):
        return self.library.scatter_max(x, ids, 0, dim_size=count)[0]

    def softmax(self, x, ids, count):
        return self.library.scatter_softmax(x, ids, 0, dim_size=count)


def available():
    ways = {"strew": Strew(), "index_add": IndexAdd(), "scatter_add": ScatterAdd()}
    if importlib.util.find_spec("torch_scatter"):
        ways["torch_scatter"] = TorchScatter()
    return ways

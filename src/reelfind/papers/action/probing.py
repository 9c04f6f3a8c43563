"""Where to look in the hash tables: around prototypes of the positive examples (the paper's section 2.3)."""

import heapq
from collections.abc import Iterator

import numpy as np

from reelfind.types import Array

_MOST_ROUNDS = 100


def kernel_k_means(gram: Array, count: int, seed: int) -> Array:
    """Each point's cluster, of at most `count`. It starts as k-means++ does."""
    random, own = np.random.default_rng(seed), np.diag(gram)
    apart = np.maximum(own[:, None] + own - 2 * gram, 0)
    seeds = [int(random.integers(len(gram)))]
    while len(seeds) < count and (nearest := apart[seeds].min(axis=0)).sum() > 1e-9:
        seeds.append(int(random.choice(len(gram), p=nearest / nearest.sum())))
    clusters: Array = apart[seeds].argmin(axis=0)
    for _ in range(_MOST_ROUNDS):
        members = np.unique(clusters)[:, None] == clusters
        weights = members / members.sum(axis=1, keepdims=True)
        to_centres = weights @ gram
        before, clusters = (
            clusters,
            ((to_centres * weights).sum(axis=1)[:, None] - 2 * to_centres).argmin(axis=0),
        )
        if np.array_equal(before, clusters):
            break
    return clusters


def prototypes(gram: Array, count: int, seed: int) -> Array:
    """Equation 7: of each cluster, the member whose kernel values with the others have the largest sum."""
    clusters = kernel_k_means(gram, count, seed)
    groups = (np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters))
    return np.array([group[gram[np.ix_(group, group)].sum(axis=1).argmax()] for group in groups])


def probe_sequence(margins: Array) -> Iterator[int]:
    """Masks of the bits to flip, from none, in falling order of probability (multi-probe LSH, Lv et al.).

    `margins` are a point's distances to the hyperplanes. A bucket is as improbable as the sum of the squares
    of those that are crossed to reach it.
    """
    order = np.argsort(np.abs(margins), kind="stable")
    costs, bits = (margins[order] ** 2).tolist(), (1 << order).tolist()
    yield 0
    heap = [(costs[0], 0, bits[0])]
    while heap:
        cost, last, mask = heapq.heappop(heap)
        yield mask
        if last + 1 < len(bits):
            expanded_cost, expanded = cost + costs[last + 1], mask | bits[last + 1]
            heapq.heappush(heap, (expanded_cost, last + 1, expanded))
            heapq.heappush(heap, (expanded_cost - costs[last], last + 1, expanded ^ bits[last]))

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform

from steertrack.online.params import Params
from steertrack.online.segment import random_walker
from steertrack.online.segment.regions import CELL, find_regions

PARAMS = Params().superpixels
COMPACTNESS, CHROMA_GAIN, FULL_CONTRAST, SCALE = PARAMS[:4]


@st.composite
def images(draw):
    random = np.random.default_rng(draw(st.integers(0, 9999)))
    rows, columns = draw(st.integers(3, 6)), draw(st.integers(5, 8))
    contrast = draw(st.sampled_from([1, 12, 40, 256]))
    return random.integers(0, contrast, (3, rows * CELL, columns * CELL), np.uint8)


def slow_superpixels(image):
    rows, columns = image.shape[1] // CELL, image.shape[2] // CELL
    centres = image[:, CELL // 2 :: CELL, CELL // 2 :: CELL].reshape(3, -1).T.astype(float)
    labels = np.empty(image.shape[1:], int)
    for _ in range(2):
        for y, x in np.ndindex(labels.shape):
            options = []
            for corner in range(4):
                row = (y - CELL // 2) // CELL + corner // 2
                column = (x - CELL // 2) // CELL + corner % 2
                name = np.clip(row, 0, rows - 1) * columns + np.clip(column, 0, columns - 1)
                colour = ((image[:, y, x] - centres[name]) * (1, CHROMA_GAIN, CHROMA_GAIN)) ** 2
                away = (y + 0.5 - (row + 0.5) * CELL) ** 2 + (x + 0.5 - (column + 0.5) * CELL) ** 2
                options.append((int(colour.sum() + COMPACTNESS * away), corner, name))
            labels[y, x] = min(options)[2]
        for name in np.unique(labels):
            centres[name] = image[:, labels == name].mean(1)
    return labels


def ancestors(regions):
    """(nodes, superpixels): which superpixels each node of the hierarchy holds."""
    count = len(regions.sizes)
    holds = np.eye(len(regions.parents), count, dtype=bool)
    for node, parent in enumerate(regions.parents):
        if parent >= 0:
            holds[parent] |= holds[node]
    return holds


@pytest.mark.parametrize("contrast", [12, 60, 256])
def test_superpixels_match_plain_k_means(contrast):
    image = np.random.default_rng(contrast).integers(0, contrast, (3, 16, 24), np.uint8)
    assert (find_regions(image, PARAMS).labels == slow_superpixels(image)).mean() > 0.99


def test_superpixels_do_not_cross_a_slanted_edge():
    y, x = np.indices((40, 48))
    side = 3 * x + 2 * y > 105
    labels = find_regions(np.stack([side * 90 + 40] * 3).astype(np.uint8), PARAMS).labels
    assert not set(labels[side]) & set(labels[~side])


@given(images())
def test_boundaries_match_a_count_of_pixel_pairs(image):
    regions = find_regions(image, PARAMS)
    labels, luma, steps = regions.labels, image[0].astype(int), {}
    assert np.array_equal(regions.sizes, np.bincount(labels.ravel(), minlength=len(regions.sizes)))
    for y, x in np.ndindex(labels.shape):
        for there in ((y + 1, x), (y, x + 1)):
            if (
                there[0] < len(labels)
                and there[1] < labels.shape[1]
                and labels[there] != labels[y, x]
            ):
                pair = tuple(sorted((labels[y, x], labels[there])))
                steps.setdefault(pair, []).append(abs(luma[y, x] - luma[there]))
    assert sorted(map(tuple, regions.pairs)) == sorted(steps)
    for (a, b), length, strength in zip(
        regions.pairs, regions.lengths, regions.strengths, strict=True
    ):
        gaps = abs(image[:, labels == a].mean(1) - image[:, labels == b].mean(1))
        contrast = (gaps[0] + np.mean(steps[a, b])) / 2 + CHROMA_GAIN * gaps[1:].sum()
        assert length == len(steps[a, b])
        assert strength == pytest.approx(min(contrast / FULL_CONTRAST, 1), abs=1e-4)


@given(images())
def test_the_hierarchy_is_single_linkage(image):
    regions = find_regions(image, PARAMS)
    distances = np.full((len(regions.sizes),) * 2, 9.0)
    distances[tuple(regions.pairs.T)] = regions.strengths
    expected = cophenet(linkage(distances[np.triu_indices(len(distances), 1)]))
    holds = ancestors(regions)
    shared = holds[:, :, None] & holds[:, None]
    found = np.where(shared, regions.levels[:, None, None], 9).min(0)
    assert squareform(found, checks=False) == pytest.approx(expected, abs=1 / 255)


@given(images(), st.integers(0, 99))
def test_the_walkers_solve_the_dense_system(image, seed):
    regions, random = find_regions(image, PARAMS), np.random.default_rng(seed)
    count = len(regions.sizes)
    seeds, holds = random.uniform((-1, 0.05), 1, (count, 2)).T.astype(np.float32, order="C")
    affinities = np.zeros((count, count))
    near = random_walker.affinities(regions.strengths, SCALE) * regions.lengths / CELL
    affinities[tuple(regions.pairs.T)] = near
    affinities += affinities.T
    far = np.append(random_walker.affinities(regions.levels, SCALE), 0)
    for node, members in list(enumerate(ancestors(regions)))[count:]:
        affinities += (
            np.outer(members, members) * (far[node] - far[regions.parents[node]]) / members.sum()
        )
    laplacian = np.diag(affinities.sum(1) + holds) - affinities
    expected = np.linalg.solve(laplacian, holds * seeds)
    assert random_walker.random_walk(regions, seeds, holds, SCALE, 1e-6) == pytest.approx(
        expected, abs=1e-3
    )


def test_two_seeds_fill_their_own_sides_of_an_edge():
    side = np.indices((24, 48))[1] >= 38
    regions = find_regions(np.stack([side * 90 + 40] * 3).astype(np.uint8), PARAMS)
    seeds, holds = np.zeros((2, len(regions.sizes)), np.float32)
    seeds[[0, -1]], holds[[0, -1]] = (-1, 1), 1000
    assert np.array_equal(
        random_walker.random_walk(regions, seeds, holds, SCALE, 1e-4)[regions.labels] > 0, side
    )

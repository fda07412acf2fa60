"""A few more pictures in an atlas, without tuning or indexing the others again.

They are matched like any other. Only what moves slowly stays as it was: each set's λ and weight, the
threshold, and the older pictures' gains and share in the readout.
"""

from dataclasses import replace

import numpy as np

from seenit.arrays import F32, I64, U8, Bool
from seenit.places.atlas import LEAST_PICTURES, RIDGE, Atlas, Recent, readout_places
from seenit.places.graph import N_DENSE_SETS, N_EVENTS, STARTS, Graph
from seenit.places.language import gain
from seenit.places.layout import Layouts
from seenit.places.records import Settings

Pictures = tuple[list[Graph], Layouts, U8]  # and their signatures

_MOST_RECENT = 64
_GROWTH = 0.1  # of all pictures, or of those of a place with a readout, after which the atlas is built anew
_SIZES = np.diff(STARTS)


def can_extend(indexed: Atlas, places: I64, routes: I64, recent: Bool, settings: Settings) -> bool:
    """Tell whether the `recent` ones of all (N,) pictures are too few to change what was tuned."""
    columns = readout_places(places, routes)
    old, new = (np.bincount(places, each)[columns] for each in (~recent, recent))
    return bool(
        (settings.method, settings.normalisation) == ("auto", "joint")
        and recent.sum() <= min(_MOST_RECENT, _GROWTH * len(indexed.ids))
        and bool(len(columns)) == bool(len(indexed.readout_places))
        and np.all(new <= np.maximum(LEAST_PICTURES, _GROWTH * old))
    )


def extended(indexed: Atlas, names: list[str], ids: I64, places: I64, routes: I64, added: Pictures) -> Atlas:
    """Return the atlas of all (N,) pictures. Those that are not `added` are in the order of `indexed`."""
    graphs, layouts, signatures = added
    recent, fit = ids > indexed.ids.max(), indexed.fit
    order = np.argsort(np.argsort(recent, kind="stable"))
    totals = fit.totals.copy()
    for graph in graphs:
        totals[graph.events] += graph.counts
    background = totals / np.repeat(np.maximum(np.add.reduceat(totals, STARTS[:-1]), 1), _SIZES)
    shares, smoothing = [graph.shares() for graph in graphs], np.repeat(fit.smoothing, _SIZES)
    gains = np.zeros((N_EVENTS, len(graphs)), np.float32)
    for column, each in zip(gains.T, shares, strict=True):
        column[each.events] = gain(each.counts, background[each.events], smoothing[each.events])
    columns, numbers = readout_places(places, routes), np.zeros(len(indexed.names), np.int64)
    numbers[indexed.places] = places[~recent]
    table = np.zeros((len(indexed.readout_table), len(columns)), np.float32)
    table[:, np.searchsorted(columns, numbers[indexed.readout_places])] = indexed.readout_table
    atlas = replace(
        indexed,
        names=names,
        ids=ids,
        places=places,
        routes=routes,
        signatures=np.vstack([indexed.signatures, signatures])[order],
        layouts=indexed.layouts.joined(layouts, order),
        readout_places=columns,
        readout_table=table,
        recent=Recent(np.flatnonzero(recent), np.repeat(fit.weights, _SIZES)[:, None] * gains),
    )
    if len(columns):
        table[:-1] += _correction(atlas, shares, places[recent], gains, background)
    return atlas


def _correction(atlas: Atlas, shares: list[Graph], places: I64, gains: F32, background: F32) -> F32:
    """Return (dense events, C) the regression of what the readout gets wrong about K pictures of `places`."""
    starts, sizes, dense = STARTS[:N_DENSE_SETS], _SIZES[:N_DENSE_SETS], len(atlas.fit.mean_gains)
    weights = np.repeat(atlas.fit.readout_weights, _SIZES)[:dense, None]
    centred = weights * (gains[:dense] - atlas.fit.mean_gains[:, None])
    centred -= np.repeat(np.add.reduceat(background[:dense, None] * centred, starts), sizes, axis=0)
    graphs = [each[each.events < dense] for each in shares]
    kernel = np.array([each.counts @ centred[each.events] for each in graphs])
    errors = (places[:, None] == atlas.readout_places) - np.array([atlas.readout(each) for each in graphs])
    return centred @ np.linalg.solve(kernel + RIDGE * np.eye(len(kernel)), errors).astype(np.float32)

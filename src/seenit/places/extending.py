"""A few more pictures in an index, without tuning or indexing the others again.

They are matched like any other. Only what moves slowly stays as it was: each set's λ and weight, the
threshold, the older pictures' gains, and the readout and familiarity of places that have them.
"""

from dataclasses import replace

import numpy as np

from seenit.jit.arrays import F32, I64, U8, Bool
from seenit.places.graph import N_DENSE_SETS, N_EVENTS, STARTS, Graph
from seenit.places.index import LEAST_PICTURES, RIDGE, Fit, PlaceIndex, Recent, readout_places
from seenit.places.language import gain
from seenit.places.layout import Layouts
from seenit.places.records import Settings

Pictures = tuple[list[Graph], Layouts, U8]  # and their signatures

_MOST_RECENT = 64
_GROWTH = 0.1  # of all pictures, or of those of a place with a readout, after which the index is built anew
_SIZES = np.diff(STARTS)


def can_extend(indexed: PlaceIndex, places: I64, routes: I64, recent: Bool, settings: Settings) -> bool:
    """Tell whether the `recent` ones of all (N,) pictures are too few to change what was tuned."""
    columns = readout_places(places, routes)
    old, new = (np.bincount(places, each)[columns] for each in (~recent, recent))
    return bool(
        (settings.method, settings.normalisation) == ("auto", "joint")
        and recent.sum() <= min(_MOST_RECENT, _GROWTH * len(indexed.ids))
        and bool(len(columns)) == bool(len(indexed.readout_places))
        and np.all(new <= np.maximum(LEAST_PICTURES, _GROWTH * old))
    )


def extended(
    indexed: PlaceIndex, names: list[str], ids: I64, places: I64, routes: I64, added: Pictures
) -> PlaceIndex:
    """Return the index of all (N,) pictures. Those that are not `added` are in the order of `indexed`."""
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
    fitted = np.isin(columns, numbers[indexed.readout_places])
    table[:, np.searchsorted(columns, numbers[indexed.readout_places])] = indexed.readout_table
    if not fitted.all():
        targets = places[recent, None] == columns[~fitted]
        table[:-1, ~fitted] = _new_columns(fit, shares, gains, background, targets)
    return replace(
        indexed,
        names=names,
        ids=ids,
        places=places,
        routes=routes,
        signatures=np.vstack([indexed.signatures, signatures])[order],
        layouts=indexed.layouts.joined(layouts, order),
        readout_places=columns,
        readout_table=table,
        familiar_places=numbers[indexed.familiar_places],
        recent=Recent(np.flatnonzero(recent), np.repeat(fit.weights, _SIZES)[:, None] * gains),
    )


def _new_columns(fit: Fit, shares: list[Graph], gains: F32, background: F32, targets: Bool) -> F32:
    """Return (dense events, C) a readout for C new places, from the (K, C) `targets` of K recent pictures.

    The other places' columns are left alone: correcting them from so few pictures does more harm than good.
    """
    starts, sizes, dense = STARTS[:N_DENSE_SETS], _SIZES[:N_DENSE_SETS], len(fit.mean_gains)
    centred = np.repeat(fit.readout_weights, _SIZES)[:dense, None] * (gains[:dense] - fit.mean_gains[:, None])
    centred -= np.repeat(np.add.reduceat(background[:dense, None] * centred, starts), sizes, axis=0)
    graphs = (each[each.events < dense] for each in shares)
    kernel = np.array([each.counts @ centred[each.events] for each in graphs])
    return centred @ np.linalg.solve(kernel + RIDGE * np.eye(len(kernel)), targets).astype(np.float32)

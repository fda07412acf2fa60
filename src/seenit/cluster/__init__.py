"""A collection whose heavy work runs on the workers of a Dask cluster. It needs the `cluster` extra."""

import importlib.util

from seenit.errors import InputError

if importlib.util.find_spec("distributed") is None:
    raise InputError('A cluster needs Dask: install it with `pip install "seenit[cluster]"`.')

"""Visual search on a plain CPU.

db = seenit.open("shop")
db.add("covers/")
result = db.search("photo.heic")
"""

import lazy_loader

# Each name in __init__.pyi is imported on first use, so `import seenit` loads neither numpy nor numba.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("errors", "open")]  # a star import must not hide `open`

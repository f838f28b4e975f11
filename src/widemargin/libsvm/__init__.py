"""LIBSVM's data and model files, and the work of its three tools.

`__init__.pyi` lists the public names. Each is imported when first used, so scaling never waits for
Numba, nor prediction for scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

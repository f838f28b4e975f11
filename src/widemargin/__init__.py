"""Fast support vector machines with a certificate of optimality.

`__init__.pyi` lists the public names. Each is imported when first used, so a fit never waits for
matplotlib, nor the command's help for Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

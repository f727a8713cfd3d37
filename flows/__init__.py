"""The public Python API, with one function per command. `__init__.pyi` lists them."""

import lazy_loader

# Each flow is imported when first used, so that a command pays only for what it runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Where operators lose time against the roofline, and whose code that time sits in.

The public names are listed in ``__init__.pyi``. Each loads on first use, so that a command pays
only for what it runs.
"""

import lazy_loader

from cochange import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

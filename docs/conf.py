"""Settings of the documentation site: sphinx-build docs docs/_build"""

import skly

project = "skly"
copyright = "the skly developers"
release = skly.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
html_theme = "furo"
html_title = "skly"
napoleon_use_param = False  # keeps parameters that share a description together
strip_signature_backslash = True  # keeps the last underscore of `season_`
default_role = "py:obj"
smartquotes = False  # "auto" is code

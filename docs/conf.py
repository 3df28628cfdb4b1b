"""Settings for the manual, which `nox -s docs` builds."""

import sys
from importlib.metadata import version as version_of
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

project = "slopecast"
release = version_of(project)
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
html_theme = "furo"
html_show_copyright = False
default_role = "literal"
myst_heading_anchors = 2
toc_object_entries_show_parents = "hide"
# Together these keep the underscore at the end of a fitted attribute's name.
napoleon_custom_sections = [("Attributes", "params_style")]
strip_signature_backslash = True
napoleon_use_rtype = False
autodoc_typehints = "none"
# This build is the one place where the examples run, so it always runs them all.
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": "",
    "run_stale_examples": True,
    "image_scrapers": ("saved_pictures.scrape",),
    "reset_modules": ("matplotlib", "saved_pictures.forbid_look_ahead"),
    "capture_repr": (),
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    "show_signature": False,
}


def skip_foreign(app, what, name, member, skip, options):
    """Leave what is inherited from scikit-learn and sktime to their own manuals."""
    module = getattr(getattr(member, "fget", member), "__module__", None) or project
    return True if not module.startswith(project) or name.endswith("_request") else None


def setup(app):
    """Register the hook."""
    app.connect("autodoc-skip-member", skip_foreign)

"""Settings for the manual, which `nox -s docs` builds."""

from importlib.metadata import version as version_of

project = "slopecast"
release = version_of(project)
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_static_path = html_css_files = ["wrap.css"]
html_show_copyright = False
default_role = "literal"
myst_heading_anchors = 2
toc_object_entries_show_parents = "hide"
# Together these keep the underscore at the end of a fitted attribute's name.
napoleon_custom_sections = [("Attributes", "params_style")]
strip_signature_backslash = True
napoleon_use_rtype = False
autodoc_typehints = "none"


def skip_foreign(app, what, name, member, skip, options):
    """Leave what is inherited from scikit-learn and sktime to their own manuals."""
    module = getattr(getattr(member, "fget", member), "__module__", None) or project
    return True if not module.startswith(project) or name.endswith("_request") else None


def setup(app):
    """Register the hook."""
    app.connect("autodoc-skip-member", skip_foreign)

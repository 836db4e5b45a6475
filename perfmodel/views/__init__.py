"""Interactive components, each written once for a page and a notebook."""

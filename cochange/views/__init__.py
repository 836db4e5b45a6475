"""Interactive components, each written once. `cochange.common.pages.components` says how."""

"""Whether the imports keep to the design: cycles between modules, and breaches of layers."""

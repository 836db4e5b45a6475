"""The shapes and costs of XLA's operators."""
